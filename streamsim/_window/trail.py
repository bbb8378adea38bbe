"""What one snapshot leaves for the next: its items, its map, and an outline of those before."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._base.types import Floats, Ints, State
from .._inputs.records import Rows, rows_from_state, rows_state
from .._learners.base import learner_from_state, trainer_of
from .._models.matrices.affine_map import AffineMap
from .._models.model import Embedding
from .snapshot import Snapshot, snapshot_from_state, snapshot_state

MOST_OUTLINES = 250
_MOST_CLUSTERS, _MOST_DIFFERENCES = 40, 3  # In an outline.


def outline_of(snapshot: Snapshot, place: int) -> dict[str, Any]:
    """What a history needs of a snapshot. Its place is the records that had entered the window."""
    sizes = Counter(snapshot.clusters.tolist()).most_common(_MOST_CLUSTERS)
    firsts = {own["kind"]: own for own in reversed(snapshot.differences)}
    told = sorted(snapshot.differences, key=lambda own: own is not firsts[own["kind"]])
    return {
        "snapshot": snapshot.number,
        "record": place,
        "time": snapshot.time,
        "change": snapshot.change,
        "differences": [own["description"] for own in told[:_MOST_DIFFERENCES]],
        "shares": [
            [cluster, round(size / len(snapshot.ids), 4)] for cluster, size in sorted(sizes)
        ],
    }


@dataclass(frozen=True)
class SnapshotTrail:
    """The last snapshot, with the counters and the map that the next one continues from."""

    taken: int = 0
    next_cluster: int = 0
    last: Snapshot | None = None
    embedding: Embedding | None = None  # The map that the last was taken under,
    rows: Rows = field(default_factory=lambda: Rows.numeric(np.empty((0, 0))))  # its raw items,
    recipe: State = field(default_factory=dict)  # and what makes the learner of that map.
    sampled: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))  # Node and record.
    weights: dict[str, float] = field(default_factory=dict)  # The model's, of its features.
    outlines: list[dict[str, Any]] = field(default_factory=list)  # Of the latest snapshots.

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
            state |= rows_state(self.rows) | {"sampled": self.sampled}
            state |= {"weights": list(self.weights.items()), "outlines": self.outlines}
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        counts = state["taken"], state["next_cluster"]
        if "last" not in state:
            return cls(*counts)
        last, rows, own = snapshot_from_state(state["last"]), rows_from_state(state), state["map"]
        rest = {name: state[name] for name in ("sampled", "outlines")}
        rest["weights"] = dict(state["weights"])
        if "L" in own:
            return cls(*counts, last, AffineMap.from_state(own), rows, **rest)
        trainer = trainer_of(learner_from_state(own))
        return cls(*counts, last, trainer.model.embedding(), rows, trainer.recipe(), **rest)
