"""From sheets to the table that is matched, and to its labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from streamsim._base.checks import brief, identifier, listed
from streamsim._base.types import Array
from streamsim._inputs.names import bare
from streamsim._inputs.written import is_missing
from streamsim._tables.columns.cells import flattened, stacked, text_of
from streamsim._tables.columns.kinds import checked_kinds
from streamsim._tables.columns.table import Table
from streamsim._tables.entities.rules import Rules, Ruling
from streamsim._tables.review.locating import RowsById
from streamsim._tables.scoring.labels import Labels

from .._base.errors import InputError
from .._files.sheets import Sheet
from .._records import cells
from .._records.options import Reading
from .columns import find_column, is_among, spellings, unified, unknown_column

SIDES = "left", "right"
OF_LABELS = "left_id", "right_id", "label"


@dataclass
class TableOptions:
    """What the three tasks all take, besides the options of `Reading`."""

    left_id: str | None = None
    right_id: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    missing: Sequence[str] = ()
    truth: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)


def id_text(name: Any) -> str:
    text = str(identifier(name)) if isinstance(name, float) and name == name else text_of(name)
    return text.strip()


def objects(parts: Iterable[Iterable[Any]]) -> Array:
    return np.fromiter((cell for part in parts for cell in part), object)


class Source:
    """One sheet's ids, any true entities, and its other columns."""

    def __init__(
        self, sheet: Sheet, id: Any, options: TableOptions, reading: Reading, known: dict[str, str]
    ) -> None:
        """`known` is the spelling of each column's name so far."""
        if not sheet.numbers:
            raise InputError(f"{sheet.name} is empty: it holds no usable records")
        self.sheet, truth = sheet, options.truth and column_in(options.truth, sheet)
        self.truth = sheet.cells(truth) if truth else None
        self.id_column = find_column("id" if id is None else id, sheet.columns)
        if id is not None and self.id_column is None:  # It may be named as it is to be renamed.
            olds = [old for old, new in options.rename.items() if new == id]
            self.id_column = column_in(
                next((o for o in olds if find_column(o, sheet.columns)), id), sheet
            )
        self.ids = sheet.numbers if self.id_column is None else sheet.cells(self.id_column)
        self._check_ids()
        rest = {n: own for n, own in sheet.columns.items() if n not in (truth, self.id_column)}
        self.named = unified(rest, options.rename, known)
        self.chosen = {
            name: own
            for name, own in self.named.items()
            if not is_among(name, reading.ignore) and is_among(name, reading.features or [name])
        }

    def _check_ids(self) -> None:
        seen = set[Any]()
        for row, name in enumerate(map(id_text, self.ids)):
            if not name or name in seen:
                fault = f": id {brief(name)} is repeated" if name else " has no id"
                raise InputError(f"{self.sheet.where(row)}{fault}; name a column of unique ids")
            seen.add(name)


def column_in(name: Any, sheet: Sheet) -> str:
    if (found := find_column(name, sheet.columns)) is None:
        raise unknown_column(name, [sheet])
    return found


def optional_cells(name: str, sheet: Sheet) -> list[Any]:
    found = find_column(name, sheet.columns)
    return sheet.cells(found) if found else [None] * len(sheet.numbers)


def labelled_rows(
    sheet: Sheet, find: Callable[[Any, Any, int], Any]
) -> Iterator[tuple[int, list[Any], bool]]:
    """Each row that has a label, with its two records in order, and its answer.

    `find` gives the record that has an id, perhaps a source, and a side.
    """
    meaning = cells.Labels(Reading())
    columns = [sheet.cells(column_in(name, sheet)) for name in OF_LABELS if sheet.numbers]
    sources = [optional_cells(f"{side}_source", sheet) for side in SIDES]
    for row, (*ids, word) in enumerate(zip(*columns, strict=True)):
        try:
            if (answer := meaning(text_of(word))) is not None:
                yield row, sorted(find(ids[n], sources[n][row], n) for n in (0, 1)), answer
        except ValueError as error:
            raise InputError(f"{sheet.where(row)}: {str(error).partition('; --')[0]}") from None


