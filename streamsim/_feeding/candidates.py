"""Quick ways to the items that may be nearest a query. The model then scores those exactly."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from .._base.cores import slices
from .._base.growing import Growing
from .._base.types import Array, Ints
from .._inputs.records import Rows
from .._inputs.tokens import tokens_in
from .._models.matrices.affine_map import AffineMap, unit_rows
from .._models.matrices.landmarks import auto_scaling
from .._models.model import Embedding
from .postings import Postings

_PRODUCTS_AT_ONCE = 1 << 23
_ROWS_AT_ONCE = 2000
_REACH = 6000  # Items that one query may touch, which keeps its cost apart from their number.
_RECHECKED = 4  # Candidates measured with all their tokens, for each that is wanted.


class Finder(Protocol):
    """A search among items that are numbered from 0, with no gaps."""

    def extend(self, items: Rows) -> None: ...

    def drop(self, place: int) -> None:
        """Take an item out. The last one takes its place."""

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
        self._points = Growing.of(self._embedded(items[:_ROWS_AT_ONCE]))
        self.extend(items[_ROWS_AT_ONCE:])

    def extend(self, items: Rows) -> None:
        for span in slices(len(items), _ROWS_AT_ONCE):
            self._points.extend(self._embedded(items[span]))

    def drop(self, place: int) -> None:
        self._points.drop(place)

    def _embedded(self, items: Rows) -> Array:
        items = items.widened(self._width)
        if self._embedding is None:
            return unit_rows(np.nan_to_num(items.values)).astype(np.float32)
        return self._embedding.embed(items).astype(np.float32)

    def nearest(self, queries: Rows, k: int) -> Ints:
        points = self._points.values
        found, step = np.full((len(queries), k), -1), max(1, _PRODUCTS_AT_ONCE // len(points))
        for start in range(0, len(queries), step):
            products = self._embedded(queries[start : start + step]) @ points.T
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
        self._postings = Postings(_REACH, _RECHECKED)
        self.extend(items)

    def extend(self, items: Rows) -> None:
        for tokens in _tokens(items):
            self._postings.add(self._postings.count, tokens)

    def drop(self, place: int) -> None:
        self._postings.drop(place)

    def nearest(self, queries: Rows, k: int) -> Ints:
        found = np.full((len(queries), k), -1)
        for own, tokens in zip(found, _tokens(queries), strict=True):
            best = self._postings.nearest(tokens, k)
            own[: len(best)] = best
        return found


def _tokens(items: Rows) -> Iterator[Array]:
    for span in slices(len(items), _ROWS_AT_ONCE):
        yield from tokens_in([" ".join((own or {}).values()) for own in items.texts[span]]).rows()
