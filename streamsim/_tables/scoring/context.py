"""What the other candidates of its two records, and of the whole table, say about a pair."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from ..._base.types import Array, Ints
from ..._kernels.sparse_rows import csr, highest, pair_products
from ..candidates.sparse_search import at_unit_length
from .outline import Outline
from .profile import squashed
from .rivalry import Rivals

_KEPT = 8  # Of each record's scores.
_BINS, _LOWEST, _HIGHEST = 80, -4.0, 4.0  # Every score is brought into this range.
_BANDS = [-3, -1.5, 0, 1.5, 3]  # Of log-odds.
_STEPS, _DIRECTIONS = 8, 32  # Of a diffusion.


def _both_ways(a: Array, b: Array) -> list[Array]:
    return [*np.minimum(a, b), *np.maximum(a, b)]


class Standings:
    """Where a score stands among those of its two records, and among all records' best."""

    def __init__(self, pairs: Ints, scores: Array, count: int, counted: Ints) -> None:
        """Of `count` records, only the `counted` ones show what is usual."""
        self._best = highest(pairs, scores, np.full((count, _KEPT), _LOWEST, np.float32))
        records = np.bincount(_bins(self._best[counted, 0]), minlength=_BINS) / len(counted)
        density = np.log(np.pad(gaussian_filter1d(records, 1.5, mode="constant"), 8) + 1e-3)
        above = np.bincount(_bins(scores), minlength=_BINS)[::-1].cumsum()[::-1] / len(counted)
        slopes = [density[8 + step :][:_BINS] - density[8:-8] for step in (-8, -4, 4)]
        columns = records.cumsum(), np.log(above + 1e-3), density[8:-8], *slopes
        self._by_bin = np.array(columns, np.float32)

    def features(self, pairs: Ints, scores: Array) -> list[Array]:
        sides = []
        for rows in pairs.T:
            best = self._best[rows].T.copy()
            ahead = (best > scores + 1e-3).sum(axis=0)
            behind = np.where(best < scores - 1e-3, best, _LOWEST).max(axis=0)
            others = np.array([np.where(ahead, best[0], best[1]), behind, best[2], best[-1]])
            sides.append(np.vstack([scores - others, np.log1p(ahead, dtype="f")]))
        return [*_both_ways(*sides), *self._by_bin[:, _bins(scores)]]


def _bins(scores: Array) -> Ints:
    return ((scores - _LOWEST) * (_BINS / (_HIGHEST - _LOWEST))).astype(int).clip(0, _BINS - 1)


class Beliefs:
    """The graph of the pairs that may match, each weighed by its probability."""

    def __init__(self, pairs: Ints, log_odds: Array, count: int, counted: Ints) -> None:
        likely = np.flatnonzero(log_odds > -4)
        pairs, log_odds = pairs[likely], log_odds[likely]
        graph = sparse.csr_matrix((expit(log_odds), tuple(pairs.T)), (count, count), np.float32)
        (graph := graph + graph.T).sort_indices()
        self._rows, self._degrees = csr(graph), graph @ np.ones(count, np.float32)
        self._points = _diffused(graph)
        # Being the same thing is transitive. Being alike, as albums of one artist are, is not.
        some = slice(0, None, 1 + len(pairs) // 20_000)
        closed, *others = self._triangles(pairs[some], log_odds[some])
        bands = np.digitize(log_odds[some], _BANDS)
        shut, possible = (np.bincount(bands, own, 6) for own in (closed, sum(others) / 2))
        self._transitivity = (shut + 0.5) / (possible + 1)
        own = self._degrees[counted]
        self._of_table = (
            own.clip(0, 1).mean(),
            np.log(own.mean() + 0.01),
            self._transitivity[3:].mean(),
        )

    def _triangles(self, pairs: Ints, log_odds: Array) -> list[Array]:
        """How many matches two records share, and how many others each has, the fewer first."""
        a, b = (self._degrees[pairs.T] - expit(log_odds)).clip(0)
        return [pair_products(*self._rows, pairs), np.minimum(a, b), np.maximum(a, b)]

    def features(self, pairs: Ints, log_odds: Array) -> list[Any]:
        closed, fewer, more = counts = self._triangles(pairs, log_odds)
        return [
            *np.log1p(counts),
            (closed / (fewer + 0.5)).clip(0, 1),
            (closed / (more + 0.5)).clip(0, 1),
            np.einsum("ij,ij->i", *(self._points[rows] for rows in pairs.T)),
            self._transitivity[np.digitize(log_odds, _BANDS)],
            *self._of_table,
        ]


def _diffused(graph: Any) -> Array:
    """A unit vector for each record. Those of records that many paths join point the same way."""
    steps = at_unit_length(graph.power(2) + sparse.identity(graph.shape[0], np.float32, "csr"))
    points = np.random.default_rng(0).standard_normal((graph.shape[0], _DIRECTIONS), np.float32)
    for _ in range(_STEPS):
        points = steps @ points
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


class Context:
    """A table's candidates, with three scores: by the first network, by fields, and by cosine."""

    def __init__(self, outline: Outline, originals: Ints, pairs: Ints, *scores: Array) -> None:
        """A record's copies share its context."""
        self._originals, count = originals, len(originals)
        counted = np.flatnonzero(originals == np.arange(count))[: sum(outline.sides)]
        if is_linked := len(outline.sides) == 2:
            self._originals = np.arange(count)
            counted = min(np.split(counted, outline.sides[:1]), key=len)
        self._standings = [Standings(pairs, own, count, counted) for own in _scaled(*scores)]
        self._beliefs = Beliefs(pairs, scores[0], count, counted)
        self._rivals = [Rivals(pairs, own + 2, count) for own in scores[:2] if is_linked]
        self._one_to_one = outline.one_to_one

    def features(self, pairs: Ints, *scores: Array) -> Array:
        """Pairs × features."""
        pairs, scaled = self._originals[pairs], _scaled(*scores)
        columns = [scaled[0], *self._beliefs.features(pairs, scores[0])]
        for standings, own in zip(self._standings, scaled, strict=True):
            columns += standings.features(pairs, own)
        for rivals, own in zip(self._rivals, scores, strict=False):
            cost = rivals.cost(pairs)
            left = squashed(own + 2 - cost)
            columns += [squashed(cost), left, left * self._one_to_one]
        columns += [0] * (6 - 3 * len(self._rivals))
        return np.array(np.broadcast_arrays(*columns), np.float32).T


def _scaled(by_network: Array, by_fields: Array, cosine: Array) -> list[Array]:
    scores = by_network / 2.5, squashed(by_fields), 7 * cosine - 3.5
    return [own.clip(_LOWEST, _HIGHEST).astype(np.float32) for own in scores]
