"""Topics as a source for the run loop, by `assign` and `seek`: no rebalances, no poll deadline."""

import json
import logging
import math
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kafka import errors

from .._base.batch import MOST_RECORDS, Batch, Room
from .._base.errors import InputError
from .._files.item_table import Catalogue
from .._records.decoder import Decoder
from .._records.json_message import refusal, too_large
from . import internals
from .clients import PATIENCE_MS, Clients, MissingTopic, close
from .faults import Refused, lasting_cause, needing
from .fetched import Fetched, Queue
from .health import Health
from .offsets import Offsets, partitions_of
from .record_batches import Message
from .tombstones import Tombstones

log = logging.getLogger("streamsim")

POLL_MS = 300
PROBE_SECONDS = 2.0
_MISSING_SECONDS = 10.0  # A broker that has just started may not know a topic yet.
_MOST_FETCHED = 2 * MOST_RECORDS  # A partition is paused while its share of these are waiting,
_LEAST_SHARE = 500  # or this many.


class Messages(list[Message]):
    """A batch's raw records."""

    def position(self, index: int) -> dict[str, Any]:
        message = self[index]
        return {"topic": message.topic, "partition": message.partition, "offset": message.offset}

    def content(self, index: int) -> bytes | None:
        return self[index].value

    def key(self, index: int) -> bytes | None:
        return self[index].key

    def headers(self, index: int) -> Mapping[str, bytes]:
        return self[index].other_keys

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
    values = [message.value for message in messages]
    for index, message in enumerate(messages) if decoder.deserializer.to_json else ():
        try:
            messages[index] = _rewritten(message, decoder)
            values[index] = messages[index].value
        except InputError:
            raise
        except ValueError as error:
            values[index] = json.dumps(refusal(str(error))).encode()
    return Batch(decoder.from_messages(values, times), messages, shard)


def _rewritten(message: Message, decoder: Decoder) -> Message:
    """As JSON. A key that is not needed, or that has no schema, is left as it is."""
    key, value, to_json = message.key, message.value, decoder.deserializer.to_json
    assert to_json
    others = message.other_keys
    if value and len(value) > (limit := decoder.reading.max_record_bytes):
        raise ValueError(too_large(limit))
    if key and decoder.reads_keys:
        try:
            key = to_json(message.key_schema + key, f"{message.topic}-key")
            others = {name: to_json(own, f"{message.topic}-key") for name, own in others.items()}
        except InputError:
            raise
        except ValueError:
            pass
    value = value and to_json(value, f"{message.topic}-value")
    return Message(*message[:4], key, value, *message[6:8], others)


class Outage:
    """Decides whether a failure of Kafka is waited out, or ends the run."""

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
        elif cause := lasting_cause(error):
            raise Refused(cause)
        self.out_of_range |= isinstance(error, errors.OffsetOutOfRangeError)
        self._health.failing(error)
        time.sleep(0.5)

    def over(self) -> None:
        self._missing_since, self.out_of_range = math.inf, False
        self._health.working()


