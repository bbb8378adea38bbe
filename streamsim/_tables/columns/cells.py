"""The one way in: from any record's cells to named columns of text and of vectors."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..._base.checks import LARGEST, brief
from ..._base.types import Floats
from ..._inputs.long_text import LONG, condensed
from ..._inputs.mixed_items import as_written, is_missing
from ..._inputs.vectors import whole_item

LEAST_WIDTH = 4  # Fewer numbers are no vector, and are compared one by one.
MOST_SINGLE = 32  # More columns of numbers than this are taken together, as a vector.
_DEEPEST = 64
_PLAIN = re.compile(r"\w(?:[^.]*\w)?").fullmatch  # No vector, and nothing to strip.


class Column(NamedTuple):
    """Some rows' cells. A row that is not among them has none, and takes no room."""

    rows: Sequence[int]
    cells: list[Any]

    @classmethod
    def whole(cls, cells: list[Any]) -> "Column":
        return cls(range(len(cells)), cells)

    def dense(self, count: int, blank: Any = None) -> list[Any]:
        if len(self.cells) == count:
            return self.cells
        cells = [blank] * count
        for row, cell in zip(*self, strict=True):
            cells[row] = cell
        return cells


Columns = dict[str, Column]


def columns_of(records: Sequence[Mapping[Any, Any]]) -> Columns:
    names = records[0].keys() if records else {}.keys()
    if all(record.keys() == names for record in records):
        return {str(name): Column.whole([record[name] for record in records]) for name in names}
    found = defaultdict[str, tuple[list[int], list[Any]]](lambda: ([], []))
    for row, record in enumerate(records):
        for name, cell in record.items():
            rows, cells = found[str(name)]
            rows.append(row)
            cells.append(cell)
    return {name: Column(*own) for name, own in found.items()}


def stacked(parts: Sequence[Columns], counts: Sequence[int]) -> Columns:
    """Several tables' columns, one table after another."""
    found = dict(parts[0])
    for part, start in zip(parts[1:], np.cumsum(counts).tolist(), strict=False):
        for name, (rows, cells) in part.items():
            old = found.get(name, Column((), []))
            found[name] = Column([*old.rows, *(start + row for row in rows)], old.cells + cells)
    return found


def text_of(cell: Any) -> str:
    """A cell as text, which is empty if it is missing or can't be compared."""
    if isinstance(cell, str):
        return cell.strip() if len(cell) <= LONG else condensed({"": cell.strip()})[""]
    if is_missing(cell) or (not isinstance(cell, Sized) and str(cell) == object.__repr__(cell)):
        return ""
    if isinstance(cell, float | np.floating):
        return as_written("", cell) if abs(float(cell)) <= LARGEST else ""
    if isinstance(cell, bytes):
        return text_of(cell.decode("utf-8", "backslashreplace"))
    if isinstance(cell, list | tuple | set | np.ndarray):
        parts = map(text_of, cell.flat if isinstance(cell, np.ndarray) else cell)
        return text_of(" ".join(filter(None, sorted(parts) if type(cell) is set else parts)))
    return cell.isoformat().removesuffix("T00:00:00") if hasattr(cell, "isoformat") else str(cell)


def number_of(cell: Any) -> float:
    """That of a cell that is plainly one, or else NaN."""
    try:
        return number if abs(number := float(cell)) <= LARGEST else math.nan
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _vector(cell: Any) -> Floats | None:
    if isinstance(cell, str):  # With no brackets, whole numbers may as well be a phone's.
        may_be = (
            cell[0] in "[({" or cell.endswith(")") or (cell[-1].isdigit() and cell.count(".") > 3)
        )
        cell = whole_item(cell) if may_be else None
    elif isinstance(cell, dict):
        cell = whole_item(cell)
    if (
        isinstance(cell, list | tuple | np.ndarray)
        and np.size(cell[:1])
        and type(cell[0]) is not str
    ):
        with suppress(TypeError, ValueError, OverflowError):
            vector = np.array(cell, float).ravel()
            return np.where(abs(vector) <= LARGEST, vector, np.nan)
    return None


def _check_depth(name: str, cell: Any, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise ValueError(f"field {brief(name)} is nested deeper than the limit of {_DEEPEST}")
    if type(cell) is not str and isinstance(cell, Mapping | list | tuple):
        for inner in cell.values() if isinstance(cell, Mapping) else cell:
            if type(inner) not in (str, float):
                _check_depth(name, inner, depth + 1)


def flat(name: str, cell: Any) -> Iterable[tuple[str, str | Floats]]:
    """A cell as text or a vector, if it holds anything. What is nested gets a dotted name."""
    if type(cell) is str and len(cell) <= LONG and _PLAIN(cell):  # As most are.
        return [(name, cell)]
    _check_depth(name, cell)
    return _flat(name, cell)


def _flat(name: str, cell: Any) -> Iterator[tuple[str, str | Floats]]:
    if isinstance(cell, str) and not (cell := cell.strip()):
        return
    vector = _vector(cell)
    if vector is not None and len(vector) >= LEAST_WIDTH:
        yield name, vector
    elif vector is not None and not isinstance(cell, str):
        yield from _flat(name, dict(enumerate(vector.tolist())))
    elif isinstance(cell, Mapping):
        for key, inner in cell.items():
            yield from _flat(f"{name}.{key}", inner)
    elif text := text_of(cell):
        yield name, text


def flattened(columns: Columns) -> Columns:
    """With each cell text or a vector, and none that is empty."""
    found = defaultdict[str, tuple[list[int], list[Any]]](lambda: ([], []))
    for name, column in columns.items():
        for row, cell in zip(*column, strict=True):
            for own, value in flat(name, cell):
                rows, cells = found[own]
                rows.append(row)
                cells.append(value)
    return {name: Column(*own) for name, own in found.items()}
