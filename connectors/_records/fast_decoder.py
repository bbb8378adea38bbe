"""The quick way from a table's columns to the engine's.

It takes only plain numbers. Any other row goes the general way, which gives the same result.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import msgspec
import numpy as np

from streamsim._base.checks import LARGEST
from streamsim._base.types import Array, Floats
from streamsim._inputs.records import Columns, Part, Record, Rows

from . import cells
from .row_reader import Layout, item_id

# Cells; an array of numbers, masked where they are missing, or of vectors; or one for each name.
Column: TypeAlias = list[Any] | Array | dict[str, Array]

AT_ONCE = 128  # Records whose Python objects stay in cache until they are freed.

_parse_numbers = msgspec.json.Decoder(list[float]).decode


def cells_of(column: Column) -> list[Any]:
    if isinstance(column, dict):
        rows = zip(*map(cells_of, column.values()), strict=True)
        return [dict(zip(column, row, strict=True)) for row in rows]
    return column if isinstance(column, list) else list(column.tolist())


def numbers_in(texts: Sequence[bytes], each: int = 1) -> Floats | None:
    """So many numbers from each text, if JSON would take them all, and commas lie between them."""
    try:
        numbers = _parse_numbers(b"[" + b",".join(texts) + b"]")
        return np.frombuffer(struct.pack(f"{each * len(texts)}d", *numbers))
    except (ValueError, struct.error):
        return None


class FastDecoder:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._label = lru_cache(1000, typed=True)(layout.label)
        self._numeric = {j for side in layout.kept if isinstance(side, dict) for j in side.values()}

    def reads_number(self, index: int) -> bool:
        """Whether a column may come as an array, if its cells are numbers as JSON writes them."""
        return index in self._numeric and self.layout.features.decimal == "."

    def parts(
        self,
        column: Callable[[int], Column],
        places: Sequence[int],
        count: int,
        general: Callable[[int], Record | str],
        doubtful: Sequence[int] = (),
        times: Floats | None = None,
    ) -> list[Part]:
        """Decode `count` records, of which those at `places` are the rows of the columns.

        `doubtful` rows go the general way too. `times` serve the rows that have none of their own.
        """
        usable = np.ones(len(places), bool)
        usable[list(doubtful)] = False
        found = self._columns(column, usable, times) if places else None
        if found is None:
            return list(map(general, range(count)))
        if len(places) == count and usable.all():
            return [found]
        return list(_interleaved(found[usable], np.array(places)[usable], count, general))

    def _columns(
        self, column: Callable[[int], Column], usable: Array, times: Floats | None
    ) -> Columns | None:
        """It clears `usable` for each row that has a cell which is not plain."""
        roles = self.layout.roles
        sides = [self._side(side, column, usable) for side in self.layout.kept]
        names = sides[0][0]
        if not names or set(names) != set(sides[-1][0]):
            return None
        arranged = [v if own == names else v[:, list(map(own.index, names))] for own, v in sides]
        rows = Rows.numeric(np.stack(arranged, axis=1))
        found = Columns.anonymous(names, rows, np.empty(len(usable), object))
        if roles.label is not None:
            found.labels = _each(self._label, column(roles.label), usable)
        for side, index in enumerate(roles.ids):
            if index is not None:
                found.ids[:, side] = _each(item_id, column(index), usable)
        if roles.time is not None:
            found.times = _each(cells.seconds, column(roles.time), usable).astype(float)
        if times is not None:
            found.times = np.where(np.isnan(found.times), times, found.times)
        return found

    def _side(
        self, side: int | dict[str, int], column: Callable[[int], Column], usable: Array
    ) -> tuple[Sequence[Any], Floats]:
        """A side's names, or none if it is not plain numbers, and its values."""
        whole: Any = (
            column(side) if isinstance(side, int) else {n: column(j) for n, j in side.items()}
        )
        if isinstance(side, dict) and len(side) == 1 and getattr(whole[min(side)], "ndim", 1) == 2:
            whole = whole[min(side)]  # As for left_vector and right_vector.
        if isinstance(whole, np.ndarray) and whole.ndim == 2 and whole.dtype.kind in "iuf":
            usable &= (np.abs(whole.astype(float, copy=False)) <= LARGEST).all(axis=1)
            return range(whole.shape[1]), whole.astype(float, copy=False)
        if not (isinstance(whole, dict) and whole and self.layout.features.are_numbers(whole)):
            return (), np.empty(0)
        names = tuple(whole)
        return names, np.array([self._numbers(name, whole[name], usable) for name in names]).T

    def _numbers(self, name: str, column: Column, usable: Array) -> Floats:
        if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf":
            values = column.astype(float, copy=False)
            usable &= np.abs(np.ma.filled(values, 0.0)) <= LARGEST
            return np.ma.filled(values, math.nan)
        return _each(partial(self.layout.features.plain_value, name), column, usable).astype(float)


def _each(read: Callable[[Any], Any], column: Column, usable: Array) -> Array:
    values = cells_of(column)
    try:
        return np.fromiter(map(read, values), object, len(values))
    except (ValueError, TypeError):
        results = np.empty(len(values), object)
    for i, cell in enumerate(values):
        try:
            results[i] = read(cell)
        except (ValueError, TypeError):
            usable[i] = False
    return results


def _interleaved(
    found: Columns, places: Array, count: int, general: Callable[[int], Record | str]
) -> Iterator[Part]:
    starts, done = np.flatnonzero(np.diff(places, prepend=-2) > 1).tolist(), 0
    for start, stop in zip(starts, [*starts[1:], len(places)], strict=False):
        yield from map(general, range(done, places[start]))
        yield found[start:stop]
        done = int(places[stop - 1]) + 1
    yield from map(general, range(done, count))
