"""Where to read next, as a checkpoint holds it, checked against what the cluster still has."""

import logging
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from .._base.errors import InputError
from .clients import Topic

log = logging.getLogger("streamsim")


class Offsets:
    """The next offset of each partition.

    A view of `{topic: {"id": …, "offsets": {partition: next offset}}}`, which it updates.

    Beside them, `epochs` has each partition's offset again with the leader epoch just before it.
    """

    def __init__(self, topics: dict[str, Any], accept_gaps: bool = False) -> None:
        self._topics, self._accept_gaps = topics, accept_gaps
        self._begun: list[Any] = []  # The partitions that this run is the first to read.

    def of(self, topic: str) -> dict[str, Any]:
        entry: dict[str, Any] = self._topics.setdefault(topic, {"id": None, "offsets": {}})
        return entry

    def get(self, partition: Any) -> Any:
        return self.of(partition.topic)["offsets"].get(str(partition.partition))

    def has_read(self, partition: Any) -> bool:
        """Whether it has moved on from where the partition began."""
        return bool(self.get(partition)) and partition not in self._begun

    def set(self, partition: Any, offset: int, epoch: int = -1) -> None:
        entry, key = self.of(partition.topic), str(partition.partition)
        entry["offsets"][key] = offset
        entry.setdefault("epochs", {})[key] = [offset, epoch]

    def position(self, partition: Any) -> Any:
        """The epoch is -1 if it is unknown, as in format 1 or after a journal's replay."""
        at, epoch = (
            self.of(partition.topic).get("epochs", {}).get(str(partition.partition), (0, -1))
        )
        return OffsetAndMetadata(offset := self.get(partition), "", epoch if at == offset else -1)

    def catch_up(self, partition: Any, position: Any) -> None:
        """Compaction and transactions leave offsets that no record has."""
        if position and position.offset > self.get(partition):
            self.set(partition, position.offset, position.leader_epoch)

    def truncated(self, partition: Any, start: Any) -> None:
        """`start` is where the log now differs from what was read, if the broker can tell."""
        name, offset = f"{partition.topic} partition {partition.partition}", self.get(partition)
        where = f"to offset {start.offset}" if start else "to an unknown offset"
        self.gap(
            f"{name} was cut back {where}, before the checkpoint's {offset}: records that were "
            "learned are gone, and those that replace them would be missed"
        )
        self.set(partition, start.offset if start else offset)

    def to_commit(self, partitions: Any) -> dict[Any, Any]:
        return {
            partition: OffsetAndMetadata(self.get(partition), "", -1) for partition in partitions
        }

    def same_topic(self, name: str, topic: Topic) -> bool:
        """False if the topic was re-created and that is accepted, which forgets its offsets."""
        entry = self.of(name)
        recreated = entry["id"] and topic.id and entry["id"] != topic.id
        if recreated:
            read = ", ".join(f"{offset} in partition {p}" for p, offset in entry["offsets"].items())
            self.gap(
                f"topic {name} was deleted and re-created, so anything that the old one held from "
                f"these offsets on was missed: {read}"
            )
            entry["offsets"], entry["epochs"] = {}, {}
        entry["id"] = topic.id or entry["id"]
        return not recreated

    def within(self, beginnings: Mapping[Any, int], ends: Mapping[Any, int]) -> None:
        """Start new partitions at their beginning, and make sure the others can go on."""
        for partition, beginning in sorted(beginnings.items()):
            offset, name = self.get(partition), f"{partition.topic} partition {partition.partition}"
            if offset is not None and offset < beginning:
                self.gap(
                    f"retention has passed the checkpoint: in {name}, offsets {offset} to "
                    f"{beginning - 1} were deleted unread, so up to {beginning - offset:,} "
                    "records were missed"
                )
            elif offset is not None and offset > ends.get(partition, offset):
                self.gap(
                    f"{name} now ends at offset {ends[partition]}, before the checkpoint's "
                    f"{offset}: it was cut back or re-created, and whatever comes to replace "
                    "those offsets would be missed"
                )
                self.set(
                    partition, ends[partition] if self.of(partition.topic)["id"] else beginning
                )
            self._begun += [partition] * (offset is None)
            if offset is None or offset < beginning:
                self.set(partition, beginning)

    def unchecked(self, ends: Mapping[Any, int]) -> dict[Any, int]:
        """The ends of partitions that have no epoch to be checked by."""
        return {p: end for p, end in ends.items() if self.position(p).leader_epoch < 0}

    def gap(self, message: str) -> None:
        if not self._accept_gaps:
            raise InputError(
                f"{message}. --accept-gaps goes on from what is there, with the model kept"
            )
        log.warning("%s; going on", message)


def partitions_of(topics: Mapping[str, Topic]) -> list[Any]:
    return [TopicPartition(name, p) for name, topic in topics.items() for p in topic.partitions]
