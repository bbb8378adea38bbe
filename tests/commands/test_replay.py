"""`streamsim replay`, its state folder, and the commands that read one."""

import errno
import json
import os
import random
import resource
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from helpers import (
    cli,
    contents,
    error,
    finish,
    json_lines,
    learned,
    make_blobs,
    make_records,
    read_lines,
    summary,
    uuid_of,
    wait_until,
    write,
)
from scipy import sparse

from streamsim import GCosLA, KNNClassifier, load, save
from streamsim.connectors._state.folder import locked

RECORDS = make_records(300)
BAD = {
    "malformed JSON": '{"left": {"a": 1',
    "'a' is NaN": '{"left": {"a": NaN}, "right": {"a": 1}, "label": 1}',
    "'a' is infinite": '{"left": {"a": 1}, "right": {"a": 1e999}, "label": 1}',
    "too large": '{"left": {"a": 1}, "right": {"new": 1e200}, "label": 1}',
    "wrong length": '{"left": [1, 2, 3, 4], "right": [1, 2], "label": 1}',
    "unknown label": '{"left": {"new": 1}, "right": {"a": 2}, "label": "maybe"}',
    "not a number": '{"left": {"a": "oops"}, "right": {"a": 2}, "label": 0}',
    "'name' is not a number": '{"left": {"name": "x"}, "right": {"name": "y"}, "label": 0}',
    "not a number: [1, 2]": '{"left": {"a": [1, 2]}, "right": {"a": 2}, "label": 0}',
    "no pair among": '{"left": {"a": 1}, "label": 0}',
    "a record is an object": "42",
    "nested deeper": "[" * 5000,
    "limit of 4,096": json.dumps(
        {"left": {f"f{i}": 1 for i in range(5000)}, "right": {"a": 1}, "label": 1}
    ),
}


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "pairs.jsonl", RECORDS)


def fingerprint(records):
    model = GCosLA()
    for record in records:
        model.learn_one(record, record["label"])
    return model._model.fingerprint()


def test_a_replay_learns_what_python_learns_and_leaves_a_usable_state(file, state):
    result = summary("replay", file, "--state", state, "--snapshot-every", 200)
    counts = {"learned": 300, "scored": 0, "rejected": 0, "snapshots": 2}
    assert result.items() >= (counts | {"model_sha256": fingerprint(RECORDS)}).items()
    assert result["roc_auc"] > result["cosine_roc_auc"] + 0.05
    assert load(state)._model.fingerprint() == result["model_sha256"]
    assert sparse.load_npz(state / "snapshots/00000002.npz").shape == (600, 600)
    assert summary("replay", file, "--state", state) == result
    os.utime(file)
    assert summary("replay", file, "--state", state) == result


