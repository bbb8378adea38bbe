"""A learner that a user writes works wherever one of ours does."""

import copy
import json
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import write

from streamsim import CustomLearner, RSWindow, merge, save

EXAMPLE = Path(__file__).parents[2] / "examples/own_learner.py"
LEFT, RIGHT = np.random.default_rng(0).normal(size=(2, 600, 3))
LABELS = LEFT[:, 0] * RIGHT[:, 0] > 0


class Full(CustomLearner):
    def __init__(self, rate=0.01):
        self.rate = rate

    def initial_weights(self, width):
        return np.eye(width)

    def project(self, weights, X):
        return X @ weights.T

    def update(self, weights, x, z, is_similar, w):
        weights += self.rate * w * (1 if is_similar else -1) * np.outer(x, z)


def test_the_example_is_short_and_learns(capsys):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    found = runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert found["right"] > 900
    assert "2 clusters" in capsys.readouterr().out
    assert all(found["items"][name]["size"] > 0 for name, _, _ in found["found"])


def test_batches_and_single_pairs_teach_the_same():
    one, many = Full(), Full()
    many.learn_many((LEFT, RIGHT), LABELS)
    for x, z, label in zip(LEFT, RIGHT, LABELS, strict=True):
        one.learn_one((x, z), label)
    np.testing.assert_array_equal(one.embed(LEFT), many.embed(LEFT))
    assert (many.predict_many((LEFT, RIGHT)) == LABELS).mean() > 0.85


def test_it_keeps_its_weights_when_a_feature_comes():
    model = Full()
    named = [[dict(zip("abc", row, strict=True)) for row in side] for side in (LEFT, RIGHT)]
    model.learn_many(tuple(named), LABELS)
    pair = {"a": 1, "b": 1}, {"a": 1, "b": -1}
    before = model.score_one(pair)
    model.learn_one(({"a": 1, "d": 1}, {"a": 1, "d": 2}), True)
    assert model.features == tuple("abcd")
    assert model.score_one(pair) == pytest.approx(before, abs=0.02)
    assert before > 0.5


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_window_around_it_is_copied_whole(copied):
    window = RSWindow(Full(0.02), 100, 300)
    window.learn_many((LEFT, RIGHT), LABELS)
    twin = copied(window)
    assert (twin.learner.rate, twin.cluster_one(LEFT[0])) == (0.02, window.cluster_one(LEFT[0]))
    for own in window, twin:
        own.learn_many((RIGHT, LEFT), LABELS)
    assert twin.snapshot.model_sha256 == window.snapshot.model_sha256


def test_what_it_cannot_do_is_refused(tmp_path):
    (model := Full()).learn_many((LEFT, RIGHT), LABELS)
    with pytest.raises(TypeError, match="cannot save"):
        save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="cannot be merged"):
        merge([model, model])
    with pytest.raises(AttributeError, match="rate cannot change"):
        model.rate = 0.5


def test_one_line_adds_it_to_the_commands(tmp_path):
    rows = zip(LEFT.tolist(), RIGHT.tolist(), LABELS.tolist(), strict=True)
    file = write(tmp_path / "pairs", [{"left": x, "right": z, "label": y} for x, z, y in rows])
    program = (
        "import runpy; from streamsim._base.settings import LEARNERS; "
        "LEARNERS['diagonal'] = 'own_learner:Diagonal'; "
        "runpy.run_module('streamsim', run_name='__main__')"
    )

    def run(*arguments):
        command = [sys.executable, "-c", program, *map(str, arguments), "--json"]
        return json.loads(subprocess.check_output(command, cwd=EXAMPLE.parent))

    learned = run("replay", file, "--learner", "diagonal", "--state", tmp_path / "state")
    assert learned["roc_auc"] > learned["cosine_roc_auc"] + 0.1
    assert run("inspect", tmp_path / "state")["model_sha256"] == learned["model_sha256"]
