"""Products of the rows of a sparse matrix."""

from typing import Any

import numpy as np

from .._base.types import Array, Ints
from .jit import ZERO, threaded_kernel
from .top_k import offer

Csr = tuple[Array, Array, Array]  # Where each row starts, and the entries' columns and values.
_TINY = np.float32(1e-30)  # So no total that has been added to is 0.


def csr(matrix: Any) -> Csr:
    """A SciPy matrix's arrays, always of the same types."""
    starts, columns = matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32)
    return starts, columns, np.asarray(matrix.data, np.float32)


@threaded_kernel
def pair_products(starts: Array, columns: Array, values: Array, pairs: Ints) -> Array:
    """The dot product of each pair of rows. The columns of each row are in order."""
    products = np.zeros(len(pairs), np.float32)
    for n in range(len(pairs)):
        i, j, total = starts[pairs[n, 0]], starts[pairs[n, 1]], 0.0
        i_end, j_end = starts[pairs[n, 0] + 1], starts[pairs[n, 1] + 1]
        while i < i_end and j < j_end:
            ours, theirs = columns[i], columns[j]
            total += values[i] * values[j] * (ours == theirs)
            i, j = i + (ours <= theirs), j + (theirs <= ours)
        products[n] = total
    return products


@threaded_kernel
def top_products(queries: Csr, postings: Csr, count: int, k: int) -> Ints:
    """For each query, which k of `count` rows have the highest products with it, then -1s.

    `postings` is the transpose of those rows. Every value is above 0.
    """
    (starts, tokens, weights), (firsts, holders, values) = queries, postings
    best = np.full((len(starts) - 1, k), -1)
    totals, touched = np.zeros(count, np.float32), np.zeros(count + 1, np.int32)
    for i in range(len(best)):
        found, negated = 0, np.zeros(k)
        for entry in range(starts[i], starts[i + 1]):
            for at in range(firsts[tokens[entry]], firsts[tokens[entry] + 1]):
                row = touched[found] = holders[at]
                found += totals[row] == 0
                totals[row] += weights[entry] * values[at] + _TINY
        for row in touched[:found]:
            if -totals[row] <= negated[-1]:
                offer(negated, best[i], np.float64(-totals[row]), row + ZERO)
            totals[row] = 0
    return best


@threaded_kernel
def highest(pairs: Ints, scores: Array, best: Array) -> Array:
    """Put each pair's score among the `best` of both its rows, which are kept highest first."""
    for n in range(len(pairs)):
        for row in pairs[n]:
            slot = best.shape[1] - 1
            if scores[n] > best[row, slot]:
                while slot and scores[n] > best[row, slot - 1]:
                    best[row, slot], slot = best[row, slot - 1], slot - 1
                best[row, slot] = scores[n]
    return best
