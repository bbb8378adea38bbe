"""The records to be matched."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.types import Array, Floats, Ints
from .cells import Columns, number_of, text_of


@dataclass
class Table:
    """The records of one or more sources, one source after another.

    After those come any `extra` records, which were labelled but are in no source. They are never
    searched.
    """

    ids: Array
    sources: Ints  # Each record's, from 0.
    columns: Columns = field(default_factory=dict)  # `flattened`.
    is_linked: bool = False  # Its pairs are those of a record from each of two sources.
    extra: int = 0
    kinds: Mapping[str, str] = field(default_factory=dict)  # Those that were given, by column.
    kept_apart: Collection[str] = ()  # Columns that are not to be lined up with others.
    decimals: Sequence[str] = ()  # Each source's decimal mark, where it is known.

    @classmethod
    def unnamed(cls, count: int, columns: Columns, extra: int = 0) -> "Table":
        return cls(np.arange(count), np.zeros(count, np.int64), columns, extra=extra)

    @property
    def size(self) -> int:
        return len(self.ids)

    @property
    def left(self) -> Ints:
        return np.flatnonzero(self.sources == 0) if self.is_linked else np.arange(self.size)

    @property
    def right(self) -> Ints:
        """Unless it is linked, the same as `left`."""
        return np.flatnonzero(self.sources) if self.is_linked else self.left

    def may_pair(self, one: Array | int, other: Array | int) -> Array:
        """Whether rows of its own could be a pair of the result."""
        return np.asarray((self.sources[one] != self.sources[other]) | (not self.is_linked))

    def record(self, row: int) -> dict[str, Any]:
        """The cells that one record has."""
        places = ((name, own, bisect_left(own.rows, row)) for name, own in self.columns.items())
        return {n: own.cells[at] for n, own, at in places if row in own.rows[at : at + 1]}

    def texts(self, names: Sequence[str]) -> list[list[str]]:
        """Some columns as one, source by source. Extra records count with the last source."""
        cells = [""] * (self.size + self.extra)
        for column in filter(None, map(self.columns.get, names)):
            for row, cell in zip(*column, strict=True):
                text = cell if type(cell) is str else text_of(cell)
                cells[row] = f"{cells[row]} {text}" if cells[row] else text
        starts = [*self.sources.searchsorted(range(self.sources[-1] + 1)).tolist(), len(cells)]
        return [cells[start:stop] for start, stop in pairwise(starts)]

    def vectors(self, names: Sequence[str], width: int) -> Floats:
        """From a column of vectors, or from a column for each entry."""
        values = np.full((self.size + self.extra, width), np.nan)
        for j, (rows, cells) in enumerate(self.columns.get(name, ((), [])) for name in names):
            if len(names) == width:
                values[list(rows), j] = list(map(number_of, cells))
            elif fitting := [i for i, cell in enumerate(cells) if np.size(cell) == width]:
                values[[rows[i] for i in fitting]] = [cells[i] for i in fitting]
        return values
