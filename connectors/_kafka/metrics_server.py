"""Prometheus metrics at /metrics, and a health check at /health."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from streamsim._window.alarms import KINDS

from .._base.errors import InputError
from .._running.session import Session
from .health import Health


class Figure(NamedTuple):
    kind: Any
    name: str
    help: str
    value: float
    labels: Mapping[str, str] = {}


Figures = Callable[[], Iterable[Figure]]
_WHOLE_LIFE = "Over the state's whole life"
_MOST_CLUSTERS = 40


def session_figures(sessions: Mapping[str, Session]) -> Iterator[Figure]:
    """They come by the value of the `model` label."""
    for model, session in sessions.items():
        own, engine = {"model": model} if model else {}, session.engine
        for name, count in (engine.counts() | {"skipped": session.skipped}).items():
            if name.startswith("waiting"):
                yield Figure(GaugeMetricFamily, name, "To be joined", count, own)
            else:
                yield Figure(CounterMetricFamily, name, _WHOLE_LIFE, count, own)
        for name, value in engine.metrics.latest().items():
            if value is not None:
                help = "Over the last 1,000 labels"
                yield Figure(GaugeMetricFamily, f"recent_{name}", help, value, own)
        for kind in KINDS:
            is_on, labels = engine.is_ringing(kind), own | {"kind": kind}
            yield Figure(GaugeMetricFamily, "alarm", "1 while a warning holds", is_on, labels)
        yield Figure(CounterMetricFamily, "takeovers", _WHOLE_LIFE, engine.monitor.takeovers, own)
        if last := engine.snapshots.trail.last:
            help = "In the last snapshot"
            yield Figure(GaugeMetricFamily, "snapshot_changed", help, last.changed, own)
            yield Figure(GaugeMetricFamily, "snapshot_change", help, last.change, own)
            for cluster in last.cluster_summaries[:_MOST_CLUSTERS]:
                labels = own | {"cluster": str(cluster["id"])}
                yield Figure(GaugeMetricFamily, "cluster_share", help, cluster["share"], labels)


def resolver_figures(summary: Mapping[str, int]) -> Iterator[Figure]:
    for name, count in summary.items():
        if name in ("merges", "splits", "rejected"):
            yield Figure(CounterMetricFamily, name, _WHOLE_LIFE, count)
        else:
            yield Figure(GaugeMetricFamily, name, "At the last commit", count)


class _Collector(Collector):
    def __init__(self, health: Health, figures: Figures) -> None:
        self._health, self._figures = health, figures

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
        for kind, name, help, value, labels in self._figures():
            family = families.setdefault(name, kind(f"streamsim_{name}", help, labels=list(labels)))
            family.add_metric(list(labels.values()), value)
        yield from families.values()


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


def registry_of(health: Health, figures: Figures) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(health, figures))
    ProcessCollector(registry=registry)
    return registry


@contextmanager
def monitoring(host: str, port: int, health: Health, figures: Figures) -> Iterator[None]:
    metrics = make_wsgi_app(registry_of(health, figures))

    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not environ["PATH_INFO"].startswith("/health"):
            page: Iterable[bytes] = metrics(environ, start_response)
            return page
        text, status = health.report()
        start_response(f"{status} {status.phrase}", [("Content-Type", "text/plain; charset=utf-8")])
        return [text.encode()]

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
