"""What format 3 first stored opens whole: resolvers, indexes, and a state's labelled pairs."""

import json
import pickle
import shutil

import pytest
from helpers import ROOT, summary

from streamsim import load

FOLDER = ROOT / "tests/fixtures/format-3"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("form", ["state", "pickle"])
def test_a_resolver_answers_and_goes_on(form, state):
    expected = EXPECTED["resolver"]
    if form == "state":
        assert (
            summary("inspect", shutil.copytree(FOLDER / "resolver", state)).items()
            >= expected["summary"].items()
        )
        resolver = load(state)
    else:
        resolver = pickle.loads((FOLDER / "resolver.pickle").read_bytes())
    assert {name: resolver.entity(name) for name in expected["entities"]} == expected["entities"]
    assert list(resolver.match(expected["record"])[0]) == pytest.approx(
        expected["match"][0],
        abs=0.05,  # The fit is a cache, which this version's scorer makes again.
    )
    resolver.add("late", {"name": "Somebody"})
    assert resolver.entity("late") == resolver.entity(expected["waits_for"])


def test_an_index_finds_what_it_did():
    found = load(FOLDER / "index.npz").search(EXPECTED["x"], 3)
    assert list(map(list, found)) == [pytest.approx(own, abs=1e-5) for own in EXPECTED["index"]]


def test_a_state_has_kept_more_labelled_pairs_than_its_window():
    kept = load(FOLDER / "pairs")._trainer.labelled.whole()
    assert kept.ids[:, 0].tolist() == [f"l{n}" for n in range(30)]
