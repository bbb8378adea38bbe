"""The columns of a result, and its figures."""

from typing import Any, NamedTuple

import numpy as np

from streamsim._base.types import Array, Ints
from streamsim._tables.columns.cells import Column, stacked, text_of

from .._files.sheets import Sheet
from .inputs import SIDES, Inputs, Source, objects

_MOST_SHOWN = 50  # Columns in a review.


class Taken(NamedTuple):
    """Some cells of a column of the input. They are to come back just as they went in."""

    sheet: Sheet
    column: str | None  # With None, the rows' numbers or their index.
    rows: Ints

    def values(self) -> Array:
        cells = self.sheet.numbers if self.column is None else self.sheet.cells(self.column)
        return objects([cells])[self.rows]


Columns = dict[str, Array | Taken]


class Result(NamedTuple):
    columns: Columns
    summary: dict[str, Any]


def as_arrays(columns: Columns) -> dict[str, Array]:
    return {name: own.values() if isinstance(own, Taken) else own for name, own in columns.items()}


def as_sheet(name: str, columns: Columns, count: int) -> Sheet:
    cells = {name: Column.whole(own.tolist()) for name, own in as_arrays(columns).items()}
    return Sheet(name, cells, list(range(count)))


def _source_and_rows(inputs: Inputs, side: int, rows: Ints) -> tuple[Source, Ints]:
    source = inputs.sources[-side]
    return source, rows - side * (inputs.table.size - len(source.ids))


def ids_of(inputs: Inputs, rows: Ints, side: int = 0) -> Columns:
    """Those of some records on one side of a result, with their sources if there are several."""
    if inputs.names:
        ids = objects(source.ids for source in inputs.sources)
        return {"source": objects([inputs.names])[inputs.table.sources[rows]], "id": ids[rows]}
    source, rows = _source_and_rows(inputs, side, rows)
    return {"id": Taken(source.sheet, source.id_column, rows)}


def cells_of(inputs: Inputs, rows: Ints, side: int = 0, with_id: bool = False) -> Columns:
    """All the input's columns of those records."""
    if inputs.names:
        parts = [
            {n: c for n, c in s.sheet.columns.items() if n != s.id_column} for s in inputs.sources
        ]
        sheet = Sheet(
            "", stacked(parts, [len(s.ids) for s in inputs.sources]), inputs.table.left.tolist()
        )
        return {name: Taken(sheet, name, rows) for name in sheet.columns}
    source, rows = _source_and_rows(inputs, side, rows)
    names = (name for name in source.sheet.columns if with_id or name != source.id_column)
    return {name: Taken(source.sheet, name, rows) for name in names}


def beside(own: Columns, given: Columns, prefix: str = "") -> Columns:
    """The input's columns, renamed where one of a result's `own` would take their place."""
    return {prefix + "input_" * (prefix + n in own) + n: cells for n, cells in given.items()}


def pair_ids(inputs: Inputs, pairs: Ints) -> Columns:
    each = ((word, ids_of(inputs, pairs[:, side], side)) for side, word in enumerate(SIDES))
    return {f"{word}_{name}": own for word, columns in each for name, own in columns.items()}


def review_cells(inputs: Inputs, pairs: Ints) -> Columns:
    """Both records' cells in the columns that are compared, and every column for both sides."""
    counts = [len(source.ids) for source in inputs.sources]
    columns = stacked([source.chosen for source in inputs.sources], counts)
    cells = {name: objects([own.dense(sum(counts))])[pairs] for name, own in columns.items()}
    if len(cells) > _MOST_SHOWN:  # Then only those that these records have.
        cells = {name: own for name, own in cells.items() if any(map(text_of, own.flat))}
    return {f"{word}_{n}": own[:, j] for j, word in enumerate(SIDES) for n, own in cells.items()}


def pairs_within(groups: Ints) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def figures(right: int, found: int, true: int) -> dict[str, float]:
    """From counts of pairs. With none to get wrong, a figure is 1."""
    shares = {"precision": (right, found), "recall": (right, true), "f1": (2 * right, found + true)}
    return {name: part / whole if whole else 1.0 for name, (part, whole) in shares.items()}
