"""`streamsim consume`."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from streamsim._base.atomic_write import PRIVATE_FOLDER

from .._base.batch import Sink
from .._base.errors import InputError
from .._base.signals import stop_signals
from .._files.item_table import Catalogue
from .._kafka.group_source import GroupSource
from .._kafka.metrics_server import session_figures
from .._kafka.offsets import partitions_of
from .._kafka.publisher import Publisher
from .._kafka.sinks import Outputs
from .._kafka.state_topic import Shard, StateTopic, Stored
from .._kafka.subscription import Subscription
from .._records.decoder import Decoder
from .._records.options import Reading
from .._running.loop import drive
from .._running.runs import Learning
from .._running.session import Session
from .._state.folder import StateFolder
from .._state.job import Job
from .._state.journal import Journal, retire
from .._state.whole_join import bound_join
from .rehearsal import rehearse_learning


@dataclass
class ConsumeOptions:
    """The options of `consume`, and what a lone daemon and a group's worker both do with them."""

    job: Job
    kafka: Subscription
    threshold: float
    items_wait: float
    _catalogues: dict[Reading, Catalogue] = field(default_factory=dict)

    def session(self, saved: Session | None) -> Session:
        session = self.job.session(saved)
        session.engine.threshold = self.threshold
        return session

    def decoder(self, session: Session, stop: threading.Event) -> Decoder:
        reading = session.reading
        if reading.tables and reading not in self._catalogues:  # A worker's partitions share one.
            self._catalogues[reading] = Catalogue(
                reading, session.text_use(), self.items_wait, stop
            )
        return session.decoder(catalogue=self._catalogues.get(reading))


def consume(options: ConsumeOptions, journal: bool | None, journal_bytes: int) -> Session:
    job, kafka = options.job, options.kafka
    job.is_live = not kafka.stop_at_end
    if journal and not job.state:
        raise InputError("--journal needs --state")
    with stop_signals() as stop, job.folder() as folder, ExitStack() as stack:
        session = options.session(folder.saved if folder else None)
        bound_join(session, folder)
        stack.enter_context(kafka.monitoring(lambda: session_figures({"": session})))
        decoder, is_joined = options.decoder(session, stop), bool(session.reading.join_on)
        rehearse = partial(rehearse_learning, session.engine, stop)
        source, publisher = stack.enter_context(
            kafka.opened(decoder, session.topics, stop, is_joined, rehearse)
        )
        model = {"state": folder and str(folder.path.absolute())}
        sinks: list[Sink] = [
            Outputs(publisher, kafka.outputs, model, folder.snapshot_path if folder else None)
        ]
        if folder and (folder.marks["journal"] if journal is None else journal):
            job.is_live = False  # A replay could not tell when the daemon had caught up.
            sinks.append(Journal(folder.journal, folder.marks, session, journal_bytes))
        elif folder and folder.marks["journal"]:
            retire(folder.journal, folder.marks["journal"])
            folder.marks["journal"] = None
        drive(
            source,
            {None: job.run(session, folder, sinks, has_worked=lambda: session.engine.learned > 0)},
            stop,
        )
    return session


def consume_in_group(options: ConsumeOptions, state_topic_name: str) -> dict[str, Any]:
    """Run a worker. Return the figures of the partitions that it held."""
    job, kafka, clients = options.job, options.kafka, options.kafka.clients
    job.is_live = not kafka.stop_at_end
    if state_topic_name in (*kafka.topics, *kafka.outputs):
        raise InputError(f"the state topic {state_topic_name} must be used for nothing else")
    if clients.settings.get("acks", -1) not in (-1, "all"):
        raise InputError(
            "a worker checkpoints in transactions, which need the Kafka setting acks=all"
        )
    if job.reading.get("join_on") and len(kafka.topics) > 1:
        raise InputError(
            "in a group each partition of each topic has its own model, so a pair and its label on "
            "two topics would never meet; send both to one topic, keyed by --join-on's field, or "
            "run one daemon without --state-topic"
        )
    fresh = options.session(None)  # Bad settings should fail now, and not once a partition arrives.

    # Each partition has a producer of its own, with several sockets.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(
            resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2
        )

    def has_worked() -> bool:
        """One partition of junk says nothing against the options, if another has been learned."""
        if any(session.engine.learned for session in source.sessions().values()):
            return True
        return any(
            s.learned for shard, s in state_topic.read_all().items() if shard.group == kafka.group
        )

    def take_over(
        shard: Shard, stored: Stored | None, store: Callable[[Session], None]
    ) -> tuple[Learning, Decoder]:
        session, folder = options.session(stored and stored.session(shard)), None
        if job.state:  # A copy, for `inspect` and `load`. The state topic is what counts.
            (path := job.state / f"{shard.topic}-{shard.partition}").mkdir(
                PRIVATE_FOLDER, exist_ok=True
            )
            folder = StateFolder(path)
        files = folder.snapshot_path if folder else None
        outputs = Outputs(publisher, kafka.outputs, shard._asdict(), files)
        decoder = kafka.prepare(options.decoder(session, stop), stop)
        return job.run(session, folder, [outputs], [store], has_worked), decoder

    with stop_signals() as stop, job.folder(), ExitStack() as stack:
        publisher = stack.enter_context(closing(Publisher(clients, kafka.health, stop)))
        state_topic = StateTopic(clients, state_topic_name)
        source = GroupSource(
            clients,
            kafka.topics,
            str(kafka.group),
            state_topic,
            take_over,
            kafka.stop_at_end,
            kafka.accept_gaps,
            kafka.health,
            stop,
        )
        stack.enter_context(closing(source))
        stack.enter_context(kafka.monitoring(lambda: session_figures(source.sessions())))
        partitions = partitions_of(kafka.check_topics())
        kafka.prepare(Decoder(Reading()), stop)  # A registry that refuses it should be heard now.
        clients.at_start(lambda: state_topic.open(create_with=len(partitions)))
        if not kafka.stop_at_end:
            rehearse_learning(fresh.engine, stop)
        drive(source, source.runs, stop)
    shards = [p._asdict() | summary for p, summary in sorted(source.summaries.items())]
    counts = ("learned", "scored", "rejected", "snapshots")
    return {name: sum(shard[name] for shard in shards) for name in counts} | {"partitions": shards}
