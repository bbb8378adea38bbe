"""A snapshot: the RS graph of a window, with its clusters, as it is kept and saved."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy import sparse

from .._base import archive, upgrade
from .._base.pickling import Pickled
from .._base.types import Array, Ints, State
from .cluster_tracking import Event

_ARRAYS = ("ids", "stands_for", "neighbors", "neighbor_similarities", "clusters", "classes")
_CSR = ("data", "indices", "indptr")


@dataclass(frozen=True, repr=False, eq=False)
class Snapshot(Pickled):
    """The window's graph at one moment. Arrays have one entry a node.

    Attributes
    ----------
    number
        1 for the first snapshot, and so on.
    learned, time
        The records learned by then, and the newest event time if they had one.
    model_sha256
        The fingerprint of the model that it was taken with.
    ids
        The nodes' ids, as text.
    stands_for
        The node that stands for each: itself, or another with an equal vector.
    similarity
        S, as a sparse array. A node that another stands for has one edge, of weight 1, to it.
    neighbors, neighbor_similarities
        Each node's nearest distinct nodes, and the learned similarity to each.
    clusters
        Cluster ids, which last from one snapshot to the next.
    classes
        For labelled items, each node's class as text. For pairs, empty text.
    events
        Births, deaths, splits and merges since the last snapshot, each `{"kind", "from", "to"}`.
        There are none unless it has changed, or was given another number of clusters.
    changed, change
        Whether the window differs from the last beyond chance, and by what share of its items.
    differences
        The classes, words, features and regions whose shares have changed, each with its `kind`,
        `name`, share `before` and `after`, and `description`.
    cluster_summaries
        For each cluster, largest first: its `id`, `size`, `share`, `description`, mix of `classes`,
        `typical` items, and `trend`, which is "came", "grew", "shrank", "went" or None.
    weight_changes
        The features whose weight in the model has halved or doubled: `name`, `before` and `after`.

    """

    number: int
    learned: int
    time: float | None
    model_sha256: str
    ids: Array
    stands_for: Array
    similarity: Any
    neighbors: Array
    neighbor_similarities: Array
    clusters: Ints
    classes: Array
    events: list[Event]
    changed: bool = False
    change: float = 0.0
    differences: Sequence[dict[str, Any]] = ()
    cluster_summaries: Sequence[dict[str, Any]] = ()
    weight_changes: Sequence[dict[str, Any]] = ()

    def __repr__(self) -> str:
        clusters = len(np.unique(self.clusters))
        change = f", changed by {self.change:.0%}" * self.changed
        return f"<Snapshot {self.number}: {len(self.ids)} nodes in {clusters} clusters{change}>"


def snapshot_state(snapshot: Snapshot) -> State:
    state = {field.name: getattr(snapshot, field.name) for field in fields(snapshot)}
    similarity = state.pop("similarity")
    return state | {name: getattr(similarity, name) for name in _CSR}


def snapshot_from_state(state: State) -> Snapshot:
    n = len(state["ids"])
    similarity = sparse.csr_array(tuple(state[name] for name in _CSR), shape=(n, n))
    similarity.check_format(full_check=True)
    rest = {name: value for name, value in state.items() if name not in _CSR}
    return Snapshot(similarity=similarity, **rest)


def snapshot_bytes(snapshot: Snapshot) -> bytes:
    """A file that `scipy.sparse.load_npz` opens as S."""
    state = snapshot_state(snapshot)
    arrays = {name: state.pop(name) for name in _ARRAYS + _CSR}
    header = json.dumps({"format": upgrade.VERSION, "state": state})
    buffer = io.BytesIO()
    extras = {"format": b"csr", "shape": snapshot.similarity.shape, "_is_array": True}
    np.savez(buffer, header=np.frombuffer(header.encode(), np.uint8), **arrays, **extras)
    return buffer.getvalue()


def snapshot_from_bytes(data: bytes, origin: object) -> Snapshot:
    with archive.opening(origin):
        header, arrays = archive.read_archive(data, origin)
        return snapshot_from_state(header["state"] | {n: arrays[n] for n in _ARRAYS + _CSR})