def test_without_a_state_nothing_is_written(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    assert "300 learned" in cli("replay", file).stdout
    assert list(file.parent.iterdir()) == [file]


def test_bad_records_are_set_aside_once_and_change_nothing(file, state):
    write(
        file, json_lines(RECORDS[:100]) + "\n".join(BAD.values()) + "\n" + json_lines(RECORDS[100:])
    )
    for _ in range(2):
        os.utime(file)
        result = summary("replay", file, "--state", state)
        assert (result["rejected"], result["model_sha256"]) == (len(BAD), fingerprint(RECORDS))
    entries = read_lines(state / "rejected.jsonl")
    for line, (entry, (cause, text)) in enumerate(zip(entries, BAD.items(), strict=True), 101):
        assert cause in entry["reason"]
        assert (entry["position"], entry["record"]) == ({"file": str(file), "line": line}, text)


@pytest.mark.parametrize("count", [30, 5000])
def test_a_run_of_mostly_rejected_records_stops_and_can_be_run_again(file, state, count):
    write(
        file,
        [record | {"label": "ja" if i % 3 else 0} for i, record in enumerate(make_records(count))],
    )
    message = error("replay", file, "--state", state, "--checkpoint-every", 10)
    assert "most records were rejected" in message
    assert "unknown label 'ja'" in message
    assert summary("replay", file, "--max-rejected", 1)["rejected"] == count * 2 // 3
    result = summary("replay", file, "--state", state, "--positive", "ja")
    assert (result["learned"], result["rejected"], read_lines(state / "rejected.jsonl")) == (
        count,
        0,
        [],
    )


@pytest.mark.parametrize("cut", [0, -1, -40], ids=["after a line", "before its end", "within it"])
def test_a_file_that_has_grown_is_continued(file, state, cut):
    start = json_lines(RECORDS[:100])
    write(file, start[: len(start) + cut])
    first = summary("replay", file, "--state", state)
    os.utime(file)
    assert summary("replay", file, "--state", state) == first
    result = summary("replay", write(file, RECORDS), "--state", state)
    assert (result["learned"], result["model_sha256"]) == (300, fingerprint(RECORDS))


@pytest.mark.parametrize(
    "records",
    [
        RECORDS[::-1],
        RECORDS[:200],
        [],
        [*RECORDS[:150], RECORDS[150] | {"label": 1 - RECORDS[150]["label"]}, *RECORDS[151:]],
    ],
    ids=["reordered", "shorter", "empty", "one label"],
)
def test_a_file_that_was_replaced_is_noticed(file, state, records):
    cli("replay", file, "--state", state)
    before = contents(state)
    assert "was replaced" in error("replay", write(file, records), "--state", state)
    assert contents(state) == before
    assert summary("replay", file, "--state", state, "--reread")["learned"] == 300 + len(records)


def test_a_moved_file_is_not_learned_again(file, state):
    cli("replay", file, "--state", state)
    assert (
        summary("replay", file.rename(file.with_name("moved")), "--state", state)["learned"] == 300
    )


def test_standard_input_resumes_too(state, start):
    for records, total in (RECORDS[:100], 100), (RECORDS, 300), (make_records(5, seed=1), 305):
        process = start("replay", "-", "--state", state, "--json", stdin=subprocess.PIPE)
        assert json.loads(process.communicate(json_lines(records))[0])["learned"] == total


def test_shuffling_repeats_and_learns_nothing_twice(file, state):
    write(file, sorted(RECORDS, key=lambda record: record["label"]))
    assert "came sorted by label" in cli("replay", file, "--in-order").stderr
    assert "sorted by label" not in cli("replay", file, "--shuffle", 1, "--state", state).stderr
    assert summary("replay", file, "--shuffle", 1, "--state", state) == summary(
        "replay", file, "--shuffle", 1
    )
    for other_order in ["--shuffle", 2], []:
        assert "another order" in error("replay", file, "--state", state, *other_order)


def test_one_class_and_no_labels_are_warned_of(file):
    assert "same label" in cli("replay", write(file, [r | {"label": 1} for r in RECORDS])).stderr
    assert (
        "no record had a label"
        in cli("replay", write(file, [r | {"label": None} for r in RECORDS])).stderr
    )


def spoiled(records):
    """Strays, names that wait to recur, sentinels, a change of units and wrong dates."""
    for i, record in enumerate(records):
        record["time"] = 1_700_000_000 + i if i % 701 else "2099-01-01"
        record["left"][uuid_of(i)] = 1
        if i % 3000 == 2999:
            record["left"] |= {f"rare{i // 9000}": 1, "c": -9999}
        for side in ("left", "right") if i > 22_000 else ():
            record[side]["b"] *= 1000
    return records


@pytest.mark.parametrize("change", [list, spoiled])
def test_kill_9_at_random_moments_changes_nothing(change, file, state, start):
    lines = json_lines(change(make_records(60_000))).splitlines(keepends=True)
    lines[::997] = ["broken\n"] * len(lines[::997])
    options = (
        write(file, "".join(lines)),
        "--checkpoint-every",
        5000,
        "--snapshot-every",
        1500,
        "--json",
    )
    unbroken = summary("replay", *options, "--state", state.with_name("unbroken"))
    chance, kills = random.Random(0), 0
    while learned(state) < 45_000:
        before, process = learned(state), start("replay", *options, "--state", state)
        wait_until(lambda before=before: learned(state) > before)
        time.sleep(chance.uniform(0, 0.1))
        process.kill()
        kills += process.wait() == -signal.SIGKILL
    assert kills >= 2
    assert summary("replay", *options, "--state", state) == unbroken
    for name in "rejected.jsonl", *(f"snapshots/{n:08d}.npz" for n in range(1, 41)):
        assert (state / name).read_bytes() == (state.with_name("unbroken") / name).read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follow_waits_for_whole_lines_and_a_signal_checkpoints(file, state, start, stop):
    text = json_lines([*RECORDS, {"bad": 1}])
    write(file, text[:5000])
    process = start(
        "replay",
        file,
        "--follow",
        "--state",
        state,
        "--snapshot-every",
        10,
        "--checkpoint-seconds",
        999,
        "--json",
    )
    wait_until((state / "snapshots").exists)
    assert "in use" in error("replay", file, "--state", state)
    with file.open("a") as growing:
        growing.write(text[5000:])
    wait_until((state / "rejected.jsonl").exists)
    assert learned(state) == 0
    result = finish(process, stop)
    assert (learned(state), result["rejected"], result["model_sha256"]) == (
        300,
        1,
        fingerprint(RECORDS),
    )


def test_a_reader_never_sees_a_torn_or_missing_model(file, state, start):
    process = start(
        "replay",
        write(file, make_records(100_000)),
        "--state",
        state,
        "--checkpoint-every",
        2000,
        "--json",
    )
    wait_until((state / "checkpoint.npz").exists)
    seen = []
    while process.poll() is None:
        model = load(state)
        assert model.embed([RECORDS[0]["left"]]).shape == (1, 5)
        seen.append(model._model.get("seen"))
    assert seen == sorted(seen)
    assert len(set(seen)) > 5
    assert finish(process)["learned"] == 100_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--margin", 0.2], "margin = auto"),
        (["--learner", "factored"], "learner = gcosla"),
        (["--rank", 4], "learner = gcosla"),
        (["--window", 10], "window = 1000"),
        (["--clusters", 0], "n_clusters"),
    ],
)
def test_contradicting_settings_leave_the_folder_untouched(file, state, flags, cause):
    cli("replay", file, "--state", state)
    before = contents(state)
    assert cause in error("replay", file, "--state", state, *flags)
    assert contents(state) == before


