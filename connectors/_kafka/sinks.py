"""What the daemon publishes: scores, announcements of snapshots, and rejected records."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from streamsim._engine.outcome import Outcome
from streamsim._window.snapshot import Snapshot

from .._base.batch import Batch
from .._running.reports import rejections, scores
from .publisher import Publisher

if TYPE_CHECKING:
    from streamsim._resolving.resolution import Change

_MOST_LISTED = 100  # Clusters, or events, in an announcement: about 40 kB in all.
_MOST_DESCRIBED = 20
_MOST_KEY = 1 << 16
_MOST_REJECTED = 1 << 16


class Topics(NamedTuple):
    output: str | None = None
    snapshot: str | None = None
    rejected: str | None = None


@dataclass
class Outputs:
    publisher: Publisher
    topics: Topics
    model: dict[str, Any]  # Which model this is: its state folder, or its partition.
    file_of: Callable[[Snapshot], object] | None = None

    def write(self, batch: Batch, outcome: Outcome) -> None:
        if self.topics.output:
            for (index, _), score in zip(outcome.scored, scores(batch, outcome), strict=True):
                self._send(self.topics.output, score, batch.raws[index].key)
        if self.topics.rejected:
            entries = rejections(batch, outcome, _MOST_REJECTED)
            for (index, _), entry in zip(outcome.rejected, entries, strict=True):
                self._send(self.topics.rejected, entry, batch.raws[index].key)
        for snapshot in outcome.snapshots if self.topics.snapshot else ():
            name = "/".join(map(str, self.model.values()))
            self._send(
                str(self.topics.snapshot),
                self._announcement(snapshot),
                name.encode("utf-8", "replace"),
            )

    def tell(self, changes: Sequence["Change"]) -> None:
        """A resolver's changes. A removed record's is a tombstone."""
        for change in changes if self.topics.output else ():
            value = json.dumps(change._asdict()).encode() if change.entity else None
            key = str(change.id).encode("utf-8", "replace")
            self.publisher.send(str(self.topics.output), value, key)
        self.flush()

    def _announcement(self, snapshot: Snapshot) -> dict[str, Any]:
        """A summary of bounded size. The graph itself would outgrow any message."""
        sizes = Counter(snapshot.clusters.tolist())
        events = snapshot.events[:_MOST_LISTED]
        return {
            **self.model,
            "snapshot": snapshot.number,
            "file": self.file_of and str(self.file_of(snapshot)),
            "learned": snapshot.learned,
            "time": snapshot.time,
            "model_sha256": snapshot.model_sha256,
            "nodes": len(snapshot.ids),
            "edges": snapshot.similarity.nnz // 2,
            "clusters": len(sizes),
            "largest_clusters": dict(sizes.most_common(_MOST_LISTED)),
            "events": events,
            "changed": snapshot.changed,
            "change": snapshot.change,
            "differences": snapshot.differences,
            "weight_changes": snapshot.weight_changes,
            "cluster_summaries": [
                own | {"typical": [item["id"] for item in own["typical"]]}  # No record's values.
                for own in snapshot.cluster_summaries[:_MOST_DESCRIBED]
            ],
        }

    def _send(self, topic: str, value: dict[str, Any], key: bytes | None) -> None:
        def short() -> bytes:
            kept = {name: part for name, part in value.items() if len(json.dumps(part)) < 500}
            return json.dumps(kept | {"truncated": True}).encode()

        self.publisher.send(topic, json.dumps(value).encode(), key and key[:_MOST_KEY], short=short)

    def flush(self) -> None:
        self.publisher.flush()
