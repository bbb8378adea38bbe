"""What a release stored, with the records that it had learned and the answers that it gave."""

import json
import pickle

import pytest
from helpers import ROOT

from streamsim import Embedder, load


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


class Release:
    def __init__(self, name):
        self.folder = ROOT / "tests/fixtures" / name
        self.expected, self.streams = (
            json.loads((self.folder / f"{part}.json").read_text())
            for part in ("expected", "streams")
        )

    def files(self, group):
        return sorted(
            f.name for name in self.expected[group] for f in self.folder.glob(f"{name}.*")
        )

    def opened(self, name):
        path = self.folder / name
        return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else load(path)

    def check_model(self, name):
        """It had learned all but the last twelve records of its stream."""
        model, expected = self.opened(name), self.expected["models"][name.split(".")[0]]
        stream = self.streams[expected["stream"]]
        if "model_sha256" in expected:
            assert getattr(model, "learner", model)._model.fingerprint() == expected["model_sha256"]
        assert answers(model, stream) == pytest.approx(expected["before"], abs=1e-5)
        teach(model, stream[-12:-3])
        assert answers(model, stream) == pytest.approx(expected["after"], abs=1e-5)
