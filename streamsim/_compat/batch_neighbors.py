"""Pairs from labelled rows, and classes from neighbours, for batches of unit vectors."""

from collections.abc import Iterator

import numpy as np

from .._base.types import Floats, Ints

_CELLS = 1 << 22  # Similarities held at once.


def _similarity_blocks(queries: Floats, points: Floats) -> Iterator[tuple[int, Floats]]:
    size = max(1, _CELLS // max(1, len(points)))
    for start in range(0, len(queries), size):
        yield start, queries[start : start + size] @ points.T


def _largest(values: Floats, k: int) -> tuple[Floats, Ints]:
    """The k largest of each row, in no order, and their columns."""
    k = min(k, values.shape[1])
    columns = np.argpartition(values, -k, axis=1)[:, -k:] if k else np.empty((len(values), 0), int)
    return np.take_along_axis(values, columns, axis=1), columns


def mine(points: Floats, codes: Ints, k: int, first: int = 0) -> Ints:
    """Rows of (i, j, same class): each point from `first` on, with its k nearest of each kind."""
    found = [np.empty((0, 3), np.int64)]
    for start, block in _similarity_blocks(points[first:], points):
        rows = first + start + np.arange(len(block))
        block[np.arange(len(block)), rows] = -np.inf
        for same in True, False:
            wanted = (codes[rows, None] == codes) == same
            values, columns = _largest(np.where(wanted, block, -np.inf), k)
            i, rank = np.nonzero(values > -np.inf)
            found.append(np.column_stack([rows[i], columns[i, rank], np.full(len(i), same)]))
    return np.vstack(found)


def vote(
    queries: Floats, points: Floats, codes: Ints, classes: int, k: int, symmetric: bool
) -> Floats:
    """Each class's share of the vote, by the rules of `KNNClassifier`."""

    def weight(similarity: Floats) -> Floats:
        result: Floats = np.maximum(2 - 2 * similarity, 1e-12) ** -0.5
        return result

    shares = np.zeros((len(queries), classes))
    for start, block in _similarity_blocks(queries, points):
        own = shares[start : start + len(block)]
        if symmetric:
            for code in np.unique(codes):
                own[:, code] = weight(_largest(block[:, codes == code], k)[0].mean(axis=1))
        else:
            values, columns = _largest(block, k)
            np.add.at(own, (np.arange(len(block))[:, None], codes[columns]), weight(values))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
