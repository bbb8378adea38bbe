"""`streamsim consume`."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field

from .. import _journal
from .._catalogue import Catalogue
from .._errors import InputError
from .._job import Job
from .._monitor import Sessions, monitoring
from .._reading import Reading
from .._records.decoder import Decoder
from .._run import Sink, stop_signals
from .._session import Session
from .clients import Clients
from .health import Health
from .outputs import Outputs, Topics
from .publisher import Publisher
from .source import TopicSource


@dataclass
class Daemon:
    """The options of `consume`, and what a lone daemon and a group's worker both do with them."""

    job: Job
    clients: Clients
    topics: Sequence[str]
    outputs: Topics
    partitions: Sequence[int]
    group: str | None
    stop_at_end: bool
    accept_gaps: bool
    threshold: float
    items_wait: float
    metrics_host: str
    metrics_port: int | None
    health: Health = field(default_factory=Health)
    _catalogues: dict[Reading, Catalogue] = field(default_factory=dict)

    def check_outputs(self) -> None:
        names = [name for name in self.outputs if name]
        if loop := set(names) & set(self.topics):
            raise InputError(
                f"{min(loop)} cannot be both read and written: the daemon would feed itself"
            )
        with self.clients.starting():
            self.clients.describe([*self.topics, *names])

    def monitoring(self, sessions: Sessions) -> AbstractContextManager[None]:
        if self.metrics_port is None:
            return nullcontext()
        return monitoring(self.metrics_host, self.metrics_port, self.health, sessions)

    def session(self, saved: Session | None) -> Session:
        session = self.job.session(saved)
        session.engine.threshold = self.threshold
        return session

    def decoder(self, session: Session, stop: threading.Event) -> Decoder:
        reading = session.reading
        if reading.items and reading not in self._catalogues:  # A worker's partitions share one.
            self._catalogues[reading] = Catalogue(reading, self.items_wait, stop.is_set)
        decoder = session.decoder(catalogue=self._catalogues.get(reading))
        decoder.origin = ", ".join(self.topics)
        return decoder


def consume(daemon: Daemon, journal: bool | None, journal_bytes: int) -> Session:
    job = daemon.job
    if journal and not job.state:
        raise InputError("--journal needs --state")
    with stop_signals() as stop, job.folder() as folder, ExitStack() as stack:
        session = daemon.session(folder.saved if folder else None)
        stack.enter_context(daemon.monitoring(lambda: {"": session}))
        source = TopicSource(
            daemon.clients,
            daemon.topics,
            daemon.decoder(session, stop),
            session.topics,
            daemon.partitions,
            daemon.stop_at_end,
            daemon.accept_gaps,
            daemon.group,
            daemon.health,
        )
        stack.enter_context(closing(source))
        daemon.check_outputs()
        source.connect()

        publisher = stack.enter_context(closing(Publisher(daemon.clients, daemon.health, stop)))
        model = {"state": folder and str(folder.path.absolute())}
        sinks: list[Sink] = [
            Outputs(publisher, daemon.outputs, model, folder.snapshot_path if folder else None)
        ]
        if folder and (folder.marks["journal"] if journal is None else journal):
            sinks.append(_journal.Journal(folder.journal, folder.marks, session, journal_bytes))
        elif folder and folder.marks["journal"]:
            _journal.retire(folder.journal, folder.marks["journal"])
            folder.marks["journal"] = None
        job.run(session, folder, sinks).drive(source, stop)
    return session