@dataclass
class TopicSource:
    """Topics whose records come in the order of their times, as Kafka Streams reads a join's.

    It waits for a partition whose records are yet to be fetched, but not for a quiet one. It asks
    which are quiet every few seconds or, for an `exact_order`, whenever a newer record has come.
    """

    clients: Clients
    topics: Sequence[str]
    decoder: Decoder
    positions: dict[str, Any]
    partitions: Sequence[int] = ()
    stop_at_end: bool = False
    accept_gaps: bool = False
    group: str | None = None
    health: Health = field(default_factory=Health)
    exact_order: bool = False

    def __post_init__(self) -> None:
        self._offsets = Offsets(self.positions, self.accept_gaps)
        self._tombstones = Tombstones(self.clients, self._offsets)
        self._outage = Outage(self.health, self.accept_gaps)
        self._consumer: Any = None
        self._committer: Any = None  # Apart, so that no trouble with the group holds up reading.
        self._assigned: list[Any] = []
        self._fetched = Fetched()
        self._ends: dict[Any, int] = {}
        self._finish: dict[Any, int] | None = None
        self._probed = -math.inf

    def connect(self) -> None:
        """Refuse what is plainly a mistake. Any later trouble that may pass is waited out."""
        topics = self.clients.check(self.topics)
        if absent := set(self.partitions) - {p.partition for p in partitions_of(topics)}:
            raise InputError(f"{', '.join(self.topics)} has no partition {min(absent)}")
        if not all(topic.id for topic in topics.values()):
            log.warning("the broker gives no topic ids, so a re-created topic may go unnoticed")
        with self._enduring():
            self._verify()
            self._probe()

    @contextmanager
    def _enduring(self) -> Iterator[None]:
        try:
            yield
        except errors.LogTruncationError as error:
            self.close()
            for partition, start in error.divergent_offsets.items():
                self._offsets.truncated(partition, start)
            self._finish = None
        except Exception as error:  # After any of them the consumer may be wedged.
            self.close()
            self._outage.endure(error)

    def close(self) -> None:
        close(self._consumer)
        close(self._committer)
        self._fetched.clear()  # They will be fetched again.
        self._consumer, self._committer, self._assigned = None, None, []
        self.clients.close()

    def batches(self, room: Room) -> Iterator[Batch]:
        while not (self.stop_at_end and self._is_at_end()):
            yield self._next(room())
        yield Batch(ends=True)

    def _next(self, room: int) -> Batch:
        polled: dict[Any, list[Message]] = {}
        with self._enduring():
            self._pause_full_partitions()
            new = self._poll(waits=self._is_waiting())
            has_newer = any(own[-1].offset >= self._ends[p] for p, own in new.items())
            if self.exact_order and has_newer and len(self._assigned) > 1:
                self._probe()  # It waits behind any idle fetch.
            polled = new
        for partition, messages in polled.items():
            if self.decoder.reads_keys:
                self._tombstones.check(partition, messages)
            self._fetched.setdefault(partition, Queue()).add(decoded(messages, self.decoder))
        if self._is_waiting():
            return Batch()
        messages, parts, lasts = self._fetched.take_earliest(room, self._behind())
        for partition, last in lasts.items():
            self._offsets.set(partition, last.offset + 1, last.leader_epoch)
        return Batch(parts, Messages(messages))

    def _behind(self) -> set[Any]:
        """The partitions that are known to have records which were not fetched yet."""
        positions = {p: internals.position(self._consumer, p) for p in self._assigned}
        return {p for p, own in positions.items() if not own or own.offset < self._ends[p]}

    def _is_waiting(self) -> bool:
        return not (self._fetched and self._behind() <= self._fetched.keys())

    def _pause_full_partitions(self) -> None:
        """In a backlog the quiet ones too, since a fetch from those alone holds up the next."""
        if self._assigned:
            share = max(_LEAST_SHARE, _MOST_FETCHED // len(self._assigned))
            full = {p for p, queue in self._fetched.items() if len(queue.messages) >= share}
            wanted = (self._behind() or set(self._assigned)) - full
            self._consumer.pause(*set(self._assigned) - wanted)
            self._consumer.resume(*wanted)

    def _is_at_end(self) -> bool:
        ends = self._finish
        return ends is not None and all(self._offsets.get(p) >= end for p, end in ends.items())

    def _poll(self, waits: bool) -> dict[Any, list[Any]]:
        if not self._assigned or time.monotonic() > self._probed + PROBE_SECONDS:
            self._verify()
            self._probe()
        polled = poll(self._consumer) if waits else self._consumer.poll(0)
        if polled and self._verify():  # Fetches go by name: these may be a re-created topic's.
            return {}
        for partition in self._assigned:
            if partition not in polled and partition not in self._fetched:
                self._offsets.catch_up(partition, internals.position(self._consumer, partition))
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
        self._fetched.clear()
        self._consumer = consumer = self.clients.consumer()
        consumer.assign(wanted)
        ends = consumer.end_offsets(wanted, PATIENCE_MS)
        doubted = {} if self._finish else self._offsets.unchecked(ends)
        if self._outage.out_of_range:
            doubted = ends
        self._offsets.within(consumer.beginning_offsets(wanted, PATIENCE_MS), doubted)
        for partition in wanted:
            internals.seek(consumer, partition, self._offsets.position(partition))
        internals.validate(consumer, wanted, PATIENCE_MS / 1000)
        self._tombstones.start(wanted if self.decoder.reads_keys else [])
        if self._finish is None or not all(same):
            self._finish = ends
        self._assigned, self._ends = wanted, ends
        return True

    def _probe(self) -> None:
        """A frozen broker looks like an idle topic, until it is asked a question."""
        self._ends = ends = internals.end_offsets(self._consumer, self._assigned, PATIENCE_MS)
        self.health.lag = {p: max(0, end - self._offsets.get(p)) for p, end in ends.items()}
        self._probed = time.monotonic()
        if self.decoder.reads_keys:
            self._tombstones.note(ends)
        self._outage.over()

    def checkpointed(self, shard: Hashable) -> None:
        if not (self.group and self._assigned):
            return
        try:
            self._committer = self._committer or self.clients.consumer(self.group)
            commit(self._committer, self._offsets.to_commit(self._assigned), self.group)
        except Refused as error:
            log.warning("%s, so no offsets are committed to it; learning goes on", error)
            self.group = None
        except errors.KafkaError as error:
            log.debug("could not commit offsets: %s", error)


def commit(consumer: Any, offsets: dict[Any, Any], group: str) -> bool:
    """The group's offsets serve lag dashboards. Reading never starts from them."""
    try:
        with needing("Read", f"group {group}"):
            consumer.commit(offsets, timeout_ms=PATIENCE_MS)
    except errors.KafkaError as error:
        log.debug("could not commit offsets: %s", error)
        return False
    return True
