"""How good the clusters and the spread labels are."""

import warnings

import numpy as np
from sklearn import datasets
from sklearn.cluster import SpectralClustering
from sklearn.metrics import accuracy_score, adjusted_rand_score, precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from streamsim import GCosLA, RSGraph
from streamsim._kernels.forest.max_margin import fit_split
from streamsim._learners.base import trainer_of
from streamsim._metrics.splits import sample_pairs
from streamsim._models.matrices.affine_map import unit_rows

from .common import PAIR_SETS, labelled, pair_set, table

scaled = StandardScaler().fit_transform


def spectral(X, count):
    with warnings.catch_warnings(action="ignore"):
        return SpectralClustering(count, affinity="nearest_neighbors", random_state=0).fit_predict(
            X
        )


def with_outliers(seed):
    X, y = datasets.make_moons(950, noise=0.05, random_state=seed)
    outliers = np.random.default_rng(seed).uniform(X.min(axis=0), X.max(axis=0), (50, 2))
    return np.vstack([X, outliers]), np.r_[y, np.full(50, -1)]


def unsupervised():
    seeds, digits = range(40), datasets.load_digits()
    sets = {
        "moons, noise .12": [
            datasets.make_moons(1000, noise=0.12, random_state=seed) for seed in seeds
        ],
        "moons with 5% outliers": list(map(with_outliers, seeds)),
        "circles, noise .08": [
            datasets.make_circles(1000, noise=0.08, factor=0.5, random_state=seed) for seed in seeds
        ],
        **{
            name: [(unit_rows(scaled(X)), y)]
            for name in ("wine", "wdbc")
            for X, y in [labelled(name)]
        },
        "digits": [(unit_rows(digits.data - digits.data.mean(axis=0)), digits.target)],
    }
    for name, draws in sets.items():
        found = []
        for X, y in draws:
            graph, count = RSGraph.build(X), y.max() + 1
            groups = [
                *(graph.clusters(count, method) for method in ("path", "sparse", "density")),
                spectral(X, count),
                graph.clusters(),
            ]
            found.append([adjusted_rand_score(y[y >= 0], g[y >= 0]) for g in groups])
        yield name, *(f"{index:.2f}" for index in np.mean(found, axis=0))


def in_the_window(name):
    data, classes = pair_set(name), labelled(name)[1]
    model, pairs = data.teach(GCosLA(), data.train), data.train[-500:]
    members, nodes = np.unique(pairs[:, :2], return_inverse=True)
    links = {"must_link": nodes[pairs[:, 2] == 1], "cannot_link": nodes[pairs[:, 2] == 0]}
    graph, count, truth = (
        RSGraph.build(model.embed(data.items[members])),
        classes.max() + 1,
        classes[members],
    )
    centre, gain, _ = trainer_of(model).model.scaling()
    given = (
        spectral((data.items[members] - centre) * gain, count),
        graph.clusters(count),
        graph.clusters(count, **links),
    )
    chosen = graph.clusters(), graph.clusters(**links)
    return (
        name,
        count,
        *(f"{adjusted_rand_score(truth, g):.2f}" for g in given),
        *(f"{adjusted_rand_score(truth, g):.2f} ({g.max() + 1})" for g in chosen),
    )


def by_spreading(X, y, train):
    return np.maximum(
        0, RSGraph.build(X).spread_labels(np.where(np.isin(range(len(y)), train), y, -1))
    )


def by_max_margin(X, y, train):
    """One split of all points, guided by training pairs. Each side takes its majority."""
    pairs, points = (
        sample_pairs(train, y, 2000, np.random.default_rng(0)),
        np.column_stack([X, np.ones(len(X))]),
    )
    side = (
        points
        @ fit_split(points, *(np.ascontiguousarray(pairs[pairs[:, 2] == k, :2]) for k in (1, 0)))
        > 0
    )
    return side if (side[train] == y[train]).mean() > 0.5 else ~side


def held_out():
    yield "The paper's claim", "RS", 0.949, 0.934, 0.962, 0.948
    yield "The paper's claim", "max-margin", 0.872, 0.852, 0.908, 0.879
    for name in "pima", "wdbc", "breast-w":
        X, y = labelled(name)
        X, y = scaled(X), (y == np.bincount(y).argmin()).astype(int)  # The disease is the rarer.
        for method, classify in ("RS", by_spreading), ("max-margin", by_max_margin):
            guess = np.empty_like(y)
            for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
                guess[test] = classify(X, y, train)[test]
            yield (
                name,
                method,
                accuracy_score(y, guess),
                *precision_recall_fscore_support(y, guess, average="binary")[:3],
            )


def run():
    table(
        "Adjusted Rand index with no learning",
        [
            "Data",
            "`path`",
            "`sparse`",
            "`density`",
            "scikit-learn spectral",
            "`sparse`, number chosen",
        ],
        unsupervised(),
    )
    header = [
        "Set",
        "Classes",
        "scikit-learn spectral",
        "Learned",
        "Learned, with pairs",
        "Number chosen",
        "Number chosen, with pairs",
    ]
    table("Adjusted Rand index of the last window", header, map(in_the_window, PAIR_SETS[:7]))
    table(
        "Held out, five folds",
        ["Set", "Method", "Accuracy", "Precision", "Recall", "F-measure"],
        held_out(),
    )
