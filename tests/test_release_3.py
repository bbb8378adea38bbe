"""Every kind of thing that the release 4314b8c stored opens, answers as it did, and goes on.

`streams.json` has the records. Each model had learned all but the last twelve of its stream, and
each state all but the last ten.
"""

import csv
import io
import json
import lzma
import shutil

import pytest
from helpers import cli, read_lines, summary, write
from releases import Release

from streamsim import load

RELEASE = Release("release-3")
EXPECTED, STREAMS = RELEASE.expected, RELEASE.streams


@pytest.mark.parametrize("name", RELEASE.files("models"))
def test_a_model_answers_and_goes_on_learning(name):
    RELEASE.check_model(name)


def test_a_batch_model_answers():
    shares = RELEASE.opened("batch.pickle").predict_proba(EXPECTED["batch"]["rows"])
    assert shares.ravel() == pytest.approx(EXPECTED["batch"]["shares"])


@pytest.mark.parametrize("name", RELEASE.files("indexes"))
def test_an_index_finds_what_it_did(name):
    index, expected = RELEASE.opened(name), EXPECTED["indexes"][name.split(".")[0]]
    found = index.search(STREAMS[expected["stream"]][2][0]["left"], 3)
    assert list(map(list, found)) == [pytest.approx(own, abs=1e-5) for own in expected["found"]]
    assert (len(index), "r0" in index) == (59, False)


def entities(resolver, ids):
    return {name: resolver.entity(name) for name in ids}


@pytest.mark.parametrize("name", ["resolver.sqlite", "resolver.pickle"])
def test_a_saved_resolver_has_its_entities_and_its_waiting_labels(name):
    resolver = RELEASE.opened(name)
    assert entities(resolver, EXPECTED["resolver"]) == EXPECTED["resolver"]
    for record in STREAMS["people"]:
        resolver.add(record["id"], record)
    for label in EXPECTED["waiting"]:
        assert resolver.entity(label["left_id"]) == resolver.entity(label["right_id"])


def resolver_folder(name, state):
    shutil.copytree(RELEASE.folder / name, state)
    if (packed := state / "resolver.sqlite.xz").exists():
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    return state


@pytest.mark.parametrize("name", EXPECTED["resolvers"])
def test_a_resolvers_folder_has_its_entities_and_goes_on(name, state, tmp_path):
    expected = EXPECTED["resolvers"][name]
    assert summary("inspect", resolver_folder(name, state)).items() >= expected["summary"].items()
    assert entities(load(state), expected["entities"]) == expected["entities"]

    more, changes = STREAMS[expected["more"]], tmp_path / "changes.jsonl"
    result = summary("resolve", write(tmp_path / "more", more), "--state", state, "-o", changes)
    removed = [change["id"] for change in read_lines(changes) if change["entity"] is None]
    assert removed == (["0|2"] if name == "keyed" else [])
    assert result["records"] == expected["summary"]["records"] + len(more) - 2 * len(removed)
    assert (result["waiting_labels"], result["rejected"]) == (0, 0)
    resolver = load(state)
    for label in {"labelled": EXPECTED["labels"], "waiting": EXPECTED["waiting"]}.get(name, ()):
        left, right = entities(resolver, (label["left_id"], label["right_id"])).values()
        assert (left == right) == label["label"]


@pytest.mark.parametrize("name", EXPECTED["states"])
def test_a_state_answers_and_goes_on_learning(name, state, tmp_path):
    expected = EXPECTED["states"][name]
    shutil.copytree(RELEASE.folder / name, state)
    assert summary("inspect", state).items() >= expected["summary"].items()
    cli(
        "replay",
        more := write(tmp_path / "more", STREAMS[expected["stream"]][-10:]),
        "--state",
        state,
    )
    scores = map(json.loads, cli("score", more, "--state", state).stdout.splitlines())
    assert [score["probability"] for score in scores] == pytest.approx(expected["after"], abs=1e-5)


@pytest.mark.parametrize("name", ["reviewed", "anonymous"])
def test_a_states_labels_still_bind(name, state, tmp_path):
    """The first two of them go against the scores."""
    shutil.copytree(RELEASE.folder / name, state)
    result = cli("dedupe", write(tmp_path / "table", STREAMS["table"]), "--state", state).stdout
    entity = {row["id"]: row["entity"] for row in csv.DictReader(io.StringIO(result))}
    for pair in STREAMS["review"][:-10]:
        assert (entity[pair["left_id"]] == entity[pair["right_id"]]) == pair["label"]