def test_a_damaged_checkpoint_leaves_the_folder_untouched(file, state):
    cli("replay", file, "--state", state)
    (state / ".lock").unlink(missing_ok=True)
    data = (state / "checkpoint.npz").read_bytes()
    (state / "checkpoint.npz").unlink()
    write(state / "checkpoint.npz", data[:-100])
    before = contents(state)
    for command in ["replay", file, "--state"], ["inspect"], ["score", file, "--state"]:
        assert "is damaged" in error(*command, state)
    assert contents(state) == before


def test_a_full_disk_leaves_the_last_checkpoint_good(file, state, start):
    first = summary("replay", write(file, RECORDS[:100]), "--state", state, "--snapshot-every", 0)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = start("replay", write(file, RECORDS), "--state", state, preexec_fn=fill_disk)
    assert (
        finish(process, status=1)
        .splitlines()[-1]
        .endswith(f"checkpoint.npz: {os.strerror(errno.EFBIG)}")
    )
    assert load(state)._model.fingerprint() == first["model_sha256"]
    assert not list(state.glob(".*.tmp"))
    assert summary("replay", file, "--state", state)["model_sha256"] == fingerprint(RECORDS)


def test_a_locked_folder_is_refused(file, state):
    with locked(state):
        assert "in use by another" in error("replay", file, "--state", state)


def test_snapshots_and_history_are_bounded(file, state):
    options = (
        "--snapshot-every",
        5000,
        "--keep-snapshots",
        3,
        "--checkpoint-every",
        2000,
        "--keep-checkpoints",
        8,
    )
    cli("replay", write(file, make_records(60_000)), "--state", state, *options)
    assert sorted(path.stem for path in (state / "snapshots").iterdir()) == [
        "00000010",
        "00000011",
        "00000012",
    ]
    counts = [checkpoint["learned"] for checkpoint in summary("inspect", state)["checkpoints"]]
    assert (len(counts), counts[0], counts[-1]) == (8, 0, 60_000)
    assert counts[-1] - counts[-2] < (counts[1] - counts[0]) / 2


