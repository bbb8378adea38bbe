"""A table of pairs and their labels, which the page keeps up to date."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import write_atomically
from streamsim._resolving.label_book import Pair, pair_of
from streamsim._tables.columns.cells import columns_of

from .._base.errors import InputError
from .._files.bookmark import stamp_of
from .._files.sheets import Sheet, read_sheet
from .._matching.inputs import OF_LABELS, SIDES, column_in, labelled_rows
from .._records.options import Reading
from .._views.table_output import table_bytes
from .findings import Answers, Subject

Row = dict[str, Any]
_WORDS = {True: "yes", False: "no", None: None}


class AnswerFile:
    """Its other rows and columns are kept, and so is whatever another program writes to it.

    With no path, it is in memory.
    """

    def __init__(self, path: Path | None, subject: Subject) -> None:
        if path and path.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"the page writes to {path}, so that must be a .csv or a .jsonl")
        self._path, self._subject, self._lock = path and path.resolve(), subject, threading.RLock()
        self._rows: list[tuple[Pair | None, bool | None, Row]] = []
        self._stamp: list[int] = []

    def rows(self) -> list[tuple[Pair | None, bool | None, Row]]:
        """Each with its pair, unless it is blank and names none, and its answer."""
        with self._lock:
            path = self._path
            if path and self._stamp != (stamp := stamp_of(path) if path.exists() else []):
                self._rows = self._read(path) if stamp and path.stat().st_size else []
                self._stamp = stamp
            return self._rows

    def _read(self, path: Path) -> list[tuple[Pair | None, bool | None, Row]]:
        sheet, name, found = read_sheet(str(path), Reading()), self._subject.name, []
        answers = {row: answer for row, _, answer in labelled_rows(sheet, name)}
        usual = {column_in(own, sheet): own for own in OF_LABELS if sheet.numbers}
        columns = {usual.get(own, own): sheet.cells(own) for own in sheet.columns}
        for place, cells in enumerate(zip(*columns.values(), strict=True)):
            row, pair = dict(zip(columns, cells, strict=True)), None
            with suppress(ValueError):
                each = ((row[f"{s}_id"], row.get(f"{s}_source"), n) for n, s in enumerate(SIDES))
                pair = pair_of(*(name(*own) for own in each))
            found.append((pair, answers.get(place), row))
        return found

    def sheet(self) -> Sheet:
        rows = [row for _, _, row in self.rows()]
        return Sheet(str(self._path or "the audit"), columns_of(rows), list(range(len(rows))))

    def answers(self) -> dict[Pair, bool]:
        """Oldest first."""
        latest = dict[Pair, bool]()
        for pair, answer, _ in self.rows():
            if pair and answer is not None:
                latest.pop(pair, None)
                latest[pair] = answer
        return latest

    def put(self, answers: Answers, more: Iterable[Row] = ()) -> None:
        """These pairs go to the end, each with any `more` cells. Return once they will last."""
        with self._lock:
            rows, more = [own for own in self.rows() if own[0] not in answers], iter(more)
            old = {pair: row for pair, _, row in self.rows() if pair in answers}
            for pair, answer in answers.items():
                ids = self._subject.ids(pair)
                row = old.get(pair, ids) | {"label": _WORDS[answer]} | next(more, {})
                if any(cell for name, cell in row.items() if name not in ids):
                    rows.append((pair, answer, row))
            if self._path:
                names = dict.fromkeys(n for _, _, row in rows for n in row) or OF_LABELS
                columns = {name: [row.get(name) for _, _, row in rows] for name in names}
                write_atomically(self._path, table_bytes(columns, self._path.suffix, True))
                self._stamp = stamp_of(self._path)
            self._rows = rows
