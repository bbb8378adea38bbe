"""Pairs from labelled rows, and classes from neighbours, for batches of unit vectors."""

import numpy as np

from .._base.types import Array, Floats, Ints
from .._kernels.top_k import scan_groups

_QUERIES, _POINTS = 64, 768  # The sides of a tile of products, which stays in cache.


def _nearest(
    queries: Floats, points: Floats, groups: Ints, own: Ints | None, count: int, k: int
) -> tuple[Floats, Ints]:
    """queries × count × k similarities and indices: the best in each group, and then -inf.

    With each query's `own` group, the two groups are that one and all the others.
    """
    distances = np.full((len(queries), count, k), np.inf)
    indices = np.zeros(distances.shape, np.int64)
    own = np.full(len(queries), -1) if own is None else own
    for row in range(0, len(queries), _QUERIES):
        rows = slice(row, row + _QUERIES)
        for column in range(0, len(points), _POINTS):
            products = queries[rows] @ points[column : column + _POINTS].T
            scan_groups(products, column, groups, own[rows], distances[rows], indices[rows])
    return -distances, indices


def mine(points: Floats, codes: Ints, k: int, first: int = 0) -> Ints:
    """Rows of (i, j, same class): each point from `first` on, with its k nearest of each kind."""
    similarities, others = _nearest(points[first:], points, codes, codes[first:], 2, k + 1)
    wanted: Array = (similarities > -np.inf) & (
        others != np.arange(first, len(points))[:, None, None]
    )
    i, group, rank = np.nonzero(wanted & (wanted.cumsum(axis=2) <= k))
    return np.column_stack([first + i, others[i, group, rank], group == 0])


def vote(
    queries: Floats, points: Floats, codes: Ints, classes: int, k: int, symmetric: bool
) -> Floats:
    """Each class's share of the vote, by the rules of `KNNClassifier`."""

    def weight(similarity: Floats) -> Floats:
        result: Floats = np.maximum(2 - 2 * similarity, 1e-12) ** -0.5
        return result

    if symmetric:
        found = np.ma.masked_invalid(_nearest(queries, points, codes, None, classes, k)[0])
        shares = weight(found.mean(axis=2).filled(-np.inf))
    else:
        best, voters = _nearest(queries, points, np.zeros_like(codes), None, 1, k)
        shares = np.zeros((len(queries), classes))
        np.add.at(
            shares, (np.arange(len(queries))[:, None], codes[voters[:, 0]]), weight(best[:, 0])
        )
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