def test_checkpoints_fall_on_their_counts(file, state):
    cli("replay", file, "--state", state, "--checkpoint-every", 70)
    assert [c["learned"] for c in summary("inspect", state)["checkpoints"]] == [
        0,
        70,
        140,
        210,
        280,
        300,
    ]


def test_a_config_file_sets_options_and_flags_win(file, tmp_path):
    config = write(
        tmp_path / "c.toml",
        'margin = 0.1\nmax-step = 0.2\npositive = ["ja"]\nbootstrap = "for consume"\n',
    )
    assert summary("replay", file, "--config", config, "--margin", 0.4) == summary(
        "replay", file, "--margin", 0.4, "--max-step", 0.2
    )
    assert "no option called margn" in error("replay", file, "--config", write(config, "margn = 1"))
    assert "not a valid" in error("replay", file, "--config", write(config, "window = 1.5"))
    assert "does not apply" in error("replay", file, "--learner", "gcosla", "--rank", 3)


def test_score_gives_a_line_a_record_and_learns_nothing(file, state, tmp_path):
    cli("replay", file, "--state", state)
    before, model = contents(state), load(state)
    queries = [
        *(record | {"label": "ignored"} for record in make_records(50, seed=1, ids=True)),
        {"left": 1},
    ]
    output = cli(
        "score", write(tmp_path / "q", queries), "--state", state, "--threshold", 0.9
    ).stdout
    *scores, rejected = map(json.loads, output.splitlines())
    for query, score in zip(queries, scores, strict=False):
        q = model.predict_proba_one(query)[True]
        expected = {
            "similarity": model.score_one(query),
            "probability": q,
            "prediction": q > 0.9,
            "left_id": query["left_id"],
        }
        assert score.items() >= expected.items()
    assert (len(scores), rejected["similarity"], rejected["line"]) == (50, None, 51)
    assert contents(state) == before
    assert "none of the features" in error(
        "score", write(tmp_path / "q", "left_z,right_z\n1,2\n"), "--state", state
    )


def test_inspect(file, state):
    assert "not a state folder" in error("inspect", state)
    cli("replay", file, "--state", state)
    found, text = summary("inspect", state), cli("inspect", state).stdout
    assert found["always_no_accuracy"] == pytest.approx(
        1 - np.mean([record["label"] for record in RECORDS])
    )
    assert (next(iter(found["features"])), found["files"]) == ("a", {str(file): 300})
    assert '"always no"' in text
    assert "precision, recall" in text


def test_labelled_items_need_no_flags(tmp_path, state):
    rows, classes = make_blobs(200, spread=1)
    lines = [
        f"{i},{','.join(map(str, row))},kind {y}"
        for i, (row, y) in enumerate(zip(rows, classes, strict=True))
    ]
    file = write(tmp_path / "items.csv", "\n".join(["id,a,b,c,d,Class", *lines]))
    result, model = summary("replay", file, "--state", state), KNNClassifier()
    right = 0
    for row, y in zip(rows, classes, strict=True):
        right += model.predict_one(row) == y
        model.learn_one(row, y)
    assert (result["accuracy"], result["model_sha256"]) == (
        right / 200,
        model._model.fingerprint(),
    )
    queries = write(tmp_path / "q.csv", "d,c,b,a\n0,4,0,0\n")
    assert json.loads(cli("score", queries, "--state", state).stdout)["prediction"] == "kind 2"
    assert summary("neighbors", state, 5)["neighbors"]
    write(file, "\n".join(["id,a,b,c,d,sort", *sorted(lines, key=lambda line: line[-1])]))
    assert "--target" in error("replay", file)
    assert "sorted by label (class)" in cli("replay", file, "--target", "sort", "--in-order").stderr


