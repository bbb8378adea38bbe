"""The raw records in a sliding window."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._features import widen
from ._format import restored
from ._types import Array, Floats, State

_JOIN_EVERY = 256  # Many small arrays take far more memory than their data.


class Records(NamedTuple):
    """Valid records, as parallel arrays."""

    rows: Floats  # n × sides × p, with NaN for a missing feature.
    labels: Array  # Whether a pair is similar, or the code of an item's class.
    ids: Array  # n × sides objects, each text or None.
    times: Floats  # Seconds, or NaN.

    @classmethod
    def anonymous(cls, rows: Floats, labels: Array) -> "Records":
        return cls(rows, labels, np.empty(rows.shape[:2], object), np.full(len(rows), np.nan))

    def part(self, rows: slice | Array) -> "Records":
        return Records(*(column[rows] for column in self))


class Recent:
    """The last `size` items, less any that are over `span` seconds older than the newest.

    Its contents depend on the records alone, never on how they were batched.
    """

    def __init__(self, sides: int, size: int, span: float | None) -> None:
        self._sides, self._size, self._span = sides, size, span
        self._capacity = math.ceil(size / sides)
        self._parts: deque[Records] = deque()
        self._count = 0
        self._unjoined = 0
        self.newest = -math.inf

    def add(self, records: Records) -> None:
        self._parts.append(records)
        self._count += len(records.rows)
        self._unjoined += 1
        self.newest = float(np.fmax.reduce(records.times, initial=self.newest))
        while self._count - len(self._parts[0].rows) >= self._capacity or self._first_expired():
            self._count -= len(self._parts.popleft().rows)
        if min(self._unjoined, len(self._parts)) >= _JOIN_EVERY:
            tail = [self._parts.pop() for _ in range(_JOIN_EVERY)]
            self._parts.append(self._join(tail[::-1]))
            self._unjoined = 0

    def _first_expired(self) -> bool:
        return self._span is not None and self._parts[0].times.max() < self.newest - self._span

    def _join(self, parts: Sequence[Records], width: int = 0) -> Records:
        width = max([width, *(part.rows.shape[2] for part in parts)])
        empty = Records.anonymous(np.empty((0, self._sides, 0)), np.empty(0, np.int64))
        wide = (part._replace(rows=widen(part.rows, width)) for part in (empty, *parts))
        return Records(*map(np.concatenate, zip(*wide, strict=True)))

    def _held(self, width: int) -> Records:
        return self._join(self._parts, width).part(slice(-self._capacity, None))

    def live(self, width: int) -> tuple[Records, Array]:
        """The last records, oldest first, and which of their items are inside the window."""
        records = self._held(width)
        count = len(records.rows)
        inside = np.arange(count * self._sides)[::-1].reshape(count, self._sides) < self._size
        if self._span is not None:
            inside &= (records.times >= self.newest - self._span)[:, None]
        return records, inside

    def state(self, width: int) -> State:
        records = self._held(width)
        newest = self.newest if math.isfinite(self.newest) else None
        return records._asdict() | {"ids": records.ids.ravel().tolist(), "newest": newest}

    def restore(self, state: State, width: int) -> None:
        count = len(state["labels"])
        if count:
            rows = restored(state["rows"], like=np.empty((count, self._sides, width)))
            ids = np.array(state["ids"], object).reshape(count, self._sides)
            self.add(Records(rows, state["labels"], ids, state["times"]))
        if state["newest"] is not None:
            self.newest = state["newest"]
