"""Quick ways to the items that may be nearest a query. The model then scores those exactly."""

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from .._base.types import Array, Ints
from .._inputs.records import Rows
from .._kernels.sparse_rows import csr, row_products, top_products
from .._models.matching.token_weights import TokenWeights
from .._models.matrices.affine_map import AffineMap, unit_rows
from .._models.matrices.landmarks import auto_scaling
from .._models.model import Embedding

_PRODUCTS_AT_ONCE = 1 << 23
_ROWS_AT_ONCE = 2000
_POSTINGS = 6000  # Items that one query may touch, which keeps its cost apart from their number.
_RECHECKED = 4  # Candidates measured with all their tokens, for each that is wanted.


class Finder(Protocol):
    """A search among fixed items."""

    def nearest(self, queries: Rows, k: int) -> Ints:
        """For each query up to k items' indices, in no order, and then -1s."""


def plain_finder(items: Rows) -> Finder:
    """One that knows no model: by TF-IDF, or by cosine once dense items are standardised."""
    if 2 * np.count_nonzero(items.texts) > len(items):
        return ByTokens(items)
    nothing = np.empty((0, items.values.shape[1]))
    return ByPoints(AffineMap(*auto_scaling(items.values), None, (nothing, nothing)), items)


class ByPoints:
    """Exact search among the items' points. With no embedding, by plain cosine."""

    def __init__(self, embedding: Embedding | None, items: Rows) -> None:
        self._embedding, self._width = embedding, items.values.shape[1]
        spans = (items[i : i + _ROWS_AT_ONCE] for i in range(0, len(items), _ROWS_AT_ONCE))
        self._points = np.vstack([self._embedded(span) for span in spans])

    def _embedded(self, items: Rows) -> Array:
        items = items.widened(self._width)
        if self._embedding is None:
            return unit_rows(np.nan_to_num(items.values)).astype(np.float32)
        return self._embedding.embed(items).astype(np.float32)

    def nearest(self, queries: Rows, k: int) -> Ints:
        found, step = np.full((len(queries), k), -1), max(1, _PRODUCTS_AT_ONCE // len(self._points))
        for start in range(0, len(queries), step):
            products = self._embedded(queries[start : start + step]) @ self._points.T
            for own, row in zip(found[start:], products, strict=False):
                best = _largest(row, k)
                own[: len(best)] = best
        return found


def _largest(values: Array, k: int) -> Ints:
    """The k-th largest of a sample rules out most of the rest at little cost."""
    sample = values[:: max(1, int((len(values) / k) ** 0.5) // 2)]
    least = np.partition(sample, -k)[-k] if len(sample) >= k else -np.inf
    above = np.flatnonzero(values >= least)
    best: Ints = above[np.argsort(-values[above], kind="stable")[:k]]
    return best


class ByTokens:
    """TF-IDF among the items themselves, searched by each query's rarest tokens."""

    def __init__(self, items: Rows) -> None:
        self._tokens = TokenWeights(lone_words=False)
        rows = self._tokens.vectors(items.texts, learned=False)
        counts = np.bincount(rows.indices, minlength=1)
        self._slots = np.append(
            np.flatnonzero(counts), rows.shape[1]
        )  # The last stands for others.
        self._counts = np.append(counts[counts > 0], 0)
        self._rarity = (np.log((len(items) + 1) / (self._counts + 1)) + 1).astype(np.float32)
        self._rows = self._weighted(rows)
        self._postings = csr(self._rows.T.tocsr())

    def _weighted(self, rows: Any) -> Any:
        columns = np.searchsorted(self._slots, rows.indices).astype(np.int32)
        columns[self._slots[columns] != rows.indices] = len(self._slots) - 1
        shape = rows.shape[0], len(self._slots)
        own = sparse.csr_matrix((self._rarity[columns], columns, rows.indptr), shape)
        own.sum_duplicates()
        own.data /= np.repeat(np.sqrt(own.multiply(own).sum(axis=1).A1), np.diff(own.indptr))
        return own

    def nearest(self, queries: Rows, k: int) -> Ints:
        whole = self._weighted(self._tokens.vectors(queries.texts, learned=False))
        rough = top_products(
            csr(self._rarest(whole)), self._postings, self._rows.shape[0], _RECHECKED * k
        )
        found = np.full((len(queries), k), -1)
        query = np.zeros(len(self._slots), np.float32)
        for i, own in enumerate(found):
            tokens = slice(*whole.indptr[i : i + 2])
            items = rough[i, rough[i] >= 0].astype(np.int32)
            query[whole.indices[tokens]] = whole.data[tokens]
            cosines = row_products(
                self._rows.indptr, self._rows.indices, self._rows.data, items, query
            )
            query[whole.indices[tokens]] = 0
            own[: len(items)] = items[np.lexsort((items, -cosines))[:k]]
        return found

    def _rarest(self, queries: Any) -> Any:
        owners = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
        order = np.lexsort((self._counts[queries.indices], owners))
        costs = self._counts[queries.indices[order]]
        before = np.append(0, np.cumsum(costs))
        kept = order[before[:-1] - before[queries.indptr[owners]] < _POSTINGS]
        return sparse.csr_matrix(
            (queries.data[kept], (owners[kept], queries.indices[kept])), queries.shape
        )
