"""TF-IDF among a table's own values, to compare them by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._base.growing import Growing
from ..._base.types import Array, Ints
from ..._inputs.tokens import Tokens
from ..._kernels.sparse_rows import pair_products
from ..._kernels.text.tables import TOKEN_SLOTS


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


def rarity_among(tokens: Tokens, copies: Array | None = None) -> Lookup:
    """The weight of each token, by how few rows have it. A row may stand for many `copies`."""
    counts = np.bincount(tokens.slots, None if copies is None else copies.repeat(tokens.sizes))
    used, total = np.flatnonzero(counts > 0), len(tokens.sizes) if copies is None else copies.sum()
    weights = np.log((total + 1) / (np.append(counts[used], 0) + 1)) + 1
    return Lookup(used.astype(np.int32), weights.astype(np.float32))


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
        """A sparse matrix, with one column for unknown tokens and then one for each other."""
        known, columns = self._rarity.keys, np.zeros(TOKEN_SLOTS, np.int32)
        columns[known] = 1 + np.arange(len(known))
        entries = self._weights.values, columns[self._slots.values], self._starts.values
        return sparse.csr_matrix(entries, (len(self), 1 + len(known)))
