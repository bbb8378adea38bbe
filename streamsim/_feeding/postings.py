"""A search by shared tokens, among items that come and go."""

import math

import numpy as np

from .._base.types import Array, Ints
from .._kernels import postings
from .._kernels.text.tables import TOKEN_SLOTS


class Postings:
    """For each token, the numbers of the items that hold it. Nothing is ever rebuilt.

    An item's tokens are distinct 32-bit numbers. What a search finds depends only on the items that
    are there, and not on how they came.
    """

    def __init__(self, reach: int, rechecked: int) -> None:
        """A query looks up its rarest tokens, until those have led to `reach` items.

        For each item that is wanted, so many of those are `rechecked` with all their tokens.
        """
        self._reach, self._rechecked, self.count = reach, rechecked, 0
        self._lists = postings.Lists(
            np.zeros(1024, np.int32),
            np.array([1] + [0] * 31),  # No run starts at 0, which ends a chain.
            np.zeros((TOKEN_SLOTS, 3), np.int32),
            np.zeros(TOKEN_SLOTS, np.float32),
            np.zeros((0, 3), np.int32),
            np.zeros(0, np.float32),
        )

    def add(self, item: int, tokens: Array) -> None:
        lists = self._lists
        if item >= len(lists.totals):
            _grow(lists.tokens, item)
            _grow(lists.totals, item)
        while not postings.add(lists, item, tokens):
            _grow(lists.pool, len(lists.pool))
        self.count += 1

    def remove(self, item: int) -> None:
        postings.remove(self._lists, item)
        self.count -= 1

    def drop(self, item: int) -> None:
        """Remove one of items that are numbered with no gaps. The last takes its number."""
        self.count -= 1
        if item == self.count:
            postings.remove(self._lists, item)
        else:
            postings.replace(self._lists, item, self.count)

    def nearest(self, tokens: Array, k: int) -> Ints:
        """Up to k items, by their TF-IDF cosine with some tokens, best first."""
        most = math.log1p(self.count) + 1
        return postings.nearest(self._lists, tokens, most, self._reach, self._rechecked * k)[:k]


def _grow(array: Array, length: int) -> None:
    """In place, to somewhat over a length. The system can do that without a copy."""
    if length > 1.5e9:
        raise OverflowError("the index is full: it holds about a billion tokens")
    array.resize((1024 + length * 9 // 8, *array.shape[1:]), refcheck=False)
