"""The records to be matched."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Array, Floats, Ints
from .._inputs.features import Features
from .._inputs.mixed_items import as_written
from .._inputs.records import Rows

_ENTRY = re.compile(r"(?:(.*)\.)?\d+").fullmatch  # Of a vector, such as embedding.0.
MOST_SINGLE = 32  # More columns of numbers than this are taken together, as a vector.


@dataclass
class Table:
    """The records of one table, or of two that are to be linked, one after the other.

    After those come any records that were labelled but are in neither. They are never searched.
    """

    ids: Array
    features: Features
    rows: Rows
    split: int = 0  # With two tables, the rows of the first.

    @property
    def size(self) -> int:
        return len(self.ids)

    @property
    def left(self) -> Ints:
        return np.arange(self.split or self.size)

    @property
    def right(self) -> Ints:
        """With one table, the same as `left`."""
        return np.arange(self.split, self.size)

    @property
    def smaller_side(self) -> int:
        """0 for the left table, or 1 for the right."""
        return int(2 * self.split > self.size)

    @property
    def all_pairs(self) -> float:
        if self.split:
            return self.split * (self.size - self.split)
        return max(1, self.size * (self.size - 1) / 2)

    def is_measurements(self) -> bool:
        """Whether it holds nothing but vectors and fractions: no text, and no code or count."""
        is_whole: Any = ~(self.rows.values % 1 > 0).any(axis=0)
        single = self._columns_of_numbers()[0].values()
        return not (any(self.rows.texts) or is_whole[list(single)].any())

    def _columns_of_numbers(self) -> tuple[dict[str, int], dict[str, list[int]]]:
        single, vectors = dict[str, int](), defaultdict[str, list[int]](list)
        for column, name in enumerate(map(str, self.features.names)):
            if entry := _ENTRY(name):
                vectors[entry[1] or "the vector"].append(column)
            else:
                single[name] = column
        if len(single) > MOST_SINGLE:
            return {}, vectors | {"the numbers": list(single.values())}
        return single, vectors

    def vector_columns(self) -> dict[str, Floats]:
        return {
            name: self.rows.values[:, own] for name, own in self._columns_of_numbers()[1].items()
        }

    def text_columns(self) -> dict[str, list[str]]:
        """Every other column, with its numbers written out, and empty text for what is missing."""
        texts: list[Any] = [text or {} for text in self.rows.texts.tolist()]
        single = self._columns_of_numbers()[0]
        names = sorted(set(single).union(*texts))
        columns = {name: [text.get(name, "") for text in texts] for name in names}
        for name, column in single.items():
            for row, number in enumerate(self.rows.values[:, column].tolist()):
                if number == number and not columns[name][row]:
                    columns[name][row] = as_written(name, number)
        if self.split:  # What only one table has is compared with what only the other has.
            sides = slice(self.split), slice(self.split, self.size)
            lone = [n for n in names if not all(any(columns[n][side]) for side in sides)]
            if rest := [columns.pop(name) for name in lone]:
                columns["the other columns"] = [
                    " ".join(filter(None, row)) for row in zip(*rest, strict=True)
                ]
        return {name: cells for name, cells in columns.items() if any(cells)}
