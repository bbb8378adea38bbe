"""Every kind of thing that the release d5367d3 stored opens, answers as it did, and learns on.

`streams.json` has the records. Each model had learned all but the last twelve of its stream.
"""

import shutil

import pytest
from helpers import summary, write
from releases import Release

from streamsim import load

RELEASE = Release("release-2")
FOLDER, EXPECTED, STREAMS = RELEASE.folder, RELEASE.expected, RELEASE.streams


@pytest.mark.parametrize("name", RELEASE.files("models"))
def test_a_model_answers_and_goes_on_learning(name):
    RELEASE.check_model(name)


def test_an_index_finds_what_it_did():
    index = RELEASE.opened("index.pickle")
    found = index.search(STREAMS["text"][2][0]["left"], 3)
    assert [list(entry) for entry in found] == [pytest.approx(e) for e in EXPECTED["index"]]
    assert (len(index), "r0" in index) == (119, False)


@pytest.mark.parametrize("name", EXPECTED["states"])
def test_a_state_opens_and_its_journal_gives_it_again(name, tmp_path):
    folder, expected = shutil.copytree(FOLDER / name, tmp_path / name), EXPECTED["states"][name]
    assert summary("inspect", folder).items() >= expected["summary"].items()
    summary("replay", folder / "journal", "--state", again := tmp_path / "again")
    for state in folder, again:
        probability = load(state).predict_proba_one(STREAMS["text"][-1][0])[True]
        assert probability == pytest.approx(expected["probability"])


def test_waiting_pairs_still_get_their_labels(tmp_path):
    state = shutil.copytree(FOLDER / "waiting", tmp_path / "state")
    result = summary("replay", write(tmp_path / "labels", STREAMS["late labels"]), "--state", state)
    assert (result["learned"], result["waiting"]) == (60, 0)
