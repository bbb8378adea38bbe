"""Prometheus metrics at /metrics, and a health check at /health."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from streamsim._engine.alarms import KINDS

from .._base.errors import InputError
from .._running.session import Session
from .health import Health

Sessions = Callable[[], Mapping[str, Session]]  # By the value of the `model` label.


class _Figures(Collector):
    def __init__(self, health: Health, sessions: Sessions) -> None:
        self._health, self._sessions = health, sessions

    def collect(self) -> Iterable[Metric]:
        yield GaugeMetricFamily(
            "streamsim_healthy", "1 while Kafka answers", self._health.trouble is None
        )
        lag = GaugeMetricFamily(
            "streamsim_lag", "Offsets not yet read", labels=["topic", "partition"]
        )
        for (topic, partition), behind in self._health.lag.items():
            lag.add_metric([topic, str(partition)], behind)
        yield lag
        families: dict[str, Any] = {}

        def add(kind: Any, name: str, help: str, value: float, /, **labels: str) -> None:
            family = families.setdefault(name, kind(f"streamsim_{name}", help, labels=list(labels)))
            family.add_metric(list(labels.values()), value)

        for model, session in self._sessions().items():
            own = {"model": model} if model else {}
            engine = session.engine
            for name, count in (engine.counts() | {"skipped": session.skipped}).items():
                if name.startswith("waiting"):
                    add(GaugeMetricFamily, name, "To be joined", count, **own)
                else:
                    add(CounterMetricFamily, name, "Over the state's whole life", count, **own)
            for name, value in engine.metrics.latest().items():
                if value is not None:
                    add(
                        GaugeMetricFamily,
                        f"recent_{name}",
                        "Over the last 1,000 labels",
                        value,
                        **own,
                    )
            for kind in KINDS:
                add(
                    GaugeMetricFamily,
                    "alarm",
                    "1 while a warning holds",
                    engine.is_ringing(kind),
                    **own,
                    kind=kind,
                )
        yield from families.values()


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def monitoring(host: str, port: int, health: Health, sessions: Sessions) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Figures(health, sessions))
    ProcessCollector(registry=registry)
    metrics = make_wsgi_app(registry)

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not environ["PATH_INFO"].startswith("/health"):
            page: Iterable[bytes] = metrics(environ, start_response)
            return page
        trouble = health.trouble
        status = "503 Service Unavailable" if trouble else "200 OK"
        start_response(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"unhealthy: {trouble}\n".encode() if trouble else b"ok\n"]

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = make_server(host, port, application, Server, _QuietHandler)
    except OSError as error:
        raise InputError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
