"""From sheets to the records that are matched."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamsim._base.checks import brief, identifier, listed
from streamsim._base.errors import warn
from streamsim._base.types import Array
from streamsim._engine.engine import Engine
from streamsim._feeding.batches import item_rows
from streamsim._inputs.mixed_items import WHOLE
from streamsim._inputs.records import Record
from streamsim._tables.table import Table

from .._base.errors import InputError
from .._files.sheets import NO_ROW_IS_LOST, Sheet
from .._records.cells import is_missing
from .._records.column_roles import Expect
from .._records.row_reader import Layout
from .._running.session import Session
from .columns import find_column, say_if_few_are_shared, spellings, unified, unknown_column

log = logging.getLogger("streamsim")

_SAMPLED = 2000  # Cells of a column, from all over it, that decide what it holds.


@dataclass
class TableOptions:
    """What the three tasks all take, besides the options of `Reading`."""

    left_id: str | None = None
    right_id: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    truth: str | None = None


class Side:
    """One table's records."""

    def __init__(
        self,
        sheet: Sheet,
        id: str | None,
        options: TableOptions,
        session: Session,
        known: dict[str, str],
    ) -> None:
        """`known` is the spelling of each column's name so far."""
        if not sheet.numbers:
            raise InputError(f"{sheet.name} is empty: it holds no usable records")
        self.sheet, columns = sheet, dict(sheet.columns)
        self.truth = _take(options.truth, columns, sheet) if options.truth else None
        self.id_column = find_column(id or "id", columns)
        if id and self.id_column is None:  # It may be named as it is to be renamed.
            olds = (find_column(old, columns) for old, new in options.rename.items() if new == id)
            if (old := next(filter(None, olds), None)) is None:
                raise unknown_column(id, [sheet])
            self.id_column = old
        self.ids = sheet.numbers if self.id_column is None else columns.pop(self.id_column)
        columns = unified(columns, options.rename, known)
        self.items = self._read(columns, session)
        self._check_ids()

    def _read(self, columns: dict[str, list[Any]], session: Session) -> list[Any]:
        """The items. The compared columns become `cells`."""
        tidy = {n: [c.strip() if type(c) is str else c for c in own] for n, own in columns.items()}
        sample = {name: _sampled(cells) for name, cells in tidy.items()}
        reading, engine = replace(session.reading, id="\0"), session.engine
        layout = Layout(
            list(tidy), reading, Expect.CATALOGUE, sample, self.sheet.decimal, engine.reads_text
        )
        if not any(isinstance(kept, int) or kept for kept in layout.kept):
            raise InputError(f"{self.sheet.name} has no column to compare: {layout.describe()}")
        ids = f"; ids {self.id_column}" if self.id_column else ""
        log.info("%s: %s", self.sheet.name, layout.describe(ids))
        self.cells = {n: own for n, own in columns.items() if n not in layout.features.left_out}
        items = []
        for row, cells in enumerate(zip(*tidy.values(), strict=True)):
            try:
                items.append(layout.record(cells).items[0])
            except ValueError as error:
                raise InputError(f"{self.sheet.where(row)}: {error}. {NO_ROW_IS_LOST}") from None
        records: Any = session.encoded([Record((item,)) for item in items])
        return _known_to(engine, [record.items[0] for record in records], self.sheet.name)

    def _check_ids(self) -> None:
        seen = set[Any]()
        for row, name in enumerate(map(id_text, self.ids)):
            if not name or name in seen:
                fault = f": id {brief(name)} is repeated" if name else " has no id"
                raise InputError(f"{self.sheet.where(row)}{fault}; name a column of unique ids")
            seen.add(name)


def id_text(name: Any) -> str:
    return "" if name is None else (name if type(name) is str else str(identifier(name))).strip()


def _take(name: str, columns: dict[str, list[Any]], sheet: Sheet) -> list[Any]:
    if (found := find_column(name, columns)) is None:
        raise unknown_column(name, [sheet])
    return columns.pop(found)