class Inputs:
    """One table, two that are to be linked, or several sources. Records are numbered on from 0."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        options: TableOptions,
        reading: Reading,
        named: Sequence[str] = (),
        learned: Iterable[str] = (),
        names: Sequence[str] = (),
    ) -> None:
        """The `named` columns must be there. Those that were `learned` give their spellings.

        Sheets that have `names` are sources, and are matched within as well as between.
        """
        self.names, self.missing = list(names), list(options.missing)
        every = [*(name for sheet in sheets for name in sheet.columns), *options.rename.values()]
        for name in *options.rename, *options.kinds, *named:
            if every and "*" not in str(name) and find_column(name, every) is None:
                raise unknown_column(name, sheets)
        known = spellings(learned)
        ids = [options.left_id] * len(names) or [options.left_id, options.right_id]
        self.sources = [
            Source(sheet, reading.id if own is None else own, options, reading, known)
            for sheet, own in zip(sheets, ids, strict=False)
        ]
        counts = [len(source.ids) for source in self.sources]
        try:
            columns = stacked([flattened(source.chosen) for source in self.sources], counts)
        except ValueError as error:
            raise InputError(f"{' or '.join(sheet.name for sheet in sheets)}: {error}") from None
        kinds = (dict.fromkeys(reading.text, "text") | checked_kinds(options.kinds)).items()
        self.table = Table(
            objects(map(id_text, source.ids) for source in self.sources),
            np.arange(len(counts)).repeat(counts),
            columns,
            is_linked=len(sheets) == 2 and not names,
            kept_apart=[
                new
                for new in options.rename.values()
                if sum(bare(n) == bare(new) for n in every) == 1
            ],
            kinds={name: kind for own, kind in kinds for name in columns if is_among(name, [own])},
            decimals=[sheet.decimal for sheet in sheets],
        )

    @cached_property
    def _rows(self) -> RowsById:
        return RowsById(self.table)

    def source_named(self, name: Any) -> int:
        if (own := find_column(name, self.names)) is None:
            known = f"the sources are {listed(self.names)}" if self.names else "there is one table"
            raise InputError(f"there is no source {brief(name)}; {known}")
        return self.names.index(own)

    def row_of(self, name: Any, source: Any = None, side: int | None = None) -> int:
        """Of two tables, an id with no source is in that of its `side`, if both have it."""
        if self.names and not is_missing(source):
            return self._rows.only(id_text(name), self.source_named(source))
        has_rivals = len(self.sources) == 2 and len(self._rows.possible(id_text(name), 0)) > 1
        return self._rows.only(id_text(name), side if self.table.is_linked or has_rivals else None)

    def name_of(self, row: int) -> str:
        """Its id, after any source's name or its table's side, and a colon."""
        sources = SIDES if self.table.is_linked else self.names
        return ":".join([*sources[self.table.sources[row] :][:1], self.table.ids[row]])

    def row_named(self, name: str) -> int:
        """By its id, which may come after its source's name and a colon."""
        source, _, own = name.partition(":")
        try:
            return self.row_of(own, source) if source in self.names else self.row_of(name)
        except ValueError as error:
            raise InputError(str(error)) from None

    def labels(self, sheet: Sheet) -> Labels:
        """From a table that a reviewer has filled in."""
        rows = list(labelled_rows(sheet, self.row_of))
        return Labels.of([pair for _, pair, _ in rows], [answer for _, _, answer in rows])

    def ruling(self, rules: Rules) -> Ruling:
        for name in rules.columns:
            if find_column(name, self.table.columns) is None:
                known = listed(self.table.columns, 40)
                raise InputError(f"a rule names {name}, but the columns with values are {known}")
        unique = [self.names[self.source_named(name)] for name in rules.unique]
        table, rules = self.table, replace(rules, unique=unique)
        sources = np.array(self.names or [""])[table.sources]
        return rules.applied(table, rules.readers(table), self.missing, sources, table.left)

    def truth(self) -> Array | None:
        """A number for each record's true entity, or -1 where that is not known."""
        if self.sources[0].truth is None:
            return None
        numbers: dict[str, int] = {}
        names = (id_text(cell) for source in self.sources for cell in source.truth or ())
        return np.array(
            [-1 if is_missing(n) else numbers.setdefault(n, len(numbers)) for n in names]
        )

    def counts(self) -> dict[str, Any]:
        left_out = sum(source.sheet.left_out for source in self.sources)
        return {"records": self.table.size} | ({"left_out": left_out} if left_out else {})
