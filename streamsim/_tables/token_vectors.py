"""TF-IDF among a table's own values, to compare them by."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.growing import Growing
from .._base.types import Array, Ints
from .._kernels.sparse_rows import pair_products
from .._kernels.text.tables import TOKEN_SLOTS
from .._models.matching.token_weights import TokenWeights


@dataclass
class Lookup:
    """A figure for each of some sorted keys, and a last one for any other key."""

    keys: Array
    figures: Array

    def of(self, keys: Array) -> Array:
        if not len(self.keys):
            return self.figures.repeat(len(keys))
        places = self.keys[:-1].searchsorted(keys)
        found: Array = self.figures[np.where(self.keys[places] == keys, places, -1)]
        return found


class Tokens(NamedTuple):
    """Rows of tokens. Each token is a number, and a row has each of its own once, in order."""

    starts: Ints
    slots: Array

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def rarity(self, copies: Array | None = None) -> Lookup:
        """The weight of each token, by how few rows have it. A row may stand for many `copies`."""
        counts = np.bincount(self.slots, None if copies is None else copies.repeat(self.sizes))
        used, total = np.flatnonzero(counts), len(self.sizes) if copies is None else copies.sum()
        weights = np.log((total + 1) / (np.append(counts[used], 0) + 1)) + 1
        return Lookup(used.astype(np.int32), weights.astype(np.float32))


@functools.cache
def _untaught() -> TokenWeights:
    return TokenWeights(lone_words=False)


def tokens_in(texts: Sequence[str]) -> Tokens:
    """A row for each text, with its words and their parts."""
    items = np.array([{"": text} if text else None for text in texts], object)
    rows = _untaught().vectors(items, learned=False)
    rows.sort_indices()
    return Tokens(rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False))


def united(count: int, parts: Sequence[tuple[Tokens, Ints]]) -> Tokens:
    """So many rows, each with the tokens that it has in any part. A part says which are whose."""
    keys = [np.empty(0, np.int64)]
    for tokens, rows in parts:
        sizes = tokens.sizes[rows]
        entries = np.arange(sizes.sum()) + (tokens.starts[rows + 1] - sizes.cumsum()).repeat(sizes)
        keys.append(np.arange(count).repeat(sizes) * TOKEN_SLOTS + tokens.slots[entries])
    each = np.sort(np.concatenate(keys))
    each = each[np.diff(each, prepend=-1) > 0]
    starts = each.searchsorted(np.arange(count + 1) * TOKEN_SLOTS)
    return Tokens(starts, (each % TOKEN_SLOTS).astype(np.int32))


class TokenVectors:
    """Rows of tokens, weighed by a fixed rarity."""

    def __init__(self, rarity: Lookup) -> None:
        self._rarity = rarity
        self._starts, self._slots, self._weights = map(Growing, (np.int64, np.int32, np.float32))
        self._starts.extend(np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def add(self, tokens: Tokens, lengths: Array | float = 1.0) -> None:
        weights, sizes = self._rarity.of(tokens.slots), tokens.sizes
        squares = np.bincount(np.arange(len(sizes)).repeat(sizes), weights**2, len(sizes))
        self._starts.extend(tokens.starts[1:] + len(self._slots))
        self._slots.extend(tokens.slots)
        self._weights.extend(weights * (lengths / np.sqrt(squares + 1e-30)).repeat(sizes))

    def products(self, pairs: Ints) -> Array:
        """The dot product of each pair of rows."""
        parts = self._starts.values, self._slots.values, self._weights.values
        return pair_products(*parts, np.ascontiguousarray(pairs, np.int64))

    def matrix(self) -> Any:
        """A sparse matrix, with a column for each token that some row has."""
        slots = self._slots.values
        columns = np.cumsum(np.bincount(slots, minlength=1) > 0, dtype=np.int32)
        entries = self._weights.values, columns[slots] - 1, self._starts.values
        return sparse.csr_matrix(entries, (len(self), max(1, columns[-1])))
