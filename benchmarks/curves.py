"""The kernel and the matcher on numbers: beside LightGBM, under noise and drift, and merged."""

import itertools

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, KernelGCosLA, Matcher, merge

from .common import PAIR_SETS, cosines, fresh_pairs, labelled, pair_set, seconds, table

LONG = ["letter", "segment", "optdigits"]


def tree_features(left, right):
    return np.column_stack([abs(left - right), left + right, np.linalg.norm(left - right, axis=1)])


def beside_trees(name):
    data, trees = pair_set(name), LGBMClassifier(n_estimators=400, verbose=-1)
    X, repeats = tree_features(*data.sides(data.train)), 3 if data.items.shape[1] < 100 else 1
    theirs = seconds(lambda: trees.fit(X, data.train[:, 2]), repeats)
    models = FactoredGCosLA(), KernelGCosLA(), Matcher()
    areas = [data.auc(data.teach(model, data.train)) for model in models]
    ours = seconds(lambda: data.teach(Matcher(), data.train), repeats)
    scores = trees.predict_proba(tree_features(*data.sides(data.test)))[:, 1]
    lead = lead_interval(data.test, models[-1].score_many(data.sides(data.test)), scores)
    return name, roc_auc_score(data.test[:, 2], scores), *areas, lead, f"{theirs / ours:.1f}×"


def lead_interval(pairs, ours, theirs):
    """The 95% interval of a lead in AUC. Pairs share items, so it is items that are resampled."""
    random, leads = np.random.default_rng(0), []
    for _ in range(300):
        weights = random.poisson(size=pairs[:, :2].max() + 1)[pairs[:, :2]].prod(axis=1)
        own, other = (roc_auc_score(pairs[:, 2], s, sample_weight=weights) for s in (ours, theirs))
        leads.append(own - other)
    return "{:+.3f} to {:+.3f}".format(*np.percentile(leads, [2.5, 97.5]))


def noisy(name):
    """Some of the matches are kept, and then some of all labels are flipped."""
    data, random = pair_set(name), np.random.default_rng(0)
    own = data.items[data.train[:, :2].ravel()]
    scaled = data._replace(items=(data.items - own.mean(0)) / np.maximum(own.std(0), 1e-9))
    yield roc_auc_score(data.test[:, 2], cosines(*scaled.sides(data.test)))
    for kept, flipped in (1, 0.3), (0.03, 0.1), (0.03, 0.3):
        pairs = data.train[(data.train[:, 2] == 0) | (random.random(len(data.train)) < kept)]
        pairs[:, 2] ^= random.random(len(pairs)) < flipped
        yield data.auc(data.teach(Matcher(), pairs))


def drifts():
    """10,000 pairs before the change and 10,000 after it, beside a new model of the latter."""
    data, classes = pair_set("letter"), labelled("letter")[1]
    pairs = fresh_pairs("letter", 100_000, 2)

    def among(rows, late):
        return rows[((classes[rows[:, :2]] >= 13) == late).all(axis=1)]

    units = 10.0 ** np.random.default_rng(0).integers(-2, 3, data.items.shape[1])
    changes = {
        "New classes": (
            among(pairs, False),
            data._replace(test=among(data.test, True)),
            among(pairs, True),
        ),
        "Features change places and units": (
            pairs,
            data._replace(items=data.items[:, ::-1] * units),
            pairs[10_000:],
        ),
    }
    for name, (early, after, late) in changes.items():
        models = data.teach(Matcher(), early[:10_000]), Matcher()
        yield name, *(after.auc(after.teach(model, late[:10_000])) for model in models)


def aged_and_merged(name):
    data, pairs = pair_set(name), fresh_pairs(name, 1_000_000, 0)
    shards = [data.teach(Matcher(), part) for part in np.split(pairs[:40_000], 4)]
    row = name, max(map(data.auc, shards)), data.auc(merge(shards)), data.auc(model := shards[0])
    for start, stop in itertools.pairwise([10_000, 40_000, 1_000_000]):
        row += (data.auc(data.teach(model, pairs[start:stop])),)
    return row


def run():
    header = ["Set", "LightGBM", "Factored", "Kernel", "Matcher", "Lead", "Matcher's speed"]
    table("Held-out AUC, and speed beside LightGBM's fit", header, map(beside_trees, PAIR_SETS))
    header = ["Set", "Scaled cosine", "30% flipped", "3% kept, 10% flipped", "3% kept, 30% flipped"]
    table("The matcher under noise", header, ([name, *noisy(name)] for name in [*LONG, "abt-buy"]))
    table("The matcher after a drift on letter", ["Change", "Old model", "New model"], drifts())
    header = ["Set", "Best of four shards", "Merged", "10,000 pairs", "40,000", "1,000,000"]
    table("Four shards of 10,000 pairs, and one learner", header, map(aged_and_merged, LONG))
