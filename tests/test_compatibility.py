"""What was released keeps working: its documented names, and its pickles."""

import json
import pickle
import re

import numpy as np
import pytest
from helpers import ROOT

import streamsim
from streamsim import connectors

FIXTURES = ROOT / "tests/fixtures"
PICKLES = FIXTURES / "pickles-1"
EXPECTED = json.loads((PICKLES / "expected.json").read_text())
LEFT, RIGHT = np.random.default_rng(0).normal(size=(2, 80, 3)).round(3)


def item(row):
    return dict(zip("abc", row.tolist(), strict=True))


PAIRS = [
    ({"left": item(x), "right": item(z), "left_id": f"l{i}"}, bool(x[0] * z[0] > 0))
    for i, (x, z) in enumerate(zip(LEFT, RIGHT, strict=True))
]
ITEMS = [(item(x), "up" if x[0] > 0 else "down") for x in LEFT]


@pytest.fixture(params=[False, True], ids=["as released", "pickled again"])
def unpickled(request):
    def load(name):
        found = pickle.loads((PICKLES / f"{name}.pickle").read_bytes())
        return pickle.loads(pickle.dumps(found)) if request.param else found

    return load


def test_what_is_exported_is_what_the_docs_name():
    table = (ROOT / "docs/python.md").read_text().partition("`help(name)`")[0]
    firsts = " ".join(line.split("|")[1] for line in table.splitlines() if line.startswith("|"))
    exported = {*dir(streamsim), *(f"connectors.{name}" for name in dir(connectors))}
    assert set(re.findall("`(.*?)`", firsts)) == exported


@pytest.mark.parametrize("name", [name for name, known in EXPECTED.items() if "after" in known])
def test_a_released_learner_answers_and_goes_on_learning(name, unpickled):
    model, expected = unpickled(name), EXPECTED[name]
    stream = ITEMS if name.startswith(("knn", "embedder")) else PAIRS
    ask = model.transform_one if name == "embedder" else model.predict_proba_one
    assert list(ask(stream[-1][0]).values()) == pytest.approx(expected["before"])
    for x, y in stream[60:79]:
        model.learn_one(x, y)
    assert list(ask(stream[-1][0]).values()) == pytest.approx(expected["after"])
    if "clusters" in expected:
        assert model.snapshot.clusters.tolist() == expected["clusters"]


def test_the_other_released_objects_answer(unpickled):
    graph = unpickled("graph")
    assert [graph.path_similarity(0, 5), *graph.clusters(2)] == pytest.approx(EXPECTED["graph"])
    distances = unpickled("forest").kneighbors(LEFT[40:42], 3)[0]
    assert distances.ravel() == pytest.approx(EXPECTED["forest"])
    shares = unpickled("batch").predict_proba(LEFT[40:44])
    assert shares.ravel() == pytest.approx(EXPECTED["batch"])
    assert unpickled("snapshot").clusters.tolist() == EXPECTED["window"]["clusters"]
    assert {neighbor.label for neighbor in unpickled("neighbors")} <= {"up", "down"}
