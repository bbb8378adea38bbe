import operator
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from .._base import checks
from .._base.pickling import Pickled
from .._base.settings import CLUSTER_METHODS
from .._base.types import Floats, Ints
from .._kernels.graph.reconstruction import reconstruction_weights
from . import clustering
from .neighbors import neighborhoods
from .paths import Paths
from .supervision import index_pairs, spread

MOST_NEIGHBORS = 200


class RSGraph(Pickled):
    """The Relative Similarity graph of a set of points. Make one with `RSGraph.build`.

    Each point is rebuilt from its nearest neighbours with non-negative weights that sum to 1, and
    two points are as similar as the weights that they give each other.

    Attributes
    ----------
    neighbors
        n × k indices, nearest first. Ties go to the lower index.
    weights
        The reconstruction weights W, as a sparse n × n array.
    similarity
        S = (W + Wᵀ)/2, as a sparse n × n array.

    Examples
    --------
    >>> from streamsim import RSGraph
    >>> graph = RSGraph.build([[0], [1], [2], [10], [11], [12]], n_neighbors=2)
    >>> graph.clusters(2)
    array([0, 0, 0, 1, 1, 1])
    >>> graph.path_similarity(0, 2), graph.path_similarity(0, 3)
    (0.75, 0.0)
    >>> graph.spread_labels([7, -1, -1, -1, -1, -1])
    array([ 7,  7,  7, -1, -1, -1])

    References
    ----------
    Saranya and Usha Nandhini's Relative Similarity algorithm; see docs/graph.md.

    """

    def __init__(self, points: Floats, neighbors: Ints, squared_distances: Floats) -> None:
        self._points, self._squared_distances = points, squared_distances
        self.neighbors = neighbors
        n, k = neighbors.shape
        weights = reconstruction_weights(points, neighbors)
        self.weights = sparse.csr_array(
            (weights.ravel(), neighbors.astype(np.int32).ravel(), k * np.arange(n + 1, dtype="i4")),
            shape=(n, n),
        )
        self.weights.eliminate_zeros()
        self.weights.sort_indices()
        self.similarity = (self.weights + self.weights.T) / 2

    @classmethod
    def build(cls, points: Any, n_neighbors: int = 10) -> Self:
        """The graph of an n × d array, as given. With few points, all are neighbours."""
        checks.whole("n_neighbors", n_neighbors, 1, MOST_NEIGHBORS)
        return cls(*neighborhoods(checks.matrix(points), n_neighbors))

    def __len__(self) -> int:
        return len(self.neighbors)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_paths"}

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.similarity)

    @property
    def spanning_forest(self) -> Any:
        """The maximum spanning forest of S, as a symmetric sparse array."""
        return self._paths.forest

    def path_similarity(self, i: int, j: int) -> float:
        """The weakest edge of the best path from i to j; 0 if there is none, or if i is j."""
        nodes = range(len(self))
        try:
            return self._paths.between(nodes[operator.index(i)], nodes[operator.index(j)])
        except IndexError:
            raise IndexError(f"({i}, {j}) is out of range for {len(self)} points") from None

    def clusters(
        self,
        n_clusters: int | None = None,
        method: str = "sparse",
        *,
        must_link: Any = None,
        cannot_link: Any = None,
    ) -> Ints:
        """Each point's spectral cluster, numbered from the largest.

        A graph with more components than clusters keeps each component whole, and groups them by
        their centres.

        Parameters
        ----------
        n_clusters
            How many. `None` chooses the number that best fits the links, or without links the
            points.
        method
            `"sparse"` cuts S, `"path"` cuts path similarity as the paper does, and `"density"`
            first weakens edges in sparse regions, which suits noisy shapes.
        must_link, cannot_link
            Rows of two indices. A must-link sets its edge to 1 and a cannot-link deletes it.

        """
        checks.choice("method", method, CLUSTER_METHODS)
        if n_clusters is not None:
            checks.whole("n_clusters", n_clusters, 1)
        must = index_pairs("must_link", must_link, len(self))
        cannot = index_pairs("cannot_link", cannot_link, len(self))
        S = clustering.affinity(self.similarity, self._squared_distances, method)
        return clustering.cluster(S, self._points, n_clusters, method != "sparse", must, cannot)

    def spread_labels(self, labels: Any) -> Ints:
        """Spread classes (0, 1, …) to the points marked -1. A component with none stays -1."""
        given = np.asarray(labels)
        if given.shape != (len(self),) or (given.size and given.dtype.kind not in "iu"):
            raise ValueError(f"labels must be {len(self)} whole numbers, with -1 for unknown")
        return spread(self.similarity, given.astype(np.int64))

    def coordinates(self, n_components: int = 2) -> Floats:
        """Locally linear embedding: the bottom eigenvectors of (I − W)ᵀ(I − W), for pictures."""
        checks.whole("n_components", n_components, 1)
        n = len(self)
        result = np.zeros((n, n_components))
        if n < 2:
            return result
        residual = sparse.eye_array(n) - self.weights
        cost = (residual.T @ residual).tocsc()
        if n < 200 + 2 * n_components:
            vectors = np.linalg.eigh(cost.toarray())[1][:, : n_components + 1]
        else:
            start = np.random.default_rng(0).normal(size=n)
            vectors = eigsh(cost, n_components + 1, sigma=-1e-9, v0=start, tol=1e-10)[1]
        # The constant vector says nothing. In a disconnected graph it is mixed with the others.
        rest = np.delete(vectors, np.abs(vectors.sum(axis=0)).argmax(), axis=1)
        result[:, : rest.shape[1]] = np.linalg.qr(rest - rest.mean(axis=0))[0]
        return result
