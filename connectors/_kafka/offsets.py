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
    """A view of `{topic: {"id": …, "offsets": {partition: next offset}}}`, which it updates."""

    def __init__(self, topics: dict[str, Any], accept_gaps: bool = False) -> None:
        self._topics, self._accept_gaps = topics, accept_gaps

    def _of(self, topic: str) -> dict[str, Any]:
        entry: dict[str, Any] = self._topics.setdefault(topic, {"id": None, "offsets": {}})
        return entry

    def get(self, partition: Any) -> Any:
        return self._of(partition.topic)["offsets"].get(str(partition.partition))

    def set(self, partition: Any, offset: int) -> None:
        self._of(partition.topic)["offsets"][str(partition.partition)] = offset

    def to_commit(self, partitions: Any) -> dict[Any, Any]:
        return {
            partition: OffsetAndMetadata(self.get(partition), "", -1) for partition in partitions
        }

    def same_topic(self, name: str, topic: Topic) -> bool:
        """False if the topic was re-created and that is accepted, which forgets its offsets."""
        entry = self._of(name)
        recreated = entry["id"] and topic.id and entry["id"] != topic.id
        if recreated:
            read = ", ".join(f"{offset} in partition {p}" for p, offset in entry["offsets"].items())
            self._gap(
                f"topic {name} was deleted and re-created, so anything that the old one held from "
                f"these offsets on was missed: {read}"
            )
            entry["offsets"] = {}
        entry["id"] = topic.id or entry["id"]
        return not recreated

    def within(self, beginnings: Mapping[Any, int], ends: Mapping[Any, int] | None = None) -> None:
        """Start new partitions at their beginning, and make sure the others can go on."""
        for partition, beginning in sorted(beginnings.items()):
            offset, name = self.get(partition), f"{partition.topic} partition {partition.partition}"
            if offset is not None and offset < beginning:
                self._gap(
                    f"retention has passed the checkpoint: in {name}, offsets {offset} to "
                    f"{beginning - 1} were deleted unread, so up to {beginning - offset:,} "
                    "records were missed"
                )
            elif offset is not None and ends and offset > ends[partition]:
                self._gap(
                    f"{name} now ends at offset {ends[partition]}, before the checkpoint's "
                    f"{offset}: it was cut back or re-created, and whatever comes to replace "
                    "those offsets would be missed"
                )
                self.set(
                    partition, ends[partition] if self._of(partition.topic)["id"] else beginning
                )
            if offset is None or offset < beginning:
                self.set(partition, beginning)

    def _gap(self, message: str) -> None:
        if not self._accept_gaps:
            raise InputError(
                f"{message}. --accept-gaps goes on from what is there, with the model kept"
            )
        log.warning("%s; going on", message)


def partitions_of(topics: Mapping[str, Topic]) -> list[Any]:
    return [TopicPartition(name, p) for name, topic in topics.items() for p in topic.partitions]
