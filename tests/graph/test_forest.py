import numpy as np
import pytest
from helpers import make_blobs
from sklearn.datasets import make_circles

from streamsim import HierarchyForest
from streamsim._graph import forest as _forest
from streamsim._kernels.forest.grow import CHILD, START, STOP
from streamsim._metrics.splits import sample_pairs


def links(classes, count=600):
    pairs = sample_pairs(np.arange(len(classes)), classes, count, np.random.default_rng(0))
    return pairs[pairs[:, 2] == 1, :2], pairs[pairs[:, 2] == 0, :2]


def by_definition(forest, a, b):
    roots, nodes, features, planes = forest._trees
    total = 0.0
    for root in roots:
        node = root
        while nodes[node, CHILD]:
            fa, fb = (
                planes[node] @ np.append(x[features[node]], 1) for x in forest._points([a, b])
            )
            if (fa > 0) != (fb > 0):
                share = (nodes[node, STOP] - nodes[node, START]) / len(forest._X)
                total += share * abs(1 / (1 + np.exp(-fa / 2)) - 1 / (1 + np.exp(-fb / 2)))
                break
            node = root + nodes[node, CHILD] + (fa > 0)
    return total / len(roots)


def test_distances_follow_the_definition():
    X, classes = make_blobs(200, p=6, spread=1.5)
    forest, queries = (
        HierarchyForest(10, seed=0).fit(X, *links(classes)),
        make_blobs(6, p=6, seed=1)[0],
    )
    expected = [[by_definition(forest, a, b) for b in X[:30]] for a in queries]
    np.testing.assert_allclose(forest.distance(queries, X[:30]), expected, atol=1e-6)
    D = forest.distance(X)
    assert (D == D.T).all()
    assert not D.diagonal().any()


def test_pairs_teach_it_a_shape_that_no_matrix_has():
    X, classes = make_circles(400, noise=0.08, factor=0.5, random_state=0)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(400, 4))])

    def accuracy(*pairs):
        nearest = HierarchyForest(seed=0).fit(X[:300], *pairs).kneighbors(X[300:])[1]
        return ((classes[nearest].mean(axis=1) > 0.5) == classes[300:]).mean()

    assert accuracy(*links(classes[:300], 2000)) > max(0.9, accuracy() + 0.03)


def test_approximate_neighbours_have_true_distances_and_high_recall():
    X, classes = make_blobs(1000, p=10, spread=1.5)
    forest = HierarchyForest(50, seed=0).fit(X, *links(classes))
    distances, indices = forest.kneighbors()
    D = forest.distance(X) + np.eye(1000)
    np.testing.assert_allclose(np.take_along_axis(D, indices, axis=1), distances, atol=1e-12)
    assert (distances <= np.sort(D, axis=1)[:, [4]] + 1e-12).mean() > 0.9
    assert (np.diff(distances) >= 0).all()


def test_a_seed_gives_one_forest_on_any_number_of_cores(stand_in):
    X, classes = make_blobs(200, spread=1.5)
    first, other = (
        HierarchyForest(8, seed=seed).fit(X, *links(classes)).distance(X) for seed in (1, 2)
    )
    stand_in(_forest, "on_all_cores", lambda work, tasks: list(map(work, tasks)))
    assert (HierarchyForest(8, seed=1).fit(X, *links(classes)).distance(X) == first).all()
    assert (first != other).any()


BLOBS = make_blobs(60)[0]


@pytest.mark.parametrize(
    ("X", "must", "cannot"),
    [
        (BLOBS, None, []),
        (BLOBS, [[0, 1], [2, 2]], [[0, 1], [3, 3]]),
        (np.hstack([BLOBS, np.ones((60, 20))]), [[0, 3]], [[0, 1]]),
        (np.repeat(BLOBS[:3], 20, axis=0), [[0, 30]], [[0, 1]]),
    ],
    ids=["no pairs", "contradictions", "constant features", "duplicates"],
)
def test_awkward_input_gives_a_usable_forest(X, must, cannot):
    distances, indices = HierarchyForest(20, seed=0).fit(X, must, cannot).kneighbors(n_neighbors=3)
    assert np.isfinite(distances).all()
    assert np.linalg.norm(X[indices] - X[:, None], axis=2).max() < 3


def test_identical_points_are_at_no_distance():
    assert not HierarchyForest(3).fit(np.ones((20, 2))).kneighbors()[0].any()


def test_bad_arguments_are_named():
    for call, cause in [
        (lambda: HierarchyForest().fit(BLOBS, [[0, 60]]), "index 60, out of range for 60"),
        (lambda: HierarchyForest().fit(BLOBS, None, [[-1, 2]]), "cannot_link has index -1"),
        (lambda: HierarchyForest().fit(BLOBS, [[0.5, 1]]), "whole indices"),
        (lambda: HierarchyForest().distance(BLOBS), "not fitted"),
        (lambda: HierarchyForest(1).fit(BLOBS).distance([[1]]), "wrong length"),
        (lambda: HierarchyForest(1).fit(BLOBS).kneighbors(n_neighbors=60), "from 1 to 59"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
