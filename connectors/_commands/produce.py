"""`streamsim produce`."""

import json
from collections.abc import Sequence
from contextlib import closing

from streamsim._engine.engine import Engine
from streamsim._inputs.records import Kind, Record

from .._base.errors import InputError, RunError
from .._base.progress import progress, total_bytes
from .._base.signals import stop_signals
from .._files.paths import expand
from .._files.source import FileSource
from .._iterators import as_object
from .._kafka.clients import Clients
from .._kafka.health import Health
from .._kafka.publisher import Publisher
from .._records.options import Reading
from .._records.text_use import TextUse
from .._running.screening import screening, usable
from .._running.session import decoder_for


def produce(
    files: Sequence[str],
    reading: Reading,
    clients: Clients,
    topic: str,
    partition: int | None,
    learner: str | None,
    in_order: bool,
) -> dict[str, int]:
    """Send each usable record as JSON, in the shape that `consume` reads without flags."""
    text = TextUse(Engine({"learner": learner}).reads_text) if learner else None
    paths = expand(files)
    decoder = decoder_for(reading, labels="optional" if reading.join_on else "needed", text=text)
    with closing(clients):
        partitions = clients.check([topic])[topic].partitions
    if partition is not None and partition not in partitions:
        raise InputError(f"{topic} has no partition {partition}")
    run = screening()
    with (
        stop_signals() as stop,
        progress(total_bytes(paths), "B") as on_read,
        closing(Publisher(clients, Health(), stop)) as publisher,
    ):
        source = FileSource(paths, decoder, on_read=on_read)
        source.interleaves = not (in_order or reading.join_on)
        try:
            for record in usable(source, run, stop):
                publisher.send(topic, _message(record, reading), partition=partition)
        finally:
            publisher.flush()
        if stop.is_set():
            raise RunError(f"stopped after sending {run.seen - run.rejected:,} records")
    return {"sent": run.seen - run.rejected, "rejected": run.rejected}


def _message(record: Record, reading: Reading) -> bytes:
    if record.sides != 1:
        value = as_object(record) | {"label": None if record.kind is Kind.RANKING else record.label}
    else:
        value = {"features": record.items[0], reading.target or "label": record.label}
        value |= {"id": record.ids and record.ids[0], "time": record.time}
    shown = {name: part for name, part in value.items() if part is not None}
    return json.dumps(shown, separators=(",", ":"), default=str).encode()
