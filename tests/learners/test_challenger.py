"""After an abrupt change a new model takes over, and at no other time."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, GCosLA, Index, KernelGCosLA, Matcher

LEARNERS = GCosLA, FactoredGCosLA, KernelGCosLA, Matcher


def signs(count, decides, seed=0):
    pairs = np.random.default_rng(seed).normal(size=(count, 2, 8))
    return pairs, pairs[:, 0, decides] * pairs[:, 1, decides] > 0


def taught(model, *streams):
    for stream in streams:
        model.learn_many(*stream)
    return model


def auc(model, decides):
    pairs, labels = signs(2000, decides, seed=9)
    return roc_auc_score(labels, model.score_many(pairs))


@pytest.mark.parametrize("learner", LEARNERS)
def test_it_is_soon_as_good_as_a_new_model(learner):
    old = taught(learner(), signs(5000, 0), after := signs(1000, 5, seed=1))
    assert auc(old, 5) > auc(taught(learner(), after), 5) - 0.02


@pytest.mark.parametrize("learner", LEARNERS)
def test_random_labels_replace_no_model(learner):
    noise = signs(1000, 0, seed=1)[0], signs(1000, 0, seed=2)[1]
    model = taught(learner(), signs(3000, 0), noise)
    assert model._trainer.challenger.model
    assert taught(model, signs(1000, 0, seed=3))._model.seen == 5000


@pytest.mark.parametrize("learner", [GCosLA, Matcher])
def test_batches_and_restarts_change_nothing(learner):
    pairs, labels = map(np.concatenate, zip(signs(1000, 0), signs(700, 5, seed=1), strict=True))
    whole, singly, resumed = taught(learner(), (pairs, labels)), learner(), learner()
    for pair, label in zip(pairs, labels, strict=True):
        singly.learn_one(pair, label)
    for start in range(0, len(pairs), 130):
        resumed.learn_many(pairs[start : start + 130], labels[start : start + 130])
        resumed = pickle.loads(pickle.dumps(resumed))
    assert whole._model.seen < 700
    assert len({own._model.fingerprint() for own in (whole, singly, resumed)}) == 1


def test_an_index_follows_a_takeover():
    model, items = taught(FactoredGCosLA(), signs(600, 0)), signs(500, 0, seed=4)[0][:, 0]
    (index := Index(model)).add(range(500), items)
    index.search(items[0])
    taught(model, signs(700, 5, seed=1))
    best = np.argsort(-model.similarities(items[0], items))[:5]
    assert [name for name, _, _ in index.search(items[0], 5)] == best.tolist()
