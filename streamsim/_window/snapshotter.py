"""Taking a snapshot: the window's graph, whether it has changed, and its clusters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._base.blas_threads import one_thread
from .._base.types import Array, Floats, Ints
from .._feeding.trainer import Trainer
from .._graph import clustering
from .._graph.forest import HierarchyForest
from .._graph.neighbors import neighborhoods
from .._graph.rs_graph import RSGraph
from .._inputs.records import row_keys
from .._models.model import Embedding
from . import cluster_tracking, describing
from .change import MOST_SAMPLED, Change, Pool, Sample, compared
from .nodes import Nodes, distinct, find_nodes
from .snapshot import Snapshot
from .trail import MOST_OUTLINES, SnapshotTrail, outline_of
from .traits import classes_among, traits_of
from .window import Window


@one_thread  # So that the bits are always the same, and no core is fought over.
def take_snapshot(trainer: Trainer, window: Window, trail: SnapshotTrail) -> SnapshotTrail:
    model, last, names = trainer.model, trail.last, trainer.model.features.names
    records, inside = window.recent.live(model.features)
    embedding, nodes = model.embedding(), find_nodes(records, inside, window.passed)
    vectors = embedding.embed(nodes.rows)
    point, node = distinct(row_keys(vectors.round(10)))
    points = vectors[node]
    class_names = np.array([*map(str, trainer.classes), ""], str)  # The last is for no label.
    classes = class_names[nodes.labels] if trainer.classes else np.full(len(point), "")

    item_records = window.places(len(records))[np.nonzero(inside)[0]]
    sampled = np.column_stack([nodes.of_item[inside], item_records])
    change = _change(trail, nodes, classes, sampled, embedding, names)

    before = last.clusters if last else np.empty(0, np.int64)
    old = cluster_tracking.sample(before)
    old_vectors = embedding.embed(trail.rows[old].widened(len(names)))
    usual, count = len(np.unique(before)), window.params["n_clusters"]
    # A first, small window says little about how many clusters there are.
    is_steady = not change.size and len(point) <= 2 * len(before) and count in (None, usual)
    links = _links(records.labels, nodes.of_item, point)
    graph, groups = _clustered_graph(points, *links, window.params, usual, is_steady)
    new = cluster_tracking.sample(groups[point])
    tracked = old_vectors, before[old], vectors[new], groups[point][new], trail.next_cluster
    if change.size or (last and count not in (None, usual)):  # Or their number was changed.
        ids, events = cluster_tracking.follow(*tracked)
    else:
        ids, events = cluster_tracking.keep_ids(*tracked), []

    clusters, weights = ids[groups[point]], describing.relative(model.weights())
    summaries = describing.summaries(nodes, vectors, clusters, classes, names)
    nearest, similarities = embedding.ranked(nodes.rows[node], points, graph.neighbors)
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
        clusters=clusters,
        classes=classes,
        events=events,
        changed=change.size > 0,
        change=change.size,
        differences=list(change.differences),
        cluster_summaries=describing.with_trends(summaries, last, change.size > 0),
        weight_changes=describing.moved_weights(trail.weights, weights),
    )
    return SnapshotTrail(
        taken=snapshot.number,
        next_cluster=max(trail.next_cluster, int(ids.max(initial=-1)) + 1),
        last=snapshot,
        embedding=embedding,
        rows=nodes.rows,
        recipe=trainer.recipe(),
        sampled=_thinned(sampled),
        weights=weights,
        outlines=[*trail.outlines, outline_of(snapshot, window.passed)][-MOST_OUTLINES:],
    )


def _thinned(items: Ints) -> Ints:
    """Of rows of a node and its record: whole records, spread evenly, with the last among them."""
    step = -(-len(items) // MOST_SAMPLED)
    return items[(items[-1, 1] - items[:, 1]) % step == 0] if step > 1 else items


def _change(
    trail: SnapshotTrail,
    nodes: Nodes,
    classes: Array,
    items: Ints,
    embedding: Embedding,
    names: Sequence[Any],
) -> Change:
    """Between the last window and the items that have come since."""
    old = trail.sampled
    if not (trail.last and len(old) and len(new := _thinned(items[items[:, 1] > old[-1, 1]]))):
        return Change()
    rows = trail.rows[old[:, 0]].widened(len(names))
    pool = Pool.of(
        Sample(rows, trail.last.classes[old[:, 0]], old[:, 1]),
        Sample(nodes.rows[new[:, 0]], classes[new[:, 0]], new[:, 1]),
    )
    traits = traits_of(pool.items.rows, names), classes_among(pool.items.classes)
    return compared(pool, embedding.embed(pool.items.rows), *traits)


def _links(labels: Array, of_item: Ints, point: Ints) -> tuple[Ints, Ints]:
    """The window's pairs, between points: those labelled similar, and the others."""
    if of_item.shape[1] != 2:
        return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64)
    whole = (of_item >= 0).all(axis=1)
    pairs, labels = point[of_item[whole]], labels[whole]
    apart = pairs[:, 0] != pairs[:, 1]
    return pairs[apart & (labels == 1)], pairs[apart & (labels == 0)]


def _clustered_graph(
    points: Floats, must: Ints, cannot: Ints, params: dict[str, Any], usual: int, is_steady: bool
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
    count = usual if is_steady and usual else params["n_clusters"]
    return graph, clustering.cluster(S, points, count, by_path, must, cannot, usual)


def _over_nodes(S: Any, point: Ints, node: Ints) -> Any:
    """Give each point's edges to one of its nodes, and tie the others to that one."""
    edges, twins = S.tocoo(), np.flatnonzero(node[point] != np.arange(len(point)))
    rows = np.concatenate([node[edges.row], twins, node[point[twins]]]).astype(np.int32)
    columns = np.concatenate([node[edges.col], node[point[twins]], twins]).astype(np.int32)
    weights = np.concatenate([edges.data, np.ones(2 * len(twins))])
    return sparse.csr_array((weights, (rows, columns)), shape=(len(point), len(point)))
