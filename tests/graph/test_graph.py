"""The RS graph, held to the dense reference."""

import numpy as np
import pytest
from helpers import make_blobs
from hypothesis import given
from hypothesis import strategies as st
from reference import rs as reference
from scipy import linalg
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from streamsim import RSGraph

METHODS = pytest.mark.parametrize("method", ["sparse", "path", "density"])


@st.composite
def point_sets(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([2, 5, 30, 80])), draw(st.sampled_from([1, 3, 20]))
    return draw(
        st.sampled_from(
            [
                random.normal(size=shape),
                random.integers(0, 3, shape).astype(float),  # Ties and duplicates.
                1e6 * random.integers(0, 2, (shape[0], 1)) + 1e-3 * random.normal(size=shape),
                1e100 * random.normal(size=shape),
            ]
        )
    )


@given(X=point_sets(), k=st.integers(1, 12))
def test_the_graph_matches_the_reference(X, k):
    graph, neighbors = RSGraph.build(X, k), reference.neighbours(X, min(k, len(X) - 1))
    S = reference.symmetrise(reference.weights(X, neighbors))
    assert graph.neighbors.tolist() == neighbors.tolist()
    np.testing.assert_allclose(graph.similarity.toarray(), S, atol=1e-8)
    assert graph.weights.min() >= 0
    P, nodes = reference.path_similarity(S), range(len(X))
    np.testing.assert_allclose(
        [[graph.path_similarity(i, j) for j in nodes] for i in nodes], P, atol=1e-8
    )
    np.testing.assert_allclose(
        graph._paths.multiply(X[:, 0] / (1 + abs(X).max())),
        P @ X[:, 0] / (1 + abs(X).max()),
        atol=1e-8,
    )
    forest = reference.maximum_spanning_forest(graph.similarity.toarray())
    assert sorted(zip(*np.triu(graph.spanning_forest.toarray()).nonzero(), strict=True)) == sorted(
        e[:2] for e in forest
    )


def test_neighbours_are_exact_across_tiles():
    X = np.random.default_rng(0).integers(0, 4, (1300, 5)) + 1e4
    assert (RSGraph.build(X).neighbors == reference.neighbours(X.astype(float), 10)).all()


@METHODS
@pytest.mark.parametrize("n", [120, 400])
@pytest.mark.parametrize("linked", [False, True])
def test_clusters_match_the_reference(method, n, linked):
    X, classes = make_blobs(n, 4, spread=1.1)
    pairs = np.random.default_rng(0).integers(0, n, (40 * linked, 2))
    same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    graph = RSGraph.build(X)
    must = pairs[same & (pairs[:, 0] != pairs[:, 1])]
    cannot = np.column_stack([np.arange(n), graph.neighbors[:, 0]])[: 20 * linked]
    S = graph.similarity.toarray()
    S = reference.density_weighted(S, X, graph.neighbors) if method == "density" else S
    S = reference.with_pairs(S, must, cannot)
    expected = reference.spectral_clusters(
        S if method == "sparse" else reference.path_similarity(S), 4
    )
    assert (
        adjusted_rand_score(graph.clusters(4, method, must_link=must, cannot_link=cannot), expected)
        == 1
    )


def test_density_finds_noisy_shapes():
    X, classes = make_moons(600, noise=0.08, random_state=0)
    assert adjusted_rand_score(RSGraph.build(X).clusters(2, "density"), classes) > 0.95


@given(X=point_sets(), seed=st.integers(0, 100))
def test_spread_labels_match_the_reference(X, seed):
    X = X + np.random.default_rng(seed).normal(size=X.shape) * 1e-4
    labels = np.random.default_rng(seed).choice([-1, -1, -1, 0, 1, 2], len(X))
    labels[0] = 1
    graph = RSGraph.build(X, 3)
    expected, scores = reference.propagate(graph.similarity.toarray(), labels)
    ordered = np.sort(scores, axis=1)
    clear = (ordered[:, -1] - ordered[:, -2] > 1e-9) | (expected < 0)
    assert graph.spread_labels(labels)[clear].tolist() == expected[clear].tolist()


def test_labels_reach_the_far_end_of_a_long_chain():
    labels = np.r_[0, np.full(5998, -1), 1]
    spread = RSGraph.build(np.arange(6000.0)[:, None], 2).spread_labels(labels)
    assert (spread[:2990] == 0).all()
    assert (spread[3010:] == 1).all()


@pytest.mark.parametrize("n", [60, 300])
def test_coordinates_are_the_bottom_eigenvectors(n):
    graph = RSGraph.build(np.random.default_rng(0).random((n, 3)))
    residual = np.eye(n) - graph.weights.toarray()
    expected = np.linalg.eigh(residual.T @ residual)[1][:, 1:3]
    assert linalg.subspace_angles(graph.coordinates(), expected).max() < 1e-4


@pytest.mark.parametrize("centres", [2, 5, 16])
def test_the_number_of_clusters_is_chosen(centres):
    X, classes = make_blobs(40 * centres, centres, p=centres, spread=0.5)
    assert adjusted_rand_score(RSGraph.build(X).clusters(), classes) > 0.98


def test_more_pieces_than_clusters_stay_whole_and_join_their_nearest():
    X = np.repeat([0, 10, 1000, 1010], 5)[:, None] + np.random.default_rng(0).random((20, 1))
    assert adjusted_rand_score(RSGraph.build(X, 3).clusters(2), np.repeat([0, 1], 10)) == 1


@METHODS
@pytest.mark.parametrize(
    "X", [np.empty((0, 2)), np.ones((1, 2)), np.eye(2), np.eye(3), np.ones((300, 2))], ids=len
)
@pytest.mark.parametrize("count", [None, 1, 5])
def test_degenerate_graphs(X, method, count):
    graph = RSGraph.build(X)
    clusters = graph.clusters(count, method, cannot_link=[[0, 1]] if len(X) > 1 else None)
    assert clusters.shape == (len(X),)
    assert len(set(clusters)) <= (count or len(X))
    assert np.isfinite(graph.coordinates()).all()


def test_bad_arguments_are_named():
    graph = RSGraph.build(np.eye(4))
    for call, cause in [
        (lambda: RSGraph.build([[1, np.nan]]), "row 0: feature 1 is NaN"),
        (lambda: RSGraph.build([1, 2]), "2-D"),
        (lambda: graph.clusters(2, "best"), "method"),
        (lambda: graph.clusters(2, must_link=[[0, 4]]), "index 4, out of range"),
        (lambda: graph.spread_labels([1]), "4 whole numbers"),
        (lambda: graph.path_similarity(0, 4), "out of range"),
    ]:
        with pytest.raises((ValueError, IndexError), match=cause):
            call()
