"""River's own checks and tools, on every estimator."""

import pickle
from functools import partial

import pandas as pd
import pytest
from helpers import make_blobs, make_records
from river import base, checks, cluster, evaluate, metrics, model_selection, preprocessing, utils

from streamsim import (
    BothSides,
    Embedder,
    FactoredGCosLA,
    GCosLA,
    KernelGCosLA,
    KNNClassifier,
    Matcher,
    RSWindow,
    TextGCosLA,
)

PAIR_MODELS = [
    GCosLA(),
    GCosLA(scale="standard"),
    FactoredGCosLA(),
    FactoredGCosLA(rank=4),
    KernelGCosLA(16),
    Matcher(),
    RSWindow(GCosLA(), window_size=100, snapshot_every=150),
    BothSides(preprocessing.StandardScaler()) | GCosLA(),
]
ITEM_MODELS = [KNNClassifier(), KNNClassifier(rule="symmetric", scale="standard"), Embedder()]


class Paired(base.Classifier):
    """River's checks feed single items. This pairs each with the one before, so that they bite."""

    def __init__(self, model):
        self.model, self.previous, self.previous_label = model, {}, None

    def __str__(self):
        return str(self.model)

    @classmethod
    def _unit_test_params(cls):
        yield {"model": GCosLA()}

    def learn_one(self, x, y):
        self.model.learn_one({"left": x, "right": self.previous}, y == self.previous_label)
        self.previous, self.previous_label = dict(x), y

    def predict_proba_one(self, x):
        return self.model.predict_proba_one({"left": x, "right": self.previous})


@pytest.mark.parametrize(
    "model", [*map(Paired, [*PAIR_MODELS, TextGCosLA()]), *ITEM_MODELS], ids=str
)
def test_check_estimator(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("model", [*PAIR_MODELS[:-1], PAIR_MODELS[-1][0], TextGCosLA()], ids=str)
def test_the_checks_that_take_no_data_pass_without_the_adapter(model):
    general = [check for check in checks.yield_checks(model) if not isinstance(check, partial)]
    assert len(general) >= 14
    for check in general:
        check(model.clone())


def stream(n=1500):
    return [(record, bool(record["label"])) for record in make_records(n)]


@pytest.mark.parametrize("model", PAIR_MODELS, ids=str)
def test_progressive_validation_then_pickling(model):
    model = model.clone()
    assert evaluate.progressive_val_score(stream(), model, metrics.Accuracy()).get() > 0.8
    copy = pickle.loads(pickle.dumps(model))
    for pair, y in stream(20):
        assert copy.predict_proba_one(pair) == model.predict_proba_one(pair)
        copy.learn_one(pair, y)
        model.learn_one(pair, y)
    assert model.clone().score_one(pair) != model.score_one(pair)


@pytest.mark.parametrize("model", [*PAIR_MODELS[:6], PAIR_MODELS[-1]], ids=str)
def test_a_batch_is_predicted_as_its_pairs_are(model):
    model, (pairs, labels) = model.clone(), zip(*stream(200), strict=True)
    frame = pd.json_normalize(list(pairs)).drop(columns="label")
    model.learn_many(frame, labels)
    assert model.score_many(frame).tolist() == list(map(model.score_one, pairs))
    assert model.predict_many(frame).tolist() == list(map(model.predict_one, pairs))
    probabilities = pd.DataFrame(model.predict_proba_many(frame)).to_dict("records")
    assert probabilities == list(map(model.predict_proba_one, pairs))


def test_model_selection_finds_the_model_that_learns():
    pipeline = BothSides(preprocessing.StandardScaler()) | GCosLA()
    models = utils.expand_param_grid(pipeline, {"GCosLA": {"max_step": [1e-6, 0.1]}})
    selector = model_selection.SuccessiveHalvingClassifier(models, metrics.Accuracy(), budget=1500)
    evaluate.progressive_val_score(stream(), selector, metrics.Accuracy())
    assert selector.best_model["GCosLA"].max_step == 0.1


def test_an_embedder_is_applied_in_mid_pipeline():
    rows, classes = make_blobs(600, p=6, spread=0.5)
    rows[:, 3:] *= 8  # Noise that would hide the classes from k-means.
    model = Embedder(scale="none") | cluster.KMeans(3, halflife=0.1, sigma=0.3, seed=1)
    items = [dict(enumerate(row)) for row in rows]
    for x, y in zip(items, classes, strict=True):
        model.learn_one(x, y)
    agreement = metrics.AdjustedRand()
    for x, y in zip(items, classes, strict=True):
        agreement.update(y, model.predict_one(x))
    assert agreement.get() > 0.8
