"""`streamsim dedupe`, `link`, `suggest` and `explain`, and the reading of their tables."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from streamsim._tables.columns.cells import columns_of
from streamsim._tables.entities.rules import Rules
from streamsim._tables.review.explaining import Explanation
from streamsim._tables.scoring.labels import Labels

from .._base.errors import InputError
from .._base.progress import progress
from .._files.sheets import Sheet, read_sheet
from .._matching import tasks
from .._matching.audit import Audit
from .._matching.inputs import Inputs, TableOptions
from .._matching.matching import STEPS, Matching
from .._matching.results import as_arrays
from .._records.options import Reading
from .._running.session import Session
from .._state.folder import read_session
from .._state.overwriting import check_outputs
from .._views.table_output import check_formats, write_tables

log = logging.getLogger("streamsim")


def _names(files: Sequence[str]) -> list[str]:
    """A source is called by its file's name, up to the first dot."""
    names = [Path(file).name.partition(".")[0] for file in files]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"two sources are called {name}; give their files different names")
    return names


def _audit(file: str | None, inputs: Inputs) -> Audit | None:
    return Audit(read_sheet(file, Reading()), inputs.row_of) if file else None


@dataclass
class TableCommand:
    """The options that the commands share, and the commands. Most return a summary."""

    files: Sequence[str]
    state: Path | None
    output: Path | None
    reading: Mapping[str, Any]
    options: TableOptions
    labels: Sequence[str] = ()

    def read(
        self,
        state: Path | None,
        more: Sequence[Path | None] = (),
        are_sources: bool = False,
        is_review: bool = False,
    ) -> tuple[Inputs, Session | None]:
        """The tables, and any state that has learned. `more` are further outputs."""
        check_formats([self.output, *more])
        saved = read_session(state) if state else None
        read = [*self.files, *self.labels]
        check_outputs([self.output, *more], read, saved.files if saved else None, is_review)
        if saved and saved.engine.trainer.sides != 2:
            raise InputError(f"{state} has learned from labelled items; this needs one of pairs")
        session = Session.for_using(saved, self.reading) if saved and saved.engine.learned else None
        reading = Reading(**self.reading)
        known = session.engine.model.field_names() if session else ()
        if session:  # Its fields of text are for its learner alone.
            reading = replace(session.reading, text=reading.text)
        lists = (own for key in ("ignore", "features", "text") for own in self.reading.get(key, ()))
        named = [name for own in lists for name in own.split(",")]
        sheets = [read_sheet(file, reading) for file in self.files]
        names = _names(self.files) if are_sources else ()
        return Inputs(sheets, self.options, reading, named, known, names), session

    @contextmanager
    def _matching(self, inputs: Inputs, session: Session | None) -> Iterator[Matching]:
        with progress(STEPS, " steps") as on_done:
            yield Matching(inputs, session, self.with_files(inputs, Labels()), on_done)

    def with_files(self, inputs: Inputs, labels: Labels) -> Labels:
        for file in self.labels:
            labels = labels.and_then(inputs.labels(read_sheet(file, Reading())))
        return labels

    def dedupe(
        self,
        threshold: float,
        full: bool,
        links: Path | None,
        consolidated: Path | None,
        previous: str | None,
        audit: str | None,
        rules: Rules,
    ) -> dict[str, Any]:
        earlier = read_sheet(previous, Reading()) if previous else None
        inputs, session = self.read(self.state, [links, consolidated], len(self.files) > 1)
        sample = _audit(audit, inputs)
        with self._matching(inputs, session) as matching:
            found = tasks.Deduplicated(matching, threshold, rules, earlier)
        summary, tables = found.summary(sample), {self.output: found.columns(full)}
        more = (links, found.links), (consolidated, found.consolidated)
        tables |= {path: make() for path, make in more if path}
        write_tables({path: as_arrays(columns) for path, columns in tables.items()})
        return summary

    def explain(
        self, ids: Sequence[str], threshold: float, previous: str | None, rules: Rules
    ) -> Explanation:
        earlier = read_sheet(previous, Reading()) if previous else None
        with self._matching(*self.read(self.state, are_sources=len(self.files) > 1)) as matching:
            return tasks.explain(matching, ids, threshold, rules, earlier)

    def link(
        self, threshold: float, top: int | None, one_to_one: bool, full: bool, audit: str | None
    ) -> dict[str, Any]:
        inputs, session = self.read(self.state)
        sample = _audit(audit, inputs)
        with self._matching(inputs, session) as matching:
            columns, summary = tasks.link(matching, threshold, top, one_to_one, full, sample)
        write_tables({self.output: as_arrays(columns)})
        return summary

    def suggest(self, count: int, seed: int, random: bool) -> dict[str, Any]:
        if (state := self.state) and not self.files:
            return self._suggest_for_resolver(state, count, seed, random)
        state = state if state and state.exists() else None
        with self._matching(*self.read(state, (), len(self.files) > 2, True)) as matching:
            columns, summary = tasks.suggest(matching, count, seed, random)
        write_tables({self.output: as_arrays(columns)}, for_review=True)
        flag = "--audit" if random else "--labels"
        log.info("Mark each label yes or no, then give it as %s %s", flag, self.output or "FILE")
        return summary

    def _suggest_for_resolver(
        self, state: Path, count: int, seed: int, random: bool
    ) -> dict[str, Any]:
        """Its records are taken as a table, with its labels."""
        from .._running.resolving import Notes
        from .._state.resolver_store import store_to_read

        check_formats([self.output])
        with store_to_read(state) as store:
            saved = store.progress()
            notes = msgspec.convert(saved.notes, Notes)
            check_outputs([self.output], self.labels, notes.files, is_review=True)
            records, labels = list(store.records()), store.labels()
        kinds = saved.options.kinds | dict(self.options.kinds)
        options = replace(self.options, missing=saved.options.missing, kinds=kinds)
        cells = columns_of([fields for _, fields, _ in records])
        sheet = Sheet(str(state), cells, [name for name, _, _ in records])
        with progress(STEPS, " steps") as on_done:
            inputs = Inputs([sheet], options, Reading(**self.reading))
            rows = {name: row for row, name in enumerate(inputs.table.ids)}
            labels = [(pair, label) for pair, label in labels if rows.keys() >= set(pair)]
            pairs = [sorted(rows[name] for name in pair) for pair, _ in labels]
            known = Labels.of(pairs, [label.is_match for _, label in labels])
            matching = Matching(inputs, None, self.with_files(inputs, known), on_done)
            columns, summary = tasks.suggest(matching, count, seed, random)
        write_tables({self.output: as_arrays(columns)}, for_review=True)
        hint = "Mark each label yes or no, then: streamsim resolve %s%s --state %s"
        log.info(hint, "--audit " * random, self.output or "FILE", state)
        return summary