def _sampled(cells: list[Any]) -> list[Any]:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    half = _SAMPLED // 2
    counts_up = len(filled) > half and str(filled[half - 1]) in (str(half - 1), str(half))
    return filled[:half] if counts_up else filled[:: 1 + len(filled) // _SAMPLED]


def _known_to(engine: Engine, items: list[Any], table: str) -> list[Any]:
    """Without the columns that a model never saw, which would only blur what it did learn.

    It may have missed a column that few records have by chance, so that one stays.
    """
    counts = Counter(name for item in items if isinstance(item, Mapping) for name in item)
    fields = engine.model.field_names()
    if not (counts and fields):
        return items
    if fields == {WHOLE}:  # It learned from plain strings.
        return [" ".join(map(str, item.values())) for item in items]
    unknown = {name for name in counts if fields.isdisjoint([name, name.partition("=")[0]])}
    if len(unknown) == len(counts):
        raise InputError(
            f"the model has seen none of the columns of {table} ({listed(sorted(counts))}); "
            f"it learned from {listed(sorted(fields))}"
        )
    if engine.reads_text:
        unknown = {name for name in unknown if counts[name] * engine.model.seen > 5 * len(items)}
    if not unknown:
        return items
    warn(f"{table}: leaving out {listed(sorted(unknown))}, which the model never saw")
    return [{name: item[name] for name in item.keys() - unknown} for item in items]


class Inputs:
    """One table, or two that are to be linked. Their records are numbered on from 0."""

    def __init__(
        self, sheets: Sequence[Sheet], options: TableOptions, session: Session, named: Sequence[str]
    ) -> None:
        """`named` is the columns that other options name, which must be there."""
        reading, trainer = session.reading, session.engine.trainer
        every = [name for sheet in sheets for name in (*sheet.columns, *options.rename.values())]
        for name in *options.rename, *named:
            if every and "*" not in name and find_column(name, every) is None:
                raise unknown_column(name, sheets)
        known, ids = spellings(trainer.model.field_names()), (options.left_id, options.right_id)
        self.sides = [
            Side(sheet, own or reading.id, options, session, known)
            for sheet, own in zip(sheets, ids, strict=False)
        ]
        if len(sheets) == 2:
            say_if_few_are_shared(sheets, *(list(side.cells) for side in self.sides))
        try:
            features, rows = item_rows(
                trainer, [item for side in self.sides for item in side.items]
            )
        except ValueError as error:
            raise InputError(f"{' or '.join(sheet.name for sheet in sheets)}: {error}") from None
        for side in self.sides:
            side.items.clear()  # The rows hold all that is needed of them.
        self.ids = self.column(side.ids for side in self.sides)
        split = len(self.sides[0].ids) if len(sheets) == 2 else 0
        self.table = Table(self.column([map(id_text, self.ids)]), features, rows, split)

    @staticmethod
    def column(parts: Any) -> Array:
        return np.fromiter((cell for part in parts for cell in part), object)

    def cells(self, name: str, as_read: bool = False) -> Array:
        """One column of all the records: one that is compared, or one of the sheets' own."""
        columns = ((s.sheet.columns if as_read else s.cells).get(name) for s in self.sides)
        each = zip(self.sides, columns, strict=True)
        return self.column(own or [None] * len(s.ids) for s, own in each)

    def truth(self) -> Array | None:
        """A number for each record's true entity, or -1 where that is not known."""
        if self.sides[0].truth is None:
            return None
        numbers: dict[str, int] = {}
        cells = (cell for side in self.sides for cell in side.truth or ())
        return np.array(
            [-1 if is_missing(c) else numbers.setdefault(id_text(c), len(numbers)) for c in cells]
        )

    def counts(self) -> dict[str, Any]:
        left_out = sum(side.sheet.left_out for side in self.sides)
        return {"records": len(self.ids)} | ({"left_out": left_out} if left_out else {})

    def blanks(self) -> Counter[str]:
        """The words for "not known" that were dropped as the cells were read."""
        counts = Counter[str]()
        for cells in (own for side in self.sides for own in side.cells.values()):
            counts.update(cell for cell in cells if type(cell) is str and 0 < len(cell) < 6)
        return Counter({cell: n for cell, n in counts.items() if is_missing(cell) and cell.strip()})
