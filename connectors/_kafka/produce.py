"""`streamsim produce`."""

import json
from collections.abc import Sequence
from contextlib import closing
from itertools import takewhile

from .._errors import InputError, RunError
from .._files.paths import expand
from .._files.source import FileSource
from .._iterators import as_pair, usable
from .._progress import progress
from .._reading import Reading
from .._run import stop_signals
from .._session import decoder_for
from .clients import Clients
from .health import Health
from .publisher import Publisher


def produce(
    files: Sequence[str], reading: Reading, clients: Clients, topic: str, partition: int | None
) -> dict[str, int]:
    """Send each usable record as JSON, in the shape that `consume` reads without flags."""
    paths, decoder = expand(files), decoder_for(reading, labels="needed")
    with closing(clients), clients.starting():
        partitions = clients.describe([topic])[topic].partitions
    if partition is not None and partition not in partitions:
        raise InputError(f"{topic} has no partition {partition}")
    sent, rejected = 0, list[str]()
    with stop_signals() as stop, progress(paths) as on_read:
        batches = FileSource(paths, lambda path: decoder, {}, on_read=on_read).batches()
        with closing(Publisher(clients, Health(), stop)) as publisher:
            try:
                for record in usable(
                    takewhile(lambda _: not stop.is_set(), batches), False, rejected
                ):
                    if len(record.items) == 2:
                        value = as_pair(record) | {"label": record.label}
                    else:
                        value = {
                            "features": record.items[0],
                            reading.target or "label": record.label,
                        }
                        value |= {"id": record.ids and record.ids[0], "time": record.time}
                    shown = {name: part for name, part in value.items() if part is not None}
                    publisher.send(
                        topic,
                        json.dumps(shown, separators=(",", ":")).encode(),
                        partition=partition,
                    )
                    sent += 1
            finally:
                publisher.flush()
        if stop.is_set():
            raise RunError(f"stopped after sending {sent:,} records")
    if len(rejected) > sent:
        raise InputError(f"most records were rejected, and {sent:,} sent. The first: {rejected[0]}")
    return {"sent": sent, "rejected": len(rejected)}
