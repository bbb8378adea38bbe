"""`suggest --random`, `--audit` and `audit`."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import cli, error, people, summary
from web_helpers import is_same

from streamsim import audit, dedupe, link, suggest
from streamsim._tables.entities.clustering import Clustering
from streamsim._tables.entities.links import Links
from streamsim._tables.entities.rules import Ruling
from streamsim._tables.review.auditing import intervals, sampled
from streamsim._tables.scoring.labels import Labels

FRAME = pd.DataFrame(people(300)).assign(who=lambda own: own.id.str.partition("-")[0])


def clustering(numbers, random):
    """Each record is scored with the next five."""
    count = len(numbers)
    pairs = np.array([(a, b) for a in range(count) for b in range(a + 1, min(a + 6, count))])
    scored = Links(pairs, random.normal(size=len(pairs)) - np.diff(pairs)[:, 0])
    return Clustering(numbers, scored, Labels(), Ruling.none(count))


def test_a_small_table_is_audited_whole():
    random = np.random.default_rng(0)
    pairs, weights = sampled(clustering(np.array([0, 0, 0, 0, 1, 1, 1, 2]), random), 100, random)
    assert sorted(map(tuple, pairs.tolist())) == list(combinations(range(8), 2))
    assert set(weights) == {1}


def test_the_intervals_hold_the_true_figures():
    random, held, estimates = np.random.default_rng(0), [], []
    true, numbers = np.arange(1200) // 4, (np.arange(1200) + 1) // 3
    result, counts = clustering(numbers, random), [true, numbers, true * 1200 + numbers]
    of_truth, of_result, both = ((n := np.bincount(own)) @ (n - 1) for own in counts)
    expected = {"precision": both / of_result, "recall": both / of_truth}
    for _ in range(100):
        pairs, weights = sampled(result, 100, random)
        assert len(set(map(tuple, pairs.tolist()))) == 100
        found = intervals(weights, result.holds(pairs), np.equal(*true[pairs.T]))
        held.append([found[n]["low"] <= own <= found[n]["high"] for n, own in expected.items()])
        estimates.append([own["estimate"] for own in found.values()])
    assert (np.mean(held, axis=0) >= 0.9).all()
    assert np.mean(estimates, axis=0) == pytest.approx(list(expected.values()), abs=0.05)


@pytest.mark.parametrize("command", ["dedupe", "link"])
def test_the_commands_and_the_function_agree(tmp_path, command):
    frames = [FRAME] if command == "dedupe" else [FRAME[::2], FRAME[1::2]]
    files = [tmp_path / f"{n}.csv" for n in range(len(frames))]
    for frame, file in zip(frames, files, strict=True):
        frame.to_csv(file, index=False)
    cli("suggest", *files, "--truth", "who", "--random", "-o", sample := tmp_path / "sample.xlsx")
    flags = "--truth", "who", "--threshold", 0.98, "--audit", sample, "-o", tmp_path / "out.csv"
    found = summary(command, *files, *flags)
    for name, own in found["audit"].items():
        assert own["low"] - 0.02 <= found[name] <= own["high"] + 0.02 < own["low"] + 0.5
    assert found["audit"]["recall"]["high"] < 1
    drawn = suggest(*frames, ignore="who", random=True)
    drawn["label"] = list(map(is_same, drawn.left_id, drawn.right_id))
    task = dedupe if command == "dedupe" else link
    assert audit(task(*frames, ignore="who", threshold=0.98), drawn) == found["audit"]
    assert "would flatter" in error(command, *files, *flags, "--labels", sample)


def test_a_resolver_is_audited(tmp_path, state):
    FRAME.to_csv(table := tmp_path / "t.csv", index=False)
    cli("resolve", table, "--ignore", "who", "--state", state)
    cli("suggest", "--state", state, "--random", "-o", sample := tmp_path / "sample.csv")
    assert "no labels yet" in error("resolve", "--state", state, "--audit", sample)
    drawn = pd.read_csv(sample)
    drawn["label"] = list(map(is_same, drawn.left_id, drawn.right_id))
    drawn.to_csv(sample, index=False, sep=";", decimal=",")
    assert (
        "audited precision 1.00 (0.9" in cli("resolve", "--state", state, "--audit", sample).stdout
    )
    for faulty, cause in [
        (drawn.drop(columns="stands_for"), "suggest --random"),
        (drawn.assign(stands_for=""), "line 2: stands_for must be a number"),
        (drawn.assign(left_id="x"), "line 2: no record has the id 'x'"),
    ]:
        faulty.to_csv(sample, index=False)
        assert cause in error("resolve", "--state", state, "--audit", sample)
