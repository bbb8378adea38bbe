"""Noticing that a compacted topic may have dropped tombstones that were never read."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from kafka.admin import ConfigResource

from .clients import Clients
from .offsets import Offsets
from .record_batches import Message


class Tombstones:
    """Kafka keeps a tombstone for `delete.retention.ms`. A gap in the offsets may hide one if the
    reader last had all of the partition longer ago than that.

    That time is kept beside the offsets, as `whole_at`.
    """

    def __init__(self, clients: Clients, offsets: Offsets) -> None:
        self._clients, self._offsets = clients, offsets
        self._next: dict[Any, int] = {}
        self._goals: dict[Any, tuple[int, float]] = {}  # An end, and when it was that.
        self._kept_for: dict[str, float] = {}  # Seconds.
        self._new: set[Any] = set()  # Partitions that had given nothing, and so can lose nothing.

    def _times(self, partition: Any) -> dict[str, float]:
        times: dict[str, float] = self._offsets.of(partition.topic).setdefault("whole_at", {})
        return times

    def start(self, partitions: Sequence[Any]) -> None:
        for partition in partitions:
            self._next[partition] = self._offsets.get(partition)
            if not self._offsets.has_read(partition):
                self._new.add(partition)
                self._times(partition)[str(partition.partition)] = time.time()
        for name in {partition.topic for partition in partitions}:
            found = self._clients.admin.describe_configs(
                [ConfigResource("topic", name)], config_filter="all"
            )
            own = {key: entry["value"] for key, entry in found["topic"][name].items()}
            if "compact" in own.get("cleanup.policy", ""):
                self._kept_for[name] = int(own["delete.retention.ms"]) / 1000

    def note(self, ends: Mapping[Any, int]) -> None:
        """The partitions' ends, as they are now."""
        for partition, end in ends.items():
            latest = end, time.time()
            for goal, when in self._goals.setdefault(partition, latest), latest:
                if self._offsets.get(partition) >= goal:
                    self._times(partition)[str(partition.partition)] = when
                    self._goals[partition] = latest
                    self._new.discard(partition)

    def check(self, partition: Any, messages: Sequence[Message]) -> None:
        first, self._next[partition] = self._next[partition], messages[-1].offset + 1
        since = time.time() - self._times(partition).get(str(partition.partition), 0)
        is_late = since > self._kept_for.get(partition.topic, since) and partition not in self._new
        if is_late and self._next[partition] - first > len(messages):
            self._offsets.gap(
                f"{partition.topic} partition {partition.partition} was compacted past offset "
                f"{first}, unread for longer than its delete.retention.ms, so tombstones may have "
                "been missed and deleted records would stay. A new state reads it afresh"
            )
            self._new.add(partition)
