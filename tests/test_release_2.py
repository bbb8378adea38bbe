"""Every kind of thing that the release d5367d3 stored opens, answers as it did, and learns on.

`streams.json` has the records. Each model had learned all but the last twelve of its stream.
"""

import json
import pickle
import shutil

import pytest
from helpers import ROOT, summary, write

from streamsim import Embedder, load

FOLDER = ROOT / "tests/fixtures/release-2"
EXPECTED, STREAMS = (
    json.loads((FOLDER / f"{name}.json").read_text()) for name in ("expected", "streams")
)
FILES = sorted(file.name for name in EXPECTED["models"] for file in FOLDER.glob(f"{name}.*"))


def opened(name):
    path = FOLDER / name
    return load(path) if path.suffix == ".npz" else pickle.loads(path.read_bytes())


def teach(model, stream):
    for x, y in stream:
        if y is None:
            model.learn_ranking(**x)
        else:
            model.learn_one(x, y)


def answers(model, stream):
    ask = model.transform_one if isinstance(model, Embedder) else model.predict_proba_one
    asked = [(x["query"], x["clicked"]) if y is None else x for x, y in stream[-3:]]
    return [value for x in asked for value in ask(x).values()]


def fingerprint(model):
    return getattr(model, "learner", model)._model.fingerprint()


@pytest.mark.parametrize("name", FILES)
def test_a_model_answers_and_goes_on_learning(name):
    model, expected = opened(name), EXPECTED["models"][name.split(".")[0]]
    stream = STREAMS[expected["stream"]]
    if "model_sha256" in expected:
        assert fingerprint(model) == expected["model_sha256"]
    assert answers(model, stream) == pytest.approx(expected["before"], abs=1e-5)
    teach(model, stream[-12:-3])
    assert answers(model, stream) == pytest.approx(expected["after"], abs=1e-5)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_new_model_learns_what_the_released_one_did(name):
    model, expected = opened(f"{name}.pickle").clone(), EXPECTED["models"][name]
    teach(model, (stream := STREAMS[expected["stream"]])[:-12])
    assert answers(model, stream) == pytest.approx(expected["before"], abs=1e-4)


def test_an_index_finds_what_it_did():
    index = opened("index.pickle")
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
