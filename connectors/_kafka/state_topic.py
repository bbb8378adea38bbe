"""Checkpoints in a compacted topic, one for each input partition.

A checkpoint is compressed and cut into chunks, keyed GROUP/TOPIC/PARTITION/N. A manifest keyed
GROUP/TOPIC/PARTITION/head follows them in the same transaction.
"""

import hashlib
import json
import math
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from typing import Any, NamedTuple

import zstandard
from kafka import TopicPartition, errors
from kafka.admin import ConfigResource

from streamsim._base import archive, upgrade
from streamsim._base.errors import FormatError

from .._base.errors import InputError, RunError
from .._running.session import Session
from . import internals
from .clients import PATIENCE_MS, Clients, MissingTopic, close
from .faults import Refused, explain, lasting_cause, needing

_SETTINGS = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 << 20),  # The open segment is never compacted, so keep it small.
    "segment.ms": str(3_600_000),
}
_OVERHEAD = 2048  # Bytes in a message besides its value.
_TRANSACTION_SECONDS = 20
_NEWS_SECONDS = 3  # For every broker to hear of a new topic.


class Shard(NamedTuple):
    """One input partition of one group, which has its own model."""

    group: str
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.group}/{self.topic}/{self.partition}"


class Stored(NamedTuple):
    checkpoint: bytes
    chunks: int
    learned: int

    def session(self, shard: Shard) -> Session:
        return Session.from_bytes(self.checkpoint, f"the checkpoint of {shard}")[0]


class Fenced(Exception):
    """The error that a checkpoint was not committed, most likely as another worker took over."""


class Stalled(Exception):
    """The error that a checkpoint got no answer."""


