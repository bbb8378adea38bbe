"""A worker in a consumer group: one model for each partition that the group gives it.

A partition's state is a function of its offset, so any committed checkpoint is a valid place to go
on from. After every kind of trouble the worker therefore does one thing: it drops what it holds,
and takes the partition over again from the state topic.
"""

import logging
import math
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

from kafka import ConsumerRebalanceListener

from streamsim._errors import FormatError, SettingsError

from .._errors import InputError, RunError
from .._folder import StateFolder
from .._records.decoder import Decoder
from .._run import Run, Sink, stop_signals
from .._session import Session
from .clients import PATIENCE_MS, close
from .daemon import Daemon
from .offsets import Offsets, partitions_of
from .outputs import Outputs
from .publisher import Publisher
from .source import POLL_MS, PROBE_SECONDS, Outage, commit, decoded, poll
from .state_topic import Fenced, Shard, StateTopic, Writer

log = logging.getLogger("streamsim")


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the thread that sends heartbeats, so it only notes the change."""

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


@dataclass
class _Held:
    run: Run
    decoder: Decoder
    offsets: Offsets
    writer: Writer
    finished: bool = False


class Worker:
    def __init__(
        self, daemon: Daemon, state_topic: StateTopic, publisher: Publisher, stop: threading.Event
    ) -> None:
        self._daemon, self._state_topic, self._publisher, self._stop = (
            daemon,
            state_topic,
            publisher,
            stop,
        )
        self._clients, self._outage = daemon.clients, Outage(daemon.health, daemon.accept_gaps)
        self._consumer: Any = None
        self.held: dict[Any, _Held] = {}
        self.summaries: dict[Any, dict[str, Any]] = {}  # At each partition's last checkpoint here.
        self._not_before: dict[Any, float] = {}
        self._uncommitted: dict[Any, Any] = {}
        self._finish: dict[Any, int] = {}
        self._verified = self._probed = -math.inf
        self._all_done = False

    def join(self) -> None:
        self._consumer = self._clients.consumer(
            self._daemon.group,
            session_timeout_ms=15_000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=10_000,
        )
        self._listener = _Listener(self._consumer)
        self._consumer.subscribe(self._daemon.topics, listener=self._listener)
        if not self._finish:
            partitions = partitions_of(self._clients.describe(self._daemon.topics))
            self._finish = self._consumer.end_offsets(partitions, PATIENCE_MS)

    def work(self) -> None:
        while not (self._stop.is_set() or self._all_done):
            try:
                self._step()
            except InterruptedError:
                break
            except (FormatError, SettingsError, RunError, OverflowError):
                raise
            except Exception as error:
                self.close()
                self._outage.endure(error)
        for partition in list(self.held):
            self._checkpoint(partition)
        self._commit()

    def close(self) -> None:
        for partition in list(self.held):
            self._drop(partition)
        close(self._consumer)
        self._consumer = None
        self._clients.close()

    def _step(self) -> None:
        if not self._consumer:
            self.join()
        polled = poll(self._consumer)
        if self._listener.assigned is None:
            # kafka-python forgets a join that new partitions set off, if it ends between two polls.
            self._consumer._coordinator.request_rejoin()
        if polled or time.monotonic() > self._verified + PROBE_SECONDS:
            self._verify()
        for partition, messages in polled.items():
            held = self.held.get(partition)
            if held and (new := [m for m in messages if m.offset >= held.offsets.get(partition)]):
                batch = decoded(new, held.decoder)
                held.offsets.set(partition, new[-1].offset + 1)
                held.run.apply(batch)
        self._follow_assignment()
        for partition, held in list(self.held.items()):
            if not polled and self._is_flowing(partition):
                position = self._consumer.position(partition, POLL_MS) or 0
                held.offsets.set(partition, max(position, held.offsets.get(partition)))
            at_end = held.offsets.get(partition) >= self._finish.get(partition, 0)
            if self._daemon.stop_at_end and at_end and not held.finished:
                held.run.finish()
                held.finished = True
                self._checkpoint(partition)
            elif held.run.checkpoint_is_due():
                self._checkpoint(partition)
        self._commit()
        if time.monotonic() > self._probed + (
            PROBE_SECONDS if polled or not self._daemon.stop_at_end else 0
        ):
            self._probe()

    def _is_flowing(self, partition: Any) -> bool:
        return (
            partition in (self._listener.assigned or ())
            and partition not in self._consumer.paused()
        )

    def _follow_assignment(self) -> None:
        assigned = self._listener.assigned
        if assigned is None:
            return
        if self._listener.changed.is_set():
            self._listener.changed.clear()
            self._not_before.clear()
            for partition in self.held.keys() - assigned:
                self._checkpoint(partition)
                self._drop(partition)
        for partition in sorted(assigned - self.held.keys()):
            if time.monotonic() >= self._not_before.get(partition, 0):
                self._take_over(partition)
        for partition in self._consumer.paused() & self.held.keys():
            self._consumer.seek(partition, self.held[partition].offsets.get(partition))
            self._consumer.resume(partition)

    def _take_over(self, partition: Any) -> None:
        daemon, shard = self._daemon, Shard(str(self._daemon.group), *partition)
        with ExitStack() as stack:
            writer = stack.enter_context(closing(self._state_topic.writer(shard)))
            stored = self._state_topic.read(shard)
            writer.chunks = stored.chunks if stored else 0
            session = daemon.session(stored and stored.session(shard))
            offsets = Offsets(session.topics, daemon.accept_gaps)
            offsets.same_topic(shard.topic, self._clients.describe([shard.topic])[shard.topic])
            ends = self._consumer.end_offsets([partition], PATIENCE_MS)
            offsets.within(self._consumer.beginning_offsets([partition], PATIENCE_MS), ends)
            decoder = daemon.decoder(session, self._stop)
            self.held[partition] = _Held(
                self._run(session, shard, writer), decoder, offsets, writer
            )
            stack.pop_all()
        # A rebalance may have come between the last owner's checkpoint and its commit.
        self._uncommitted |= offsets.to_commit([partition])
        log.info("took over %s partition %d at offset %d", *partition, offsets.get(partition))

    def _run(self, session: Session, shard: Shard, writer: Writer) -> Run:
        job, folder = self._daemon.job, None
        if job.state:  # A copy, for `inspect` and `load`. The state topic is what counts.
            (job.state / f"{shard.topic}-{shard.partition}").mkdir(exist_ok=True)
            folder = StateFolder(job.state / f"{shard.topic}-{shard.partition}")
            folder.begin(session, job.policy)
        outputs = Outputs(
            self._publisher,
            self._daemon.outputs,
            shard._asdict(),
            folder.snapshot_path if folder else None,
        )
        sinks: list[Sink] = [outputs, folder] if folder else [outputs]

        def save(session: Session) -> None:
            writer.write(session.to_bytes(), session.engine.learned)
            if folder:
                folder.save(session)

        return Run(session, sinks, save, job.policy)

    def _checkpoint(self, partition: Any) -> None:
        held = self.held[partition]
        try:
            held.run.checkpoint()
        except Fenced as error:
            log.warning("lost %s partition %d (%s)", *partition, error)
            self._drop(partition)
            # Give heartbeats time to tell whether it is still ours, so as not to fence its owner.
            self._not_before[partition] = (
                time.monotonic() + 1 + 2 * self._consumer.config["heartbeat_interval_ms"] / 1000
            )
        else:
            self._uncommitted |= held.offsets.to_commit([partition])
            self.summaries[partition] = held.run.session.summary()

    def _drop(self, partition: Any) -> None:
        if held := self.held.pop(partition, None):
            held.writer.close()
        self._uncommitted.pop(partition, None)
        with suppress(KeyError):  # It may not be assigned any more.
            self._consumer.pause(partition)

    def _commit(self) -> None:
        if (
            self._uncommitted
            and self._listener.assigned
            and commit(self._consumer, self._uncommitted)
        ):
            self._uncommitted = {}

    def _verify(self) -> None:
        topics = self._clients.describe(self._daemon.topics)
        for partition, held in self.held.items():
            if held.run.session.topics[partition.topic]["id"] != topics[partition.topic].id:
                self._finish = {}
                raise ConnectionResetError(f"topic {partition.topic} was re-created")
        self._verified = time.monotonic()

    def _probe(self) -> None:
        ends = self._consumer.end_offsets(list(self.held or self._finish), PATIENCE_MS)
        self._daemon.health.lag = {
            p: max(0, ends[p] - held.offsets.get(p)) for p, held in self.held.items()
        }
        self._probed = time.monotonic()
        self._outage.over()
        # A dead worker's partitions may yet come here, so the whole group has to be at the end.
        assigned = self._listener.assigned
        if (
            self._daemon.stop_at_end
            and assigned is not None
            and all(p in self.held and self.held[p].finished for p in assigned)
        ):
            committed = (self._consumer.committed(p, timeout_ms=PATIENCE_MS) for p in self._finish)
            self._all_done = all(
                (offset or 0) >= end
                for offset, end in zip(committed, self._finish.values(), strict=True)
            )


def work(daemon: Daemon, state_topic_name: str) -> dict[str, Any]:
    """Run a worker. Return the figures of the partitions that it held."""
    if state_topic_name in (*daemon.topics, *daemon.outputs):
        raise InputError(f"the state topic {state_topic_name} must be used for nothing else")
    daemon.session(None)  # Bad settings should fail now, and not once a partition arrives.
    with (
        stop_signals() as stop,
        daemon.job.folder(),
        closing(Publisher(daemon.clients, daemon.health, stop)) as publisher,
    ):
        state_topic = StateTopic(daemon.clients, state_topic_name)
        worker = Worker(daemon, state_topic, publisher, stop)

        def sessions() -> dict[str, Session]:
            return {
                f"{p.topic}/{p.partition}": held.run.session
                for p, held in dict(worker.held).items()
            }

        with closing(worker), daemon.monitoring(sessions):
            daemon.check_outputs()
            with daemon.clients.starting():
                state_topic.open(
                    create_with=len(partitions_of(daemon.clients.describe(daemon.topics)))
                )
                worker.join()
            worker.work()
    shards = [p._asdict() | summary for p, summary in sorted(worker.summaries.items())]
    counts = ("learned", "scored", "rejected", "snapshots")
    return {name: sum(shard[name] for shard in shards) for name in counts} | {"partitions": shards}
