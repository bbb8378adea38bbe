import math
from typing import Any, Self

import numpy as np

from .._base import checks
from .._base.cores import on_all_cores, slices
from .._base.pickling import Pickled
from .._base.types import Array, Floats, Ints
from .._kernels.forest import distance, grow
from .supervision import index_pairs

_MOST_SPLIT_FEATURES = 48  # A split costs the cube of this.


class HierarchyForest(Pickled):
    """Hierarchy Forest Distance: a nonlinear metric, learned from pairs.

    Each tree splits the points again and again by max-margin clustering, guided by the pairs. Two
    points are far apart when the trees part them early, and by a wide margin.

    Parameters
    ----------
    n_trees
        More trees give a smoother distance, at a cost in proportion.
    seed
        The same seed gives the same forest, on any number of cores.

    Examples
    --------
    >>> import numpy as np
    >>> from streamsim import HierarchyForest
    >>> X = np.linspace(0, 1, 40)[:, None]
    >>> forest = HierarchyForest(seed=0).fit(X, must_link=[[0, 19]], cannot_link=[[19, 20]])
    >>> forest.distance(X[:1], X).shape
    (1, 40)
    >>> distances, indices = forest.kneighbors(n_neighbors=3)
    >>> bool(indices[0].max() < 10)
    True

    References
    ----------
    Johnson, Xiong and Corso (2016), as described in the Relative Similarity paper.

    """

    def __init__(self, n_trees: int = 100, *, seed: int | None = None) -> None:
        checks.whole("n_trees", n_trees, 1)
        self.n_trees, self.seed = n_trees, seed
        self._X = np.empty((0, 0))

    def fit(self, X: Any, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Grow the trees on an n × p array. Pairs are rows of two indices into it."""
        rows = checks.matrix(X)
        n, p = rows.shape
        if not n or not p:
            raise ValueError(f"a forest needs at least one point and one feature, not {n} × {p}")
        must = index_pairs("must_link", must_link, n)
        cannot = index_pairs("cannot_link", cannot_link, n)
        self._width, self._kept = p, np.flatnonzero(np.ptp(rows, axis=0) > 0)
        self._kept = self._kept if len(self._kept) else np.zeros(1, int)
        self._centre, spread = rows.mean(axis=0)[self._kept], rows.std(axis=0)[self._kept]
        self._spread = np.where(spread > 0, spread, 1)
        self._X = points = self._scaled(rows)

        usable = len(self._kept)
        d = min(usable, max(2, math.ceil(usable / 3)), _MOST_SPLIT_FEATURES)
        seeds = np.random.SeedSequence(self.seed).generate_state(self.n_trees).tolist()
        trees = on_all_cores(lambda seed: grow.grow(points, must, cannot, d, seed), seeds)
        links, features, planes, orders = zip(*trees, strict=True)
        roots = np.cumsum([0, *map(len, links[:-1])])
        self._trees = roots, np.vstack(links), np.vstack(features), np.vstack(planes)
        self._orders = np.array(orders, np.int32)
        self._descent = self._descend(points)
        return self

    def _descend(self, points: Floats) -> tuple[Ints, Array]:
        turns = np.empty((len(points), self.n_trees), np.int64)
        tops = np.zeros((*turns.shape, distance.TOP), np.float32)
        on_all_cores(
            lambda rows: distance.descend(points[rows], *self._trees, turns[rows], tops[rows]),
            slices(len(points), 2048),
        )
        return turns, tops

    def _scaled(self, rows: Floats) -> Floats:
        return np.ascontiguousarray((rows[:, self._kept] - self._centre) / self._spread)

    def _points(self, X: Any) -> Floats:
        if not len(self._X):
            raise ValueError("the forest is not fitted yet; call fit first")
        if X is None:
            return self._X
        rows = checks.matrix(X)
        checks.length(rows.shape[1], self._width)
        return self._scaled(rows)

    def distance(self, A: Any, B: Any = None) -> Floats:
        """The matrix of distances, in [0, 1], from the rows of A to those of B (by default A)."""
        a = self._points(A)
        b = a if B is None else self._points(B)
        out = np.zeros((len(a), len(b)))
        on_all_cores(
            lambda rows: distance.add_distances(a[rows], b, *self._trees, out[rows]),
            slices(len(a), 256),
        )
        out /= self.n_trees
        return out

    def kneighbors(
        self, X: Any = None, n_neighbors: int = 5, *, breadth: int = 7
    ) -> tuple[Floats, Ints]:
        """The distances and indices of the approximately nearest fitted points, nearest first.

        Parameters
        ----------
        X
            The queries. By default they are the fitted points, and none is its own neighbour.
        n_neighbors
            How many for each query.
        breadth
            Each tree offers the smallest node around a query that has this many points. More finds
            more of the true neighbours, and takes longer.

        """
        queries = self._points(X)
        checks.whole("n_neighbors", n_neighbors, 1, len(self._X) - (X is None))
        checks.whole("breadth", breadth, 1)
        own = np.arange(len(queries)) if X is None else np.full(len(queries), -1)
        distances = np.full((len(queries), n_neighbors), np.inf)
        indices = np.full(distances.shape, len(self._X))
        turns, tops = self._descent if X is None else self._descend(queries)
        trees = distance.Trees(*self._trees, self._orders)
        points, breadth = distance.Points(self._X, *self._descent), max(breadth, n_neighbors + 1)
        on_all_cores(
            lambda rows: distance.search(
                trees,
                points,
                distance.Points(queries[rows], turns[rows], tops[rows]),
                own[rows],
                breadth,
                (distances[rows], indices[rows]),
            ),
            slices(len(queries), 256),
        )
        return distances / self.n_trees, indices