class StateTopic:
    def __init__(self, clients: Clients, name: str) -> None:
        self._clients, self.name = clients, name
        self._partitions, self.chunk_bytes = 1, 0
        self._consumers: dict[str, Any] = {}
        self._strays: dict[Shard, Stored] | None = None

    def open(self, create_with: int | None = None) -> None:
        """Check the topic's settings. If it is missing, create it with that many partitions."""
        try:
            self._clients.describe([self.name])
        except MissingTopic:
            if create_with is None:
                raise
            # Another worker may be quicker.
            with needing("Create", f"topic {self.name}"), suppress(errors.TopicAlreadyExistsError):
                self._clients.admin.create_topics(
                    {self.name: {"num_partitions": create_with, "configs": _SETTINGS}}
                )
            self._clients.admin.wait_for_topics([self.name])
        settings = self._settings()
        if settings.get("cleanup.policy") != "compact":
            raise InputError(
                f"state topic {self.name} has cleanup.policy={settings.get('cleanup.policy')}, "
                "under which retention would delete checkpoints; it must be compact"
            )
        most = min(
            int(settings["max.message.bytes"]),
            self._clients.settings.get("max_request_size", 1 << 20),
        )
        if most < 2 * _OVERHEAD:
            raise InputError(
                f"state topic {self.name} needs max.message.bytes of {2 * _OVERHEAD} or more"
            )
        self.chunk_bytes = most - _OVERHEAD

    def _settings(self) -> dict[str, str]:
        """A broker that has yet to hear of a new topic answers as if it were missing, or denied."""
        deadline = time.monotonic() + _NEWS_SECONDS
        while True:
            try:
                self._partitions = len(self._clients.describe([self.name])[self.name].partitions)
                found = self._clients.admin.describe_configs(
                    [ConfigResource("topic", self.name)], config_filter="all"
                )["topic"][self.name]
                if not found:  # kafka-python passes over the error.
                    raise Refused(f"Kafka denies this user DescribeConfigs on topic {self.name}")
                return {name: entry["value"] for name, entry in found.items()}
            except (MissingTopic, Refused):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def home(self, shard: Shard) -> int:
        return (
            zlib.crc32(f"{shard.group}/{shard.topic}".encode()) + shard.partition
        ) % self._partitions

    def writer(self, shard: Shard) -> "Writer":
        return Writer(self, shard, self._clients)

    def read(self, shard: Shard) -> Stored | None:
        """A shard's last checkpoint. It is elsewhere if the topic has gained partitions."""
        if at_home := self._read([self.home(shard)], shard).get(shard):
            return at_home
        if self._strays is None:
            self._strays = self._read(None, None, away_only=True)
        return self._strays.get(shard)

    def forget_strays(self) -> None:
        self._strays = None

    def close(self) -> None:
        while self._consumers:
            close(self._consumers.popitem()[1])

    def _consumer(self, isolation_level: str) -> Any:
        if isolation_level not in self._consumers:
            made = self._clients.consumer(None, isolation_level, fetch_max_wait_ms=10)
            self._consumers[isolation_level] = made
        return self._consumers[isolation_level]

    def read_all(self) -> dict[Shard, Stored]:
        return self._read(None, None)

    def _read(
        self, numbers: list[int] | None, only: Shard | None, away_only: bool = False
    ) -> dict[Shard, Stored]:
        partitions = [TopicPartition(self.name, n) for n in numbers or range(self._partitions)]
        found: dict[Shard, Stored] = {}
        with needing("Read", f"topic {self.name}"):
            # This end lies past open transactions too, so reading up to it waits them out.
            ends = self._consumer("read_uncommitted").end_offsets(partitions, PATIENCE_MS)
            consumer = self._consumer("read_committed")
            beginnings = consumer.beginning_offsets(partitions, PATIENCE_MS)
            for partition in partitions:
                span = beginnings[partition], ends[partition]
                for shard, stored in self._latest(consumer, partition, *span, only).items():
                    if not (away_only and self.home(shard) == partition.partition):
                        found[shard] = max(
                            stored, found.get(shard, stored), key=lambda s: s.learned
                        )
            consumer.unsubscribe()
        return found

    def _latest(
        self, consumer: Any, partition: Any, beginning: int, end: int, only: Shard | None
    ) -> dict[Shard, Stored]:
        """For one shard, read ever further back, since compaction may not have run for a while."""
        span = 32 if only else math.inf
        while beginning < end:
            start = int(max(beginning, end - span))
            found = self._scan(consumer, partition, start, end, only)
            if start == beginning and (
                broken := [shard for shard, stored in found.items() if not stored]
            ):
                if (
                    later := internals.end_offsets(consumer, [partition], PATIENCE_MS)[partition]
                ) <= end:
                    raise FormatError(
                        f"the checkpoint of {broken[0]} in {self.name} is damaged: it lacks chunks"
                    )
                end = later  # Compaction took its chunks, because a newer one has come.
            elif start == beginning or (only and found.get(only)):
                return {shard: stored for shard, stored in found.items() if stored}
            span *= 8
        return {}

    def _scan(
        self, consumer: Any, partition: Any, start: int, end: int, only: Shard | None
    ) -> dict[Shard, Stored | None]:
        consumer.assign([partition])
        consumer.seek(partition, start)
        values: dict[str, bytes] = {}
        found: dict[Shard, Stored | None] = {}
        reached, deadline = start, time.monotonic() + 3 * _TRANSACTION_SECONDS
        while reached < end:
            for message in consumer.poll(100).get(partition, ()):
                name, _, part = (message.key or b"").decode("utf-8", "replace").rpartition("/")
                if message.value is not None and (only is None or name == str(only)):
                    if part == "head":
                        found[_shard(name)] = self._assemble(name, message.value, values)
                    else:
                        values[f"{name}/{part}"] = message.value
            if (position := consumer.position(partition, PATIENCE_MS) or reached) > reached:
                reached, deadline = position, time.monotonic() + 3 * _TRANSACTION_SECONDS
            elif time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"reading {self.name} has stalled")
        return found

    def _assemble(self, name: str, head: bytes, values: dict[str, bytes]) -> Stored | None:
        origin = f"the checkpoint of {name} in {self.name}"
        with archive.opening(origin):
            manifest = json.loads(head)
            upgrade.check_version(manifest["format"], origin)
            packed = b"".join(values.pop(f"{name}/{n}", b"") for n in range(manifest["chunks"]))
            if hashlib.sha256(packed).hexdigest() != manifest["sha256"]:
                return None
            return Stored(zstandard.decompress(packed), manifest["chunks"], manifest["learned"])


