"""Taking a snapshot, and remembering enough of it to continue its clusters in the next."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._base.blas_threads import one_thread
from .._base.types import Array, Floats, Ints, State
from .._feeding.trainer import Trainer
from .._graph import clustering
from .._graph.forest import HierarchyForest
from .._graph.neighbors import neighborhoods
from .._graph.rs_graph import RSGraph
from .._inputs.records import Rows, row_keys, rows_from_state, rows_state
from .._learners.base import learner_from_state, trainer_of
from .._models.matrices.affine_map import AffineMap
from .._models.model import Embedding
from . import cluster_tracking
from .nodes import distinct, find_nodes
from .snapshot import Snapshot, snapshot_from_state, snapshot_state
from .window import Window


@dataclass(frozen=True)
class SnapshotTrail:
    """The last snapshot, with the counters and the map that the next one continues from."""

    taken: int = 0
    next_cluster: int = 0
    last: Snapshot | None = None
    embedding: Embedding | None = None  # The map that the last was taken under,
    rows: Rows = field(default_factory=lambda: Rows.numeric(np.empty((0, 0))))  # its raw items,
    recipe: State = field(default_factory=dict)  # and what makes the learner of that map.

    @cached_property
    def points(self) -> Floats:
        """The last snapshot's nodes, in the space that it was taken in."""
        return self.embedding.embed(self.rows) if self.embedding else self.rows.values

    def cluster_of(self, item: Rows, voters: int) -> int | None:
        if not (self.last and self.embedding and len(self.last.ids)):
            return None
        distances = np.linalg.norm(self.points - self.embedding.embed(item), axis=1)
        nearest = np.argsort(distances, kind="stable")[:voters]
        ids, votes = np.unique(self.last.clusters[nearest], return_inverse=True)
        return int(ids[np.bincount(votes, 1 / (distances[nearest] + 1e-9)).argmax()])

    def after(self, other: "SnapshotTrail") -> Self:
        """This trail, but using no snapshot number or cluster id that another has used."""
        cluster = max(self.next_cluster, other.next_cluster)
        return replace(self, taken=max(self.taken, other.taken), next_cluster=cluster)

    def state(self) -> State:
        state: State = {"taken": self.taken, "next_cluster": self.next_cluster}
        if self.last and self.embedding:
            state |= {
                "last": snapshot_state(self.last),
                "map": self.recipe | self.embedding.state(),
            }
            state |= rows_state(self.rows)
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        counts = state["taken"], state["next_cluster"]
        if "last" not in state:
            return cls(*counts)
        last, rows, own = snapshot_from_state(state["last"]), rows_from_state(state), state["map"]
        if "L" in own:
            return cls(*counts, last, AffineMap.from_state(own), rows)
        trainer = trainer_of(learner_from_state(own))
        return cls(*counts, last, trainer.model.embedding(), rows, trainer.recipe())


def take_snapshot(trainer: Trainer, window: Window, trail: SnapshotTrail) -> SnapshotTrail:
    """With one BLAS thread, so that the bits are always the same and no core is fought over."""
    model, params = trainer.model, window.params
    records, inside = window.recent.live(model.features)
    with one_thread:
        embedding = model.embedding()
        nodes = find_nodes(records, inside, window.passed)
        vectors = embedding.embed(nodes.rows)
        point, node = distinct(row_keys(vectors.round(10)))
        points = vectors[node]
        links = _links(records.labels, nodes.of_item, point)
        usual = len(np.unique(trail.last.clusters)) if trail.last else 0
        graph, groups = _clustered_graph(points, *links, params, usual)
        before = trail.last.clusters if trail.last else np.empty(0, np.int64)
        old, new = cluster_tracking.sample(before), cluster_tracking.sample(groups[point])
        old_vectors = embedding.embed(trail.rows[old].widened(model.features.width))
        ids, events = cluster_tracking.follow(
            old_vectors, before[old], vectors[new], groups[point][new], trail.next_cluster
        )
        nearest, similarities = embedding.ranked(nodes.rows[node], points, graph.neighbors)

    class_names = np.array([*map(str, trainer.classes), ""], str)  # The last is for no label.
    snapshot = Snapshot(
        number=trail.taken + 1,
        learned=window.learned,
        time=window.recent.newest,
        model_sha256=model.fingerprint(),
        ids=nodes.ids,
        stands_for=node[point].astype(np.int32),
        similarity=_over_nodes(graph.similarity, point, node),
        neighbors=node[nearest[point]].astype(np.int32),
        neighbor_similarities=similarities[point].astype(np.float32),
        clusters=ids[groups[point]],
        classes=class_names[nodes.labels] if len(class_names) > 1 else np.full(len(point), ""),
        events=events,
    )
    next_cluster = max(trail.next_cluster, int(ids.max(initial=-1)) + 1)
    return SnapshotTrail(
        snapshot.number, next_cluster, snapshot, embedding, nodes.rows, trainer.recipe()
    )


def _links(labels: Array, of_item: Ints, point: Ints) -> tuple[Ints, Ints]:
    """The window's pairs, between points: those labelled similar, and the others."""
    if of_item.shape[1] != 2:
        return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64)
    whole = (of_item >= 0).all(axis=1)
    pairs, labels = point[of_item[whole]], labels[whole]
    apart = pairs[:, 0] != pairs[:, 1]
    return pairs[apart & (labels == 1)], pairs[apart & (labels == 0)]


def _clustered_graph(
    points: Floats, must: Ints, cannot: Ints, params: dict[str, Any], usual: int
) -> tuple[RSGraph, Ints]:
    k, method = params["n_neighbors"], params["cluster_method"]
    if params["graph_metric"] == "cosine" or len(points) <= k:
        points, neighbors, squares = neighborhoods(points, k)
    else:
        forest = HierarchyForest(seed=0).fit(points, must, cannot)
        distances, neighbors = forest.kneighbors(n_neighbors=k)
        squares = distances**2
    graph = RSGraph(points, neighbors, squares)
    S, by_path = clustering.affinity(graph.similarity, squares, method), method != "sparse"
    return graph, clustering.cluster(S, points, params["n_clusters"], by_path, must, cannot, usual)


def _over_nodes(S: Any, point: Ints, node: Ints) -> Any:
    """Give each point's edges to one of its nodes, and tie the others to that one."""
    edges, twins = S.tocoo(), np.flatnonzero(node[point] != np.arange(len(point)))
    rows = np.concatenate([node[edges.row], twins, node[point[twins]]]).astype(np.int32)
    columns = np.concatenate([node[edges.col], node[point[twins]], twins]).astype(np.int32)
    weights = np.concatenate([edges.data, np.ones(2 * len(twins))])
    return sparse.csr_array((weights, (rows, columns)), shape=(len(point), len(point)))