def test_a_loaded_model_takes_raw_categories(tmp_path, state):
    chance = np.random.default_rng(0)
    sides = [
        pd.DataFrame(
            {"hue": chance.choice(list("rgb"), 99), "zone": chance.integers(3, size=99)}
        ).assign(size=chance.random(99))
        for _ in range(2)
    ]
    table = sides[0].add_suffix("_l").join(sides[1].add_suffix("_r"))
    table["label"] = table["hue_l"] == table["hue_r"]
    file = write(tmp_path / "pairs.csv", table.to_csv(index=False))
    cli("replay", file, "--categorical", "hue,zone", "--state", state)
    sides[0].loc[0, "hue"] = table.loc[0, "hue_l"] = "never seen"
    lines = cli("score", write(file, table.to_csv(index=False)), "--state", state).stdout
    expected = pytest.approx([json.loads(line)["similarity"] for line in lines.splitlines()])

    save(load(state), tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    pairs = list(zip(*(side.to_dict("records") for side in sides), strict=True))
    assert list(map(model.score_one, pairs)) == expected
    assert model.score_many(pairs) == expected
    assert model.score_many(table.drop(columns="label")) == expected
    assert (model.embed(sides[0]) * model.embed(sides[1])).sum(axis=1) == expected
    model.learn_many(pairs, table["label"])
    assert len(model.features) == 3 + 3 + 1


def test_categories_are_one_hot_encoded_up_to_a_cap_and_resume_alike(tmp_path, state):
    chance = random.Random(0)
    rows = [
        (chance.choice("rgb"), chance.choice("rgb"), chance.random(), chance.random())
        for _ in range(400)
    ]
    lines = ["left_hue,right_hue,left_size,right_size,left_code,right_code,label"]
    lines += [f"{a},{b},{x},{z},c{i},c{i},{a == b}" for i, (a, b, x, z) in enumerate(rows)]
    file = tmp_path / "pairs.csv"
    cli(
        "replay",
        write(file, "\n".join(lines[:30]) + "\n"),
        "--categorical",
        "hue,code",
        "--state",
        state,
    )
    result = summary("replay", write(file, "\n".join(lines)), "--state", state)
    assert result == summary("replay", file, "--categorical", "hue", "--categorical", "code") | {
        "snapshots": 2
    }
    features = load(state).features
    assert {"hue=r", "code=c49", "code=(other 0)"} <= set(features)
    assert len(features) == 1 + 3 + 50 + 64
    assert (
        summary("replay", file, "--categorical", "hue")["roc_auc"]
        > 0.95
        > 0.6
        > summary("replay", file, "--learner", "gcosla")["roc_auc"]
    )


@pytest.mark.parametrize("by_time", [False, True])
def test_rollback_skip_and_undo(file, state, by_time):
    records = [record | {"time": 1_800_000_000 + i} for i, record in enumerate(make_records(7000))]
    poisoned = [
        record | {"label": 1} if 4000 <= i < 5000 else record for i, record in enumerate(records)
    ]
    spoilt = summary("replay", write(file, poisoned), "--state", state, "--checkpoint-every", 2000)
    to, skip = (
        ("2027-01-15T09:06:40", "2027-01-15T09:06:40..2027-01-15T09:23:19Z")
        if by_time
        else (4500, "4001..5000")
    )
    assert (
        summary("rollback", state, "--to", to)["learned"] == 4000 == load(state)._model.get("seen")
    )
    assert summary("rollback", state, "--undo")["model_sha256"] == spoilt["model_sha256"]
    assert len(summary("inspect", state)["checkpoints"]) == 5
    cli("rollback", state, "--to", to, "--skip", skip)
    result = summary("replay", file, "--state", state)
    assert (result["skipped"], result["model_sha256"]) == (
        1000,
        fingerprint(records[:4000] + records[5000:]),
    )


def test_rollback_refuses_what_it_cannot_do(file, state):
    cli("replay", file, "--state", state)
    before = contents(state)
    for flags, cause in [
        (["--undo"], "no rollback"),
        (["--to", "noon"], "--to takes"),
        (["--to", 999], "fewer than"),
        (["--to", 0, "--skip", "9..1"], "not a range"),
    ]:
        assert cause in error("rollback", state, *flags)
    assert contents(state) == before