def stored_sessions(clients: Clients, name: str, group: str | None) -> dict[str, Session]:
    """Every partition's last checkpoint, for a merge."""
    topic = StateTopic(clients, name)

    def read() -> dict[Shard, Stored]:
        with closing(topic):
            topic.open()
            return {
                shard: s for shard, s in topic.read_all().items() if group in (None, shard.group)
            }

    with closing(clients):
        stored = clients.at_start(read)
    if not stored:
        raise InputError(f"{name} holds no checkpoint" + (f" of group {group}" if group else ""))
    if len(groups := sorted({shard.group for shard in stored})) > 1:
        raise InputError(f"{name} holds the groups {', '.join(groups)}; choose one with --group")
    return {str(shard): stored[shard].session(shard) for shard in sorted(stored)}


def _shard(name: str) -> Shard:
    with archive.opening(f"the state topic's key {name!r}"):
        group, topic, partition = name.rsplit("/", 2)
        return Shard(group, topic, int(partition))


class Writer:
    """The transactional producer of one shard's checkpoints. Making one fences off the last."""

    def __init__(self, topic: StateTopic, shard: Shard, clients: Clients) -> None:
        self._topic, self._shard = topic, shard
        self.chunks = 0  # In the last checkpoint.
        self._id = f"streamsim/{topic.name}/{shard}"
        self._producer = clients.producer(
            transactional_id=self._id,
            transaction_timeout_ms=1000 * _TRANSACTION_SECONDS,
            batch_size=min(1 << 14, topic.chunk_bytes),
            linger_ms=0,
        )
        try:
            with needing("Write", f"transactional id {self._id}"):
                self._producer.init_transactions()
        except BaseException:
            self.close()
            raise

    def write(
        self,
        checkpoint: bytes,
        learned: int,
        waits_on: Callable[[float], bool] = lambda seconds: seconds < _TRANSACTION_SECONDS,
    ) -> None:
        packed, size = zstandard.compress(checkpoint, 1), self._topic.chunk_bytes
        chunks = [packed[start : start + size] for start in range(0, len(packed), size)]
        manifest = {
            "format": upgrade.VERSION,
            "chunks": len(chunks),
            "learned": learned,
            "sha256": hashlib.sha256(packed).hexdigest(),
        }
        messages = {
            **dict.fromkeys(map(str, range(self.chunks))),  # Tombstones, unless overwritten.
            **{str(n): chunk for n, chunk in enumerate(chunks)},
            "head": json.dumps(manifest).encode(),
        }

        def transact() -> None:
            self._producer.begin_transaction()
            name, home = self._topic.name, self._topic.home(self._shard)
            keyed = ((f"{self._shard}/{part}".encode(), value) for part, value in messages.items())
            for sent in [
                self._producer.send(name, value, key, partition=home) for key, value in keyed
            ]:
                sent.get()  # Its error says more than the commit's would.
            self._producer.commit_transaction()

        try:
            _while(waits_on, transact)
        except errors.KafkaError as error:
            is_id = isinstance(error, errors.TransactionalIdAuthorizationFailedError)
            resource = f"transactional id {self._id}" if is_id else f"topic {self._topic.name}"
            if cause := lasting_cause(error, "Write", resource):
                raise RunError(cause) from None
            raise Fenced(explain(error)) from error
        self.chunks = len(chunks)

    def close(self) -> None:
        close(self._producer)


def _while(waits_on: Callable[[float], bool], work: Callable[[], None]) -> None:
    """kafka-python would wait for a commit for ever."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    started = time.monotonic()
    while not wait([outcome], 0.2).done:
        if not waits_on(time.monotonic() - started):
            raise Stalled("a checkpoint was not confirmed")
    outcome.result()
