"""Arrays of pairs of rows, n × 2, with the lower row first."""

import numpy as np

from .._base.types import Array, Floats, Ints

NO_PAIRS = np.empty((0, 2), np.int64)


def keys_of(pairs: Ints) -> Ints:
    return pairs[:, 0] << 32 | pairs[:, 1]


def distinct_pairs(*parts: Ints, without: Ints = NO_PAIRS) -> Ints:
    """In order, each once whichever way round it came, and none of a row with itself."""
    a, b = np.vstack([NO_PAIRS, *parts]).T
    keys = np.sort((np.minimum(a, b) << 32 | np.maximum(a, b))[a != b])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    keys = keys[~_among(keys, keys_of(without))]
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def _among(keys: Ints, others: Ints) -> Array:
    known = np.sort(np.append(others, np.iinfo(np.int64).max))
    found: Array = known[np.searchsorted(known, keys)] == keys
    return found


def are_among(pairs: Ints, others: Ints) -> Array:
    return _among(keys_of(pairs), keys_of(others))


def ranks(rows: Ints, scores: Array) -> Ints:
    """Each pair's place among those with the same row, from 0 for the highest score."""
    order, places = np.lexsort((-scores, rows)), np.empty(len(rows), np.int64)
    places[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return places


def blocks_of(groups: Ints, scores: Array) -> tuple[Ints, Ints, Floats]:
    """A block is the pairs between the same two `groups`.

    Return each block's first pair, each pair's block, and each block's mean score.
    """
    _, firsts, block = np.unique(keys_of(groups), return_index=True, return_inverse=True)
    return firsts, block, np.bincount(block, scores) / np.bincount(block)
