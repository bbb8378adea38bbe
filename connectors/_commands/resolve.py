"""`streamsim resolve`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamsim._base.checks import listed
from streamsim._resolving.resolution import Options, Resolution
from streamsim._resolving.store import Store

from .._base.batch import Sink, Source
from .._base.errors import InputError
from .._base.policy import Policy
from .._base.progress import progress, total_bytes
from .._base.signals import stop_signals
from .._files.paths import expand
from .._files.sheets import read_sheet
from .._files.source import FileSource
from .._kafka.health import Health
from .._kafka.metrics_server import resolver_figures
from .._kafka.sinks import Outputs
from .._kafka.subscription import Subscription
from .._matching.audit import audited
from .._matching.columns import find_column
from .._matching.results import as_sheet
from .._records.changes import ChangeDecoder
from .._records.options import Reading
from .._running.loop import Idle, drive
from .._running.resolving import Listener, Notes, Resolving
from .._state.change_file import change_file
from .._state.folder import belongs_to_a_state, has_store
from .._state.overwriting import check_outputs
from .._state.rejected_log import RejectedLog
from .._state.resolver_store import store_to_read, store_to_write
from .._views.table_output import check_formats, write_tables
from .rehearsal import rehearse_resolving

log = logging.getLogger("streamsim")

_ENTITIES_IN_A_SHARD = 10**12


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
    ids: str | None = None
    republish: bool = False
    backup: Path | None = None
    audit: str | None = None
    http: tuple[str, int] | None = None

    def run(self) -> dict[str, Any]:
        """Return the summary."""
        self._check_outputs()  # Before a state folder is made.
        if self.republish and not (self.output or (self.kafka and self.kafka.outputs.output)):
            raise InputError("--republish needs -o or --output-topic")
        has_work = self.output or self.http or "kinds" in self.options
        if self.files or self.kafka or (self.state and has_work and has_store(self.state)):
            return self._resolve()
        if not self.state:
            raise InputError("name files, or give --bootstrap and --topic, or a --state to read")
        with store_to_read(self.state) as store:
            self._spare_recordings(msgspec.convert(store.progress().notes, Notes))
            return self._concluded(store)

    def _output_files(self) -> list[Path | None]:
        return [None if str(self.output) == "-" else self.output, self.entities]

    def _spare_recordings(self, notes: Notes) -> None:
        if notes.files:
            check_outputs(self._output_files(), (), notes.files)

    def _check_outputs(self) -> None:
        changes, _ = files = self._output_files()
        if changes and changes.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
            raise InputError("changes are written as .jsonl; --entities writes a table")
        if self.backup and (self.backup.suffix != ".sqlite" or belongs_to_a_state(self.backup)):
            raise InputError("--backup takes a name that ends in .sqlite, outside any state")
        if self.backup and self.backup.exists():
            raise InputError(f"{self.backup} is there already, and would be overwritten")
        check_formats([self.entities])
        check_outputs(files, self.files)

    def _concluded(self, store: Store) -> dict[str, Any]:
        if self.backup:
            store.back_up(self.backup)
        saved = store.progress()
        summary = saved.summary | {"rejected": saved.notes.get("rejected", 0)}
        if self.entities or self.audit:
            rows = np.array([(name, entity) for name, _, entity in store.records()], object)
            result: Any = dict(zip(("id", "entity"), rows.reshape(-1, 2).T, strict=True))
            write_tables({self.entities: result} if self.entities else {})
        if self.audit:
            sample = read_sheet(self.audit, Reading())
            summary["audit"] = audited(as_sheet("the entities", result, len(rows)), sample)
        if waiting := summary["waiting_labels"]:
            log.warning("%d of the labels name a record that is not here, and wait for it", waiting)
        return summary

    def _resolve(self) -> dict[str, Any]:
        paths = expand(self.files) if self.files else []
        with stop_signals() as stop, ExitStack() as stack:
            if self.http:
                from .._web import server, service

                listener = stack.enter_context(server.listening(*self.http))
            store = stack.enter_context(store_to_write(self.state))
            resolution, notes = self._resumed(store)
            self._spare_recordings(notes)
            notes.id = self.reading.get("id", notes.id)
            was_apart = notes.sources.ids == "separate"
            notes.sources.ids = self.ids or notes.sources.ids
            if len(resolution.index) and was_apart != (notes.sources.ids == "separate"):
                raise InputError(f"--ids {self.ids} would rename the records; use a new state")
            self._check_sources(notes, paths)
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
                sinks, listeners = [outputs], [outputs] * bool(kafka.outputs.output)
            else:
                on_read = stack.enter_context(progress(total_bytes(paths), "B"))
                source = FileSource(
                    paths, decoder, notes.files, self.follow, None, self.reread, on_read
                )
            if self.state:
                sinks.append(RejectedLog(self.state, notes.marks, Policy.rejected_bytes))
            is_daemon = bool(kafka or self.follow or self.http)
            if self.output:
                changes = change_file(self.output, notes, bool(self.state), is_daemon)
                listeners.append(stack.enter_context(changes))
            parts = resolution, store, notes, decoder, sinks, listeners
            run = Resolving(*parts, is_daemon=is_daemon)
            if self.options.get("ignore", old := resolution.options.ignore) != old:
                run.ignore(self.options["ignore"])
            if (
                not (kinds := self.options.get("kinds", {})).items()
                <= resolution.options.kinds.items()
            ):
                run.ask([kinds])
            if self.republish:
                run.republish()
            if kafka:
                stack.enter_context(kafka.monitoring(lambda: resolver_figures(run.summary)))
            if self.http:
                routes = service.routes_of(run, kafka.health if kafka else Health(None), self.state)
                stack.enter_context(server.serving(listener, routes))
            drive(source, {None: run}, stop)
            has_an_end = kafka.stop_at_end if kafka else not self.follow
            was_cut_short = stop.is_set() and has_an_end
            if self.http and not kafka:
                drive(Idle(), {None: run}, stop)
            run.checkpoint()  # It notes that all has been told.
            self._check_the_end(run, was_cut_short)
            return self._concluded(store)

    def _check_sources(self, notes: Notes, paths: Sequence[Path]) -> None:
        """Those that are said to be unique."""
        known = [path.name.partition(".")[0] for path in [*paths, *map(Path, notes.files)]]
        for name in self.options["rules"].unique if "rules" in self.options else ():
            if notes.sources.ids != "separate":
                raise InputError("--unique needs --ids separate, which keeps the sources apart")
            if name not in known and not self.kafka:
                raise InputError(f"there is no source {name}; the sources are {listed(known)}")

    def _check_the_end(self, run: Resolving, was_cut_short: bool) -> None:
        if was_cut_short and (self.entities or (self.output and not self.state)):
            raise InterruptedError(
                "it was stopped before the end of its input, so no result is written"
            )
        for name in self.options["rules"].columns if "rules" in self.options else ():
            if (
                run.router.names
                and find_column(name.partition(".")[0], map(str, run.router.names)) is None
            ):
                log.warning("a rule names %s, which no record has had", name)
        for pattern in self.options.get("ignore", ()) if run.router.names else ():
            root = pattern.partition(".")[0].casefold()
            if not any(
                fnmatchcase(str(n).partition(".")[0].casefold(), root) for n in run.router.names
            ):
                log.warning("--ignore %s matches no field; give another to correct it", pattern)

    def _resumed(self, store: Store) -> tuple[Resolution, Notes]:
        if store.is_empty():
            shard = min(self.kafka.partitions, default=0) if self.kafka else 0
            first_entity = 1 + shard * _ENTITIES_IN_A_SHARD
            return Resolution.empty(Options(**self.options), first_entity), Notes()
        saved = store.progress()
        for name, value in self.options.items():
            if name not in ("ignore", "kinds") and value != (
                before := getattr(saved.options, name)
            ):
                flag = "these" if name == "rules" else f"--{name}"
                raise InputError(f"{self.state} was started with {flag} {before}, not {value}")
        return store.resolution(), msgspec.convert(saved.notes, Notes)
