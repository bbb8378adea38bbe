"""An array that rows are added to."""

from typing import Any

import numpy as np

from .types import Array


class Growing:
    """Its `values` are the rows so far. It keeps spare room, so adding a few costs little."""

    def __init__(self, dtype: Any, *width: int) -> None:
        self._room = self.values = np.empty((0, *width), dtype)

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, rows: Array) -> None:
        start, end = len(self), len(self) + len(rows)
        if end > len(self._room):
            self._room = np.empty((max(end, start * 3 // 2), *rows.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = rows
        self.values = self._room[:end]
