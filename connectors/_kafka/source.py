"""Topics as a source for the run loop, by `assign` and `seek`: no rebalances, no poll deadline."""

import logging
import math
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from kafka import errors

from .._base.batch import Batch, Room
from .._base.errors import InputError
from .._files.item_table import Catalogue
from .._records.decoder import Decoder
from .clients import PATIENCE_MS, Clients, MissingTopic, close
from .health import Health
from .offsets import Offsets, partitions_of
from .record_batches import Message

log = logging.getLogger("streamsim")

POLL_MS = 300
PROBE_SECONDS = 2.0
_MISSING_SECONDS = 10.0  # A broker that has just started may not know a topic yet.


class Messages(list[Message]):
    """A batch's raw records."""

    def position(self, index: int) -> dict[str, Any]:
        message = self[index]
        return {"topic": message.topic, "partition": message.partition, "offset": message.offset}

    def content(self, index: int) -> bytes | None:
        return self[index].value

    def only(self, indices: Sequence[int]) -> "Messages":
        return Messages(self[index] for index in indices)


def poll(consumer: Any, most: int | None = None) -> dict[Any, list[Any]]:
    """A poll that may wait sleeps for 100 ms if its fetch is answered as it is being sent."""
    polled: dict[Any, list[Any]] = consumer.poll(0, most) or consumer.poll(POLL_MS, most)
    return polled


def decoded(polled: Iterable[Message], decoder: Decoder, shard: Hashable = None) -> Batch:
    if isinstance(decoder.look_up, Catalogue):
        decoder.look_up.new_batch()
    messages = Messages(polled)
    times = [m.timestamp / 1000 if m.timestamp and m.timestamp > 0 else None for m in messages]
    return Batch(decoder.from_messages([m.value for m in messages], times), messages, shard)


class Outage:
    """Decides whether to wait a failure out."""

    def __init__(self, health: Health, accept_gaps: bool) -> None:
        self._health, self._accept_gaps = health, accept_gaps
        self._missing_since = math.inf
        self.out_of_range = False  # Set when a partition may have been cut back.

    def endure(self, error: Exception) -> None:
        if isinstance(error, MissingTopic):
            self._missing_since = min(self._missing_since, time.monotonic())
            if time.monotonic() > self._missing_since + _MISSING_SECONDS and not self._accept_gaps:
                raise InputError(
                    f"{error}: it was deleted, and any records not yet read were missed"
                )
        elif isinstance(error, InputError):
            raise error
        self.out_of_range |= isinstance(
            error, errors.OffsetOutOfRangeError | errors.LogTruncationError
        )
        self._health.failing(error)
        time.sleep(0.5)

    def over(self) -> None:
        self._missing_since, self.out_of_range = math.inf, False
        self._health.working()


@dataclass
class TopicSource:
    clients: Clients
    topics: Sequence[str]
    decoder: Decoder
    positions: dict[str, Any]
    partitions: Sequence[int] = ()
    stop_at_end: bool = False
    accept_gaps: bool = False
    group: str | None = None
    health: Health = field(default_factory=Health)

    def __post_init__(self) -> None:
        self._offsets = Offsets(self.positions, self.accept_gaps)
        self._outage = Outage(self.health, self.accept_gaps)
        self._consumer: Any = None
        self._assigned: list[Any] = []
        self._finish: dict[Any, int] = {}
        self._probed = -math.inf

    def connect(self) -> None:
        with self.clients.starting():
            topics = self.clients.describe(self.topics)
            if absent := set(self.partitions) - {p.partition for p in partitions_of(topics)}:
                raise InputError(f"{', '.join(self.topics)} has no partition {min(absent)}")
            if not all(topic.id for topic in topics.values()):
                log.warning("the broker gives no topic ids, so a re-created topic may go unnoticed")
            self._verify()
            self._finish = self._probe()

    def close(self) -> None:
        close(self._consumer)
        self._consumer, self._assigned = None, []
        self.clients.close()

    def batches(self, room: Room) -> Iterator[Batch]:
        while not (
            self.stop_at_end and all(self._offsets.get(p) >= end for p, end in self._finish.items())
        ):
            try:
                polled = self._poll(room())
            except Exception as error:  # After any of them the consumer may be wedged.
                self.close()
                self._outage.endure(error)
                polled = {}
            batch = decoded(chain.from_iterable(polled.values()), self.decoder)
            for partition, messages in polled.items():
                self._offsets.set(partition, messages[-1].offset + 1)
            yield batch
        yield Batch(ends=True)

    def _poll(self, room: int) -> dict[Any, list[Any]]:
        if not self._assigned or time.monotonic() > self._probed + PROBE_SECONDS:
            self._verify()
            self._probe()
        most = min(room, self._consumer.config["max_poll_records"])
        polled = poll(self._consumer, most)
        if not polled:  # Compaction and transactions leave offsets that no record has.
            for partition in self._assigned:
                if (offset := self._consumer.position(partition, timeout_ms=POLL_MS)) is not None:
                    self._offsets.set(partition, offset)
        elif self._verify():  # Fetches go by name, so these may be a re-created topic's records.
            return {}
        return polled

    def _verify(self) -> bool:
        """Check the topics' ids and take on new partitions. True if reading starts afresh."""
        topics = self.clients.describe(self.topics)
        same = [self._offsets.same_topic(name, topic) for name, topic in topics.items()]
        wanted = [
            p for p in partitions_of(topics) if p.partition in (self.partitions or [p.partition])
        ]
        if all(same) and set(wanted) == set(self._assigned):
            return False
        close(self._consumer)
        self._consumer = consumer = self.clients.consumer(self.group)
        consumer.assign(wanted)
        ends = consumer.end_offsets(wanted, PATIENCE_MS)
        self._offsets.within(
            consumer.beginning_offsets(wanted, PATIENCE_MS),
            ends if self._outage.out_of_range or not self._finish else None,
        )
        for partition in wanted:
            consumer.seek(partition, self._offsets.get(partition))
        if not all(same):
            self._finish = ends
        self._assigned = wanted
        return True

    def _probe(self) -> dict[Any, int]:
        """A frozen broker looks like an idle topic, until it is asked a question."""
        ends: dict[Any, int] = self._consumer.end_offsets(self._assigned, PATIENCE_MS)
        self.health.lag = {p: max(0, end - self._offsets.get(p)) for p, end in ends.items()}
        self._probed = time.monotonic()
        self._outage.over()
        return ends

    def checkpointed(self, shard: Hashable) -> None:
        if self.group and self._assigned:
            commit(self._consumer, self._offsets.to_commit(self._assigned))


def commit(consumer: Any, offsets: dict[Any, Any]) -> bool:
    """The group's offsets serve lag dashboards. Reading never starts from them."""
    try:
        consumer.commit(offsets, timeout_ms=PATIENCE_MS)
    except errors.KafkaError as error:
        log.debug("could not commit offsets: %s", error)
        return False
    return True
