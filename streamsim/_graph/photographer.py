"""Taking snapshots, and remembering enough of the last one to continue its clusters."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._affine import AffineMap
from .._blas import one_thread
from .._features import widen
from .._forest import HierarchyForest
from .._learner import Learner
from .._recent import Records
from .._types import Array, Floats, Ints, State
from . import tracking
from .graph import RSGraph
from .nodes import distinct, find_nodes, row_keys
from .snapshot import Snapshot

_THREADS_PAY_FROM = 5000  # Items.


class Options(NamedTuple):
    n_neighbors: int
    n_clusters: int | None
    cluster_method: str
    graph_metric: str


class Photographer:
    def __init__(self) -> None:
        self.taken = 0
        self.last: Snapshot | None = None
        self._next_cluster = 0
        self._rows = np.empty((0, 0))  # The last snapshot's raw items,
        self._map: AffineMap | None = None  # and the map that it was taken under.
        self._points: Floats | None = None

    def take(
        self,
        window: tuple[Records, Array],
        learned: int,
        time: float | None,
        learner: Learner,
        options: Options,
    ) -> Snapshot:
        records, inside = window
        with one_thread if inside.sum() < _THREADS_PAY_FROM else nullcontext():
            affine = learner._map()
            nodes = find_nodes(records, inside, learned)
            vectors = affine.embed(nodes.rows)
            point, node = distinct(row_keys(vectors.round(10)))
            points = vectors[node]
            must, cannot = _links(records.labels, nodes.of_item, point)
            graph = _graph(points, must, cannot, options)
            usual = len(np.unique(self.last.clusters)) if self.last else 0
            groups = graph._clusters(
                options.n_clusters, options.cluster_method, must, cannot, usual
            )[point]
            clusters, events = self._follow(affine, vectors, groups)

        similarities = np.empty(graph.neighbors.shape, np.float32)
        for rank, neighbor in enumerate(graph.neighbors.T):
            similarities[:, rank] = np.einsum("ij,ij->i", points, points[neighbor])
        classes = getattr(learner, "_classes", ())
        class_names = np.array([str(name) for name in classes], str)
        self.taken += 1
        self._rows, self._map, self._points = nodes.rows, affine, None
        self.last = Snapshot(
            self.taken,
            learned,
            time,
            learner._sha256(),
            nodes.ids,
            node[point].astype(np.int32),
            _over_nodes(graph.similarity, point, node),
            node[graph.neighbors[point]].astype(np.int32),
            similarities[point],
            clusters,
            class_names[nodes.labels] if classes else np.full(len(point), ""),
            events,
        )
        return self.last

    def _follow(
        self, affine: AffineMap, vectors: Floats, groups: Ints
    ) -> tuple[Ints, list[tracking.Event]]:
        before = self.last.clusters if self.last else np.empty(0, np.int64)
        old, new = tracking.sample(before), tracking.sample(groups)
        old_vectors = affine.embed(widen(self._rows[old], len(affine.gain)))
        ids, events = tracking.follow(
            old_vectors, before[old], vectors[new], groups[new], self._next_cluster
        )
        self._next_cluster = max(self._next_cluster, int(ids.max(initial=-1)) + 1)
        return ids[groups], events

    def continue_after(self, other: "Photographer") -> None:
        """Use no snapshot number or cluster id that another has used."""
        self.taken = max(self.taken, other.taken)
        self._next_cluster = max(self._next_cluster, other._next_cluster)

    def points(self) -> Floats:
        """The last snapshot's nodes, in the space that it was taken in."""
        if self._points is None:
            self._points = self._map.embed(self._rows) if self._map else self._rows
        return self._points

    def cluster_of(self, row: Floats, voters: int) -> int | None:
        if not (self.last and self._map and len(self.last.ids)):
            return None
        distances = np.linalg.norm(self.points() - self._map.embed(row[None]), axis=1)
        nearest = np.argsort(distances, kind="stable")[:voters]
        ids, votes = np.unique(self.last.clusters[nearest], return_inverse=True)
        return int(ids[np.bincount(votes, 1 / (distances[nearest] + 1e-9)).argmax()])

    def state(self) -> State:
        state: State = {"taken": self.taken, "next_cluster": self._next_cluster}
        if self.last and self._map:
            state |= {"last": self.last._state(), "rows": self._rows, "map": self._map.state()}
        return state

    def restore(self, state: State) -> None:
        self.taken, self._next_cluster = state["taken"], state["next_cluster"]
        if "last" in state:
            self.last, self._rows = Snapshot._from_state(state["last"]), state["rows"]
            self._map = AffineMap.from_state(state["map"])


def _links(labels: Array, of_item: Ints, point: Ints) -> tuple[Ints, Ints]:
    """The window's pairs, between points: those labelled similar, and the others."""
    if of_item.shape[1] != 2:
        return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64)
    whole = (of_item >= 0).all(axis=1)
    pairs, labels = point[of_item[whole]], labels[whole]
    apart = pairs[:, 0] != pairs[:, 1]
    return pairs[apart & (labels == 1)], pairs[apart & (labels == 0)]


def _graph(points: Floats, must: Ints, cannot: Ints, options: Options) -> RSGraph:
    if options.graph_metric == "cosine" or len(points) <= options.n_neighbors:
        return RSGraph.build(points, options.n_neighbors)
    forest = HierarchyForest(seed=0).fit(points, must, cannot)
    distances, neighbors = forest.kneighbors(n_neighbors=options.n_neighbors)
    return RSGraph(points, neighbors, distances**2)


def _over_nodes(S: Any, point: Ints, node: Ints) -> Any:
    """Give each point's edges to one of its nodes, and tie the others to that one."""
    edges, twins = S.tocoo(), np.flatnonzero(node[point] != np.arange(len(point)))
    rows = np.concatenate([node[edges.row], twins, node[point[twins]]]).astype(np.int32)
    columns = np.concatenate([node[edges.col], node[point[twins]], twins]).astype(np.int32)
    weights = np.concatenate([edges.data, np.ones(2 * len(twins))])
    return sparse.csr_array((weights, (rows, columns)), shape=(len(point), len(point)))
