"""An array that rows are added to."""

from typing import Any, Self

import numpy as np

from .types import Array


class Growing:
    """Its `values` are the rows so far. It keeps spare room, so adding a few costs little."""

    def __init__(self, dtype: Any, *width: int) -> None:
        self._room = self.values = np.empty((0, *width), dtype)

    @classmethod
    def of(cls, rows: Array) -> Self:
        """It takes the array over."""
        growing = cls(rows.dtype)
        growing._room = growing.values = rows
        return growing

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, rows: Array) -> None:
        start, end = len(self), len(self) + len(rows)
        if end > len(self._room):
            self._room = np.empty((max(end, start * 3 // 2), *rows.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = rows
        self.values = self._room[:end]

    def drop(self, row: int) -> None:
        """The last row takes its place."""
        self.values[row] = self.values[-1]
        self.values = self.values[:-1]
