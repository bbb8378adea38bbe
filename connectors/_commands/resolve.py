"""`streamsim resolve`."""

import json
import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamsim._resolving.resolution import Change, Options, Resolution
from streamsim._resolving.store import Store

from .._base.batch import Sink, Source
from .._base.errors import InputError
from .._base.policy import Policy
from .._base.progress import progress, total_bytes
from .._base.signals import stop_signals
from .._files.paths import expand
from .._files.source import FileSource
from .._kafka.metrics_server import resolver_figures
from .._kafka.sinks import Outputs
from .._kafka.subscription import Subscription
from .._records.changes import ChangeDecoder, Meanings
from .._records.options import Reading
from .._running.loop import drive
from .._running.resolving import Listener, Notes, Resolving
from .._state.append_log import LogFile
from .._state.rejected_log import RejectedLog
from .._state.resolver_store import store_to_read, store_to_write
from .._views.table_output import check_outputs, write_tables
from .rehearsal import rehearse_resolving

log = logging.getLogger("streamsim")

_ENTITIES_IN_A_SHARD = 10**12


class ChangeFile(Listener):
    """JSON Lines that go on from where the last commit left them. `-` is standard output.

    Any other file that is there already is added to if it `is_kept`, and else replaced.
    """

    def __init__(self, path: Path, marks: dict[str, Any], is_kept: bool) -> None:
        self._marks, self._name = marks, str(path.absolute())
        name, length = marks.get("output", ("", 0))
        if name != self._name:
            length = sys.maxsize if is_kept else 0
        self._file = None if str(path) == "-" else LogFile(path, length)
        self._marks["output"] = self._name, self._file.length if self._file else 0

    def tell(self, changes: Sequence[Change]) -> None:
        text = "".join(json.dumps(change._asdict()) + "\n" for change in changes)
        if not self._file:
            print(text, end="", flush=True)
            return
        self._file.path.touch()
        self._file.append(text.encode())
        self._file.sync()
        self._marks["output"] = self._name, self._file.length


@dataclass
class ResolveCommand:
    files: Sequence[str]
    follow: bool
    reread: bool
    kafka: Subscription | None
    state: Path | None
    output: Path | None
    entities: Path | None
    reading: Mapping[str, Any]
    options: Mapping[str, Any]  # Those of `Options` that were given.

    def run(self) -> dict[str, int]:
        """Return the summary."""
        self._check_outputs()
        if self.files or self.kafka:
            return self._resolve()
        if not self.state:
            raise InputError("name files, or give --bootstrap and --topic, or a --state to read")
        with store_to_read(self.state) as store:
            return self._concluded(store)

    def _check_outputs(self) -> None:
        check_outputs([self.entities], self.files)
        if self.output and str(self.output) != "-":
            if self.output.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
                raise InputError("changes are written as .jsonl; --entities writes a table")
            check_outputs([self.output, self.entities], list(map(str, expand(self.files))))

    def _concluded(self, store: Store) -> dict[str, int]:
        if self.entities:
            rows = np.array([(name, entity) for name, _, entity in store.records()], object)
            write_tables(
                {self.entities: dict(zip(("id", "entity"), rows.reshape(-1, 2).T, strict=True))}
            )
        saved = store.progress()
        summary = saved.summary | {"rejected": saved.notes.get("rejected", 0)}
        if waiting := summary["waiting_labels"]:
            log.warning("%d of the labels name a record that is not here, and wait for it", waiting)
        return summary

    def _resolve(self) -> dict[str, int]:
        paths = expand(self.files) if self.files else []
        with stop_signals() as stop, ExitStack() as stack:
            store = stack.enter_context(store_to_write(self.state))
            resolution, notes = self._resumed(store)
            notes.id = self.reading.get("id", notes.id)
            reading = replace(Reading(**self.reading), id=notes.id)
            decoder = ChangeDecoder.of_cells(reading)
            source: Source
            sinks, listeners = list[Sink](), list[Listener]()
            if kafka := self.kafka:
                opened = kafka.opened(
                    decoder, notes.topics, stop, exact_order=True, rehearse=rehearse_resolving
                )
                source, publisher = stack.enter_context(opened)
                outputs = Outputs(publisher, kafka.outputs, {})
                sinks, listeners = [outputs], [outputs]
            else:
                on_read = stack.enter_context(progress(total_bytes(paths), "B"))
                source = FileSource(
                    paths, decoder, notes.files, self.follow, None, self.reread, on_read
                )
            if self.state:
                sinks.append(RejectedLog(self.state, notes.marks, Policy.rejected_bytes))
            if self.output:
                listeners.append(ChangeFile(self.output, notes.marks, bool(self.state)))
            parts = resolution, store, notes, Meanings(decoder), sinks, listeners
            run = Resolving(*parts, is_daemon=bool(kafka or self.follow))
            if kafka:
                stack.enter_context(kafka.monitoring(lambda: resolver_figures(run.summary)))
            drive(source, {None: run}, stop)
            run.checkpoint()  # It notes that all has been told.
            return self._concluded(store)

    def _resumed(self, store: Store) -> tuple[Resolution, Notes]:
        if store.is_empty():
            shard = min(self.kafka.partitions, default=0) if self.kafka else 0
            first_entity = 1 + shard * _ENTITIES_IN_A_SHARD
            return Resolution.empty(Options(**self.options), first_entity), Notes()
        saved = store.progress()
        for name, value in self.options.items():
            if value != (before := getattr(saved.options, name)):
                raise InputError(f"{self.state} was started with --{name} {before}, not {value}")
        return store.resolution(), msgspec.convert(saved.notes, Notes)
