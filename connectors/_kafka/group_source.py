"""A consumer group as a source: one run for each partition that the group gives this worker.

A partition's state is a function of its offset, so any committed checkpoint is a valid place to go
on from. After every kind of trouble the worker therefore does one thing: it drops what it holds,
and takes the partition over again from the state topic.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from kafka import ConsumerRebalanceListener, errors

from streamsim._base.errors import FormatError, SettingsError

from .._base.batch import Batch, Room
from .._base.errors import RunError
from .._records.decoder import Decoder
from .._running.runs import Learning
from .._running.session import Session
from . import internals
from .clients import PATIENCE_MS, Clients, close
from .faults import needing
from .health import Health
from .offsets import Offsets, partitions_of
from .source import PROBE_SECONDS, Outage, commit, decoded, poll
from .state_topic import Fenced, Shard, Stalled, StateTopic, Stored, Writer

log = logging.getLogger("streamsim")

_AT_ONCE = 8  # Partitions taken over between two polls.
_LONGEST_CHECKPOINT = 15.0  # Seconds. A lost broker's partitions have new leaders by then.


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Notes that partitions came or went. It runs on the thread that sends heartbeats."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self.assigned: frozenset[Any] | None = None  # None during a rebalance.
        self.changed = threading.Event()

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assigned = None

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:  # Nothing is fetched until its checkpoint says from where.
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)
        self.assigned = frozenset(self._consumer.assignment())
        self.changed.set()


# Given a shard, its last checkpoint and how to store the next, makes its run and its decoder.
TakeOver: TypeAlias = Callable[
    [Shard, Stored | None, Callable[[Session], None]], tuple[Learning, Decoder]
]


@dataclass
class _Held:
    """What a worker keeps for one of its partitions."""

    decoder: Decoder
    offsets: Offsets
    writer: Writer
    finished: bool = False


@dataclass
class GroupSource:
    clients: Clients
    topics: Sequence[str]
    group: str
    state_topic: StateTopic
    take_over: TakeOver
    stop_at_end: bool
    accept_gaps: bool
    health: Health
    stop: threading.Event

    def __post_init__(self) -> None:
        self.runs: dict[Any, Learning] = {}
        self.summaries: dict[Any, dict[str, Any]] = {}  # At each partition's last checkpoint here.
        self._outage = Outage(self.health, self.accept_gaps)
        self._consumer: Any = None
        self._held: dict[Any, _Held] = {}
        self._not_before: dict[Any, float] = {}
        self._uncommitted: dict[Any, Any] = {}
        self._finish: dict[Any, int] = {}
        self._verified = self._probed = -math.inf
        self._all_done = False
        self._stalled: Stalled | None = None

    def join(self) -> None:
        self._consumer = self.clients.consumer(
            self.group,
            session_timeout_ms=15_000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=10_000,
        )
        self._listener = _Listener(self._consumer)
        self._consumer.subscribe(self.topics, listener=self._listener)
        if not self._finish:
            partitions = partitions_of(self.clients.describe(self.topics))
            self._finish = internals.end_offsets(self._consumer, partitions, PATIENCE_MS)

    def sessions(self) -> dict[str, Session]:
        return {f"{p.topic}/{p.partition}": run.session for p, run in dict(self.runs).items()}

    def close(self) -> None:
        for partition in list(self._held):
            self._drop(partition)
        close(self._consumer)
        self._consumer = self._stalled = None
        self.state_topic.close()
        self.clients.close()

    def batches(self, room: Room) -> Iterator[Batch]:
        while not self._all_done:
            try:
                with needing("Read", f"group {self.group}"):
                    yield from self._round(room())
            except errors.LogTruncationError as error:
                self._truncated(error.divergent_offsets)
            except (InterruptedError, FormatError, SettingsError, RunError):
                raise
            except Exception as error:
                self.close()
                self._outage.endure(error)
            yield Batch()

    def _truncated(self, starts: dict[Any, Any]) -> None:
        for partition in starts.keys() & self._held.keys():
            (offsets := self._held[partition].offsets).truncated(partition, starts[partition])
            with suppress(KeyError):  # It may not be assigned any more.
                internals.seek(self._consumer, partition, offsets.position(partition))

    def _round(self, room: int) -> Iterator[Batch]:
        if self._stalled:
            raise self._stalled
        if not self._consumer:
            self.join()
        most = min(room, self._consumer.config["max_poll_records"])
        is_busy = (
            self._listener.assigned
            and self._listener.assigned - self._held.keys() - self._not_before.keys()
        )
        polled = self._consumer.poll(0, most) if is_busy else poll(self._consumer, most)
        if self._listener.assigned is None:
            internals.rejoin(self._consumer)
        if polled or time.monotonic() > self._verified + PROBE_SECONDS:
            self._verify()
        for partition, messages in polled.items():
            held = self._held.get(partition)
            if held and (new := [m for m in messages if m.offset >= held.offsets.get(partition)]):
                batch = decoded(new, held.decoder, partition)
                held.offsets.set(partition, new[-1].offset + 1, new[-1].leader_epoch)
                yield batch
        yield from self._follow_assignment()
        for partition, held in list(self._held.items()):
            if partition not in polled and self._is_flowing(partition):
                held.offsets.catch_up(partition, internals.position(self._consumer, partition))
            at_end = held.offsets.get(partition) >= self._finish.get(partition, 0)
            ends = self.stop_at_end and at_end and not held.finished
            held.finished |= ends
            yield Batch(shard=partition, ends=ends)
        if self._stalled:
            raise self._stalled
        self._commit()
        if time.monotonic() > self._probed + (
            PROBE_SECONDS if polled or not self.stop_at_end else 0
        ):
            self._probe()

    def _is_flowing(self, partition: Any) -> bool:
        return (
            partition in (self._listener.assigned or ())
            and partition not in self._consumer.paused()
        )

    def _follow_assignment(self) -> Iterator[Batch]:
        assigned = self._listener.assigned
        if assigned is None:
            return
        if self._listener.changed.is_set():
            self._listener.changed.clear()
            self._not_before.clear()
            self.state_topic.forget_strays()
            for partition in self._held.keys() - assigned:
                yield Batch(shard=partition, leaves=True)
                self._drop(partition)
        due = [
            p
            for p in sorted(assigned - self._held.keys())
            if time.monotonic() >= self._not_before.get(p, 0)
        ]
        self._take_over_all(due[:_AT_ONCE])
        for partition in (waking := self._consumer.paused() & self._held.keys()):
            internals.seek(
                self._consumer, partition, self._held[partition].offsets.position(partition)
            )
            self._consumer.resume(partition)
        if waking:
            internals.validate(self._consumer, waking, PATIENCE_MS / 1000)

    def _take_over_all(self, partitions: list[Any]) -> None:
        """A few at a time, so that those already held go on learning."""
        if not partitions:
            return
        with ThreadPoolExecutor(_AT_ONCE) as pool:  # Fencing is mostly waiting.
            made = {
                p: pool.submit(self.state_topic.writer, Shard(self.group, *p)) for p in partitions
            }
        try:
            for partition, writer in made.items():
                self._take_over(partition, writer.result())
        finally:
            for partition in made.keys() - self._held.keys():
                if not made[partition].exception():
                    made[partition].result().close()

    def _take_over(self, partition: Any, writer: Writer) -> None:
        shard = Shard(self.group, *partition)
        stored = self.state_topic.read(shard)
        writer.chunks = stored.chunks if stored else 0
        run, decoder = self.take_over(shard, stored, partial(self._store, partition))
        offsets = Offsets(run.session.topics, self.accept_gaps)
        offsets.same_topic(shard.topic, self.clients.describe([shard.topic])[shard.topic])
        ends = internals.end_offsets(self._consumer, [partition], PATIENCE_MS)
        doubted = ends if self._outage.out_of_range else offsets.unchecked(ends)
        offsets.within(self._consumer.beginning_offsets([partition], PATIENCE_MS), doubted)
        self._held[partition], self.runs[partition] = _Held(decoder, offsets, writer), run
        # A rebalance may have come between the last owner's checkpoint and its commit.
        self._uncommitted |= offsets.to_commit([partition])
        log.info("took over %s partition %d at offset %d", *partition, offsets.get(partition))

    def _store(self, partition: Any, session: Session) -> None:
        try:
            if self._stalled:  # The next would only wait as long.
                raise self._stalled
            self._held[partition].writer.write(
                session.to_bytes(), session.engine.learned, self._waits_on
            )
        except Stalled as error:
            self._stalled = error
            self._drop(partition)
        except Fenced as error:
            log.warning("lost %s partition %d (%s)", *partition, error)
            self._drop(partition)
            # Give heartbeats time to tell whether it is still ours, so as not to fence its owner.
            heartbeat = self._consumer.config["heartbeat_interval_ms"] / 1000
            self._not_before[partition] = time.monotonic() + 1 + 2 * heartbeat

    def _waits_on(self, seconds: float) -> bool:
        """Whether to go on waiting for a checkpoint that has taken so long."""
        if seconds > PATIENCE_MS / 1000:
            self.health.failing(Stalled("a checkpoint is not being confirmed"))
        return seconds < (PATIENCE_MS / 1000 if self.stop.is_set() else _LONGEST_CHECKPOINT)

    def checkpointed(self, shard: Hashable) -> None:
        if held := self._held.get(shard):
            self._uncommitted |= held.offsets.to_commit([shard])
            self.summaries[shard] = self.runs[shard].session.summary()
            self._commit()

    def _drop(self, partition: Any) -> None:
        if held := self._held.pop(partition, None):
            held.writer.close()
            del self.runs[partition]
        self._uncommitted.pop(partition, None)
        with suppress(KeyError):  # It may not be assigned any more.
            self._consumer.pause(partition)

    def _commit(self) -> None:
        if (
            self._uncommitted
            and self._listener.assigned
            and commit(self._consumer, self._uncommitted, self.group)
        ):
            self._uncommitted = {}

    def _verify(self) -> None:
        topics = self.clients.describe(self.topics)
        for partition, run in self.runs.items():
            if run.session.topics[partition.topic]["id"] != topics[partition.topic].id:
                self._finish = {}
                raise ConnectionResetError(f"topic {partition.topic} was re-created")
        self._verified = time.monotonic()

    def _probe(self) -> None:
        ends = internals.end_offsets(self._consumer, list(self._held or self._finish), PATIENCE_MS)
        self.health.lag = {
            p: max(0, ends[p] - held.offsets.get(p)) for p, held in self._held.items()
        }
        self._probed = time.monotonic()
        if self._listener.assigned is not None and self._listener.assigned <= self._held.keys():
            self._outage.over()
        # A dead worker's partitions may yet come here, so the whole group has to be at the end.
        assigned = self._listener.assigned
        if (
            self.stop_at_end
            and assigned is not None
            and all(p in self._held and self._held[p].finished for p in assigned)
        ):
            committed = (self._consumer.committed(p, timeout_ms=PATIENCE_MS) for p in self._finish)
            self._all_done = all(
                (offset or 0) >= end
                for offset, end in zip(committed, self._finish.values(), strict=True)
            )
