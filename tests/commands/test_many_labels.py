"""No label is lost for being one of many, or for being far from its pair."""

import csv
import io
import signal

import pytest
from helpers import (
    cli,
    error,
    finish,
    late_labels,
    learned,
    make_records,
    people,
    summary,
    taught,
    wait_until,
    write,
)

from streamsim import GCosLA, dedupe, load
from streamsim._engine import learned_pairs
from streamsim._engine.joining import Bounds
from streamsim.connectors._running import session

ROWS = [row for row in people(120) if row["id"].endswith("-0")]
TWINS = [row | {"id": f"twin{n}"} for n, row in enumerate(ROWS[:40:8])]


def pair(left, right, label):
    sides = zip(("left", "right"), (left, right), strict=True)
    return {f"{side}_{n}": cell for side, row in sides for n, cell in row.items()} | {
        "label": label
    }


@pytest.fixture
def reviewed(tmp_path, state):
    """Namesakes are marked no, and then come 5,000 labels of other records."""
    labels = [pair(row, twin, "no") for row, twin in zip(ROWS[:40:8], TWINS, strict=True)]
    other = [row | {"id": f"o{row['id']}"} for row in people(60, seed=1)]
    labels += [pair(other[n % 50], other[n % 50 + n % 2 * 9], 1 - n % 2) for n in range(5000)]
    cli("replay", write(tmp_path / "labels.jsonl", labels), "--state", state)
    return state


def joined(entities, prefix=""):
    pairs = zip(ROWS[:40:8], TWINS, strict=True)
    return sum(entities[prefix + a["id"]] == entities[prefix + b["id"]] for a, b in pairs)


def entities_of(rows, tmp_path, *options):
    said = cli("dedupe", write(tmp_path / "table.jsonl", rows), *options).stdout
    return {row["id"]: row["entity"] for row in csv.DictReader(io.StringIO(said))}


def test_an_old_label_binds(reviewed, tmp_path):
    table = ROWS + TWINS
    assert joined(entities_of(table, tmp_path)) == 5
    assert joined(entities_of(table, tmp_path, "--state", reviewed)) == 0
    found = dedupe(table, model=load(reviewed))
    assert joined({row["id"]: row["entity"] for row in found}) == 0
    edited = [row | {"phone": "0123 456"} for row in table]
    assert joined(entities_of(edited, tmp_path, "--state", reviewed)) == 0
    renumbered = [row | {"id": f"n{row['id']}"} for row in table]
    assert joined(entities_of(renumbered, tmp_path, "--state", reviewed), "n") == 0


def test_an_old_label_does_not_bind_others_that_have_its_ids(reviewed, tmp_path):
    others = people(200, seed=2)
    table = [other | {"id": row["id"]} for row, other in zip(ROWS, others, strict=False)]
    table += [row | {"id": twin["id"]} for row, twin in zip(table[:40:8], TWINS, strict=True)]
    assert joined(entities_of(table, tmp_path, "--state", reviewed)) == 5


def test_a_run_with_no_end_drops_only_its_own_verdicts(tmp_path, state, monkeypatch):
    monkeypatch.setattr(learned_pairs, "_MOST", 50)
    records = make_records(400, ids=True)
    cli("replay", write(tmp_path / "pairs", records[:200]), "--state", state)
    engine = session.Session.from_bytes((state / "checkpoint.npz").read_bytes(), "")[0].engine
    engine.learned_pairs.add(engine.learned_pairs.whole())
    assert engine.learned_pairs.verdicts()["lasts"].tolist() == [True] * 200 + [False] * 50


RECORDS = make_records(600)
PAIRS, LABELS = (
    [{name: value for name, value in record.items() if name != "time"} for record in records]
    for records in late_labels(RECORDS, delay=0)
)
JOIN, SHA = ("--join-on", "pair_id"), taught(GCosLA(), RECORDS)._model.fingerprint()


@pytest.fixture
def little_memory(stand_in):
    stand_in(session, "Bounds", lambda _, *rest: Bounds(20, *rest))


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("parts", [(PAIRS, LABELS), (LABELS, PAIRS), (PAIRS, LABELS, LABELS)])
def test_files_join_whole_in_one_run_or_in_several(parts, tmp_path, state):
    files = [write(tmp_path / str(n), records) for n, records in enumerate(parts)]
    results = [summary("replay", *files, *JOIN)]
    results += [summary("replay", file, *JOIN, "--state", state) for file in files][-1:]
    for result in results:
        counts = [result[n] for n in ("waiting", "waiting_labels", "expired", "repeated_labels")]
        assert (result["model_sha256"], counts) == (SHA, [0, 0, 0, 600 * (len(parts) - 2)])


@pytest.mark.usefixtures("little_memory")
def test_a_join_goes_on_from_an_earlier_checkpoint(tmp_path, state):
    cli("replay", write(tmp_path / "pairs", PAIRS), *JOIN, "--state", state)
    earlier = (state / "checkpoint.npz").read_bytes()
    labels = write(tmp_path / "labels", LABELS)
    cli("replay", labels, "--state", state)
    (state / "checkpoint.npz").unlink()
    write(state / "checkpoint.npz", earlier)
    assert summary("replay", labels, "--state", state)["model_sha256"] == SHA
    (state / "waiting.sqlite").unlink()
    assert "waiting.sqlite is missing" in error("replay", labels, "--state", state)


@pytest.mark.usefixtures("little_memory")
def test_a_run_that_follows_its_file_takes_over_what_waits(tmp_path, state, start):
    cli("replay", write(tmp_path / "pairs", PAIRS), *JOIN, "--state", state)
    labels = write(tmp_path / "labels", LABELS)
    options = "--follow", "--state", state, "--checkpoint-seconds", 0.1, "--json"
    process = start("replay", labels, *options)
    wait_until(lambda: learned(state) == 600)
    assert finish(process, signal.SIGTERM)["model_sha256"] == SHA
