"""The hierarchy forest beside Euclidean distance and Random Forest Distance."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from streamsim import GCosLA, HierarchyForest, RSWindow
from streamsim._metrics.splits import sample_pairs

from .common import labelled, pair_set, seconds, table


def links(classes, count, seed=0):
    pairs = sample_pairs(np.arange(len(classes)), classes, 3 * count, np.random.default_rng(seed))
    return pairs[pairs[:, 2] == 1, :2][:count], pairs[pairs[:, 2] == 0, :2][:count]


def random_forest_distance(train, must, cannot, test):
    """Xiong et al. (2012): a regression forest on [|a − b|, (a + b)/2]."""

    def features(a, b):
        return np.hstack([np.abs(a - b), (a + b) / 2])

    pairs, apart = np.vstack([must, cannot]), np.r_[np.zeros(len(must)), np.ones(len(cannot))]
    forest = RandomForestRegressor(max_features="sqrt", n_jobs=-1, random_state=0).fit(
        features(*train[pairs.T]), apart
    )
    return forest.predict(
        features(np.repeat(test, len(train), 0), np.tile(train, (len(test), 1)))
    ).reshape(len(test), -1)


def accuracy(name):
    (X, y), found = labelled(name), []
    for seed in range(3):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            Z, pairs = StandardScaler().fit(X[train]).transform(X), links(y[train], 1000, seed)
            matrices = (
                pairwise_distances(Z[test], Z[train]),
                HierarchyForest(seed=seed).fit(Z[train], *pairs).distance(Z[test], Z[train]),
                random_forest_distance(Z[train], *pairs, Z[test]),
            )
            votes = (y[train][np.argsort(D, axis=1, kind="stable")[:, :5]] for D in matrices)
            found.append(
                [np.mean([np.bincount(row).argmax() for row in v] == y[test]) for v in votes]
            )
    return name, *(f"{100 * share:.1f}" for share in np.mean(found, axis=0))


def in_snapshots(name):
    data, classes, cells = pair_set(name), labelled(name)[1], []
    learner = data.teach(GCosLA(), data.train[:-500])
    for metric in "cosine", "forest":
        window = RSWindow(
            learner.clone(include_attributes=True),
            n_clusters=classes.max() + 1,
            graph_metric=metric,
        )
        for i, j, y in data.train[-500:]:
            window.learn_one(
                {"left": data.items[i], "right": data.items[j], "left_id": i, "right_id": j}, y
            )
        elapsed = seconds(window.take_snapshot, 2)
        truth = classes[window.snapshot.ids.astype(int)]
        cells.append(
            f"{adjusted_rand_score(truth, window.snapshot.clusters):.2f} in {elapsed:.2f} s"
        )
    return name, *cells


def speed():
    X, y = make_classification(10_000, 32, n_informative=10, n_classes=4, random_state=0)
    forest, pairs, found = HierarchyForest(seed=0), links(y, 5000), {}
    ours, theirs = (
        seconds(lambda: forest.fit(X, *pairs)),
        seconds(lambda: RandomForestClassifier(100).fit(X, y)),
    )
    print(
        f"\nFitting 10,000 × 32 takes {ours:.1f} s, "
        f"{ours / theirs:.1f}× the time of `RandomForestClassifier(100)`."
    )
    forest.kneighbors(X[:1])
    exact = seconds(lambda: found.update(fifth=np.partition(forest.distance(X), 5, axis=1)[:, [5]]))
    approximate = seconds(lambda: found.update(distances=forest.kneighbors()[0]))
    recall = (found["distances"] <= found["fifth"] + 1e-12).mean()
    print(
        f"Five approximate neighbours each take {approximate:.1f} s: recall {recall:.2f}, "
        f"{exact / approximate:.1f}× as fast as exact ones."
    )


def run():
    header = ["Set", "Euclidean", "Hierarchy forest", "Random Forest Distance"]
    table(
        "5-NN accuracy, 3 × 5 folds, 1,000 pairs of each kind",
        header,
        map(accuracy, ["wine", "ionosphere", "balance", "pima", "wdbc"]),
    )
    table(
        "Adjusted Rand index of a snapshot",
        ["Set", "Learned cosine", "Forest"],
        map(in_snapshots, ["balance", "letter", "segment", "optdigits"]),
    )
    speed()
