"""The topics that a daemon reads and writes, and how it is watched."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InputError
from .._records.decoder import Decoder
from .._records.deserializers import deserializer_for
from .clients import Clients, Topic
from .health import Health
from .metrics_server import Figures, monitoring
from .publisher import Publisher
from .registry import Registry
from .sinks import Topics
from .source import TopicSource


@dataclass
class Subscription:
    clients: Clients
    topics: Sequence[str]
    outputs: Topics
    partitions: Sequence[int]
    group: str | None
    stop_at_end: bool
    accept_gaps: bool
    metrics_host: str
    metrics_port: int | None
    schema_registry: str | None
    health: Health = field(default_factory=Health)
    _registry: Registry | None = None

    def check_topics(self) -> dict[str, Topic]:
        """Return those that are read."""
        names = [name for name in self.outputs if name]
        if loop := set(names) & set(self.topics):
            raise InputError(
                f"{min(loop)} cannot be both read and written: the daemon would feed itself"
            )
        found = self.clients.check([*self.topics, *names])
        return {name: found[name] for name in self.topics}

    def monitoring(self, figures: Figures) -> AbstractContextManager[None]:
        if self.metrics_port is None:
            return nullcontext()
        return monitoring(self.metrics_host, self.metrics_port, self.health, figures)

    def prepare(self, decoder: Decoder, stop: threading.Event) -> Decoder:
        """Make a decoder read these topics' messages."""
        decoder.origin = ", ".join(self.topics)
        if self.schema_registry:
            self._registry = self._registry or Registry(
                self.schema_registry, self.health, stop, decoder.is_raw
            )
        to_json = self._registry.to_json if self._registry else None
        decoder.deserializer = deserializer_for(decoder.reading, to_json)
        return decoder

    @contextmanager
    def opened(
        self,
        decoder: Decoder,
        positions: dict[str, Any],
        stop: threading.Event,
        exact_order: bool,
        rehearse: Callable[[], None],
    ) -> Iterator[tuple[TopicSource, Publisher]]:
        """For a daemon that is alone. It rehearses once the topics are known to be there."""
        with closing(self.clients):
            self.check_topics()
            how = self.partitions, self.stop_at_end, self.accept_gaps, self.group, self.health
            source = TopicSource(
                self.clients, self.topics, self.prepare(decoder, stop), positions, *how, exact_order
            )
            with closing(source), closing(Publisher(self.clients, self.health, stop)) as publisher:
                if not self.stop_at_end:
                    rehearse()
                source.connect()
                yield source, publisher
