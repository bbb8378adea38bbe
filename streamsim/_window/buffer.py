"""The raw records in a sliding window."""

import itertools
import math
from collections import deque

import numpy as np

from .._base.archive import restored
from .._base.errors import warn
from .._base.types import Array, State
from .._inputs.features import Features
from .._inputs.records import Columns, Rows, rows_from_state, rows_state
from .clock import CONFIRMATIONS, Clock

_DAY = 86_400.0
_JOIN_EVERY = 256  # Many small arrays take far more memory than their data.


class Recent:
    """The last `size` items, less any that are over `span` seconds older than the newest.

    Its contents depend on the records alone, never on how they were batched.
    """

    def __init__(self, sides: int, size: int, span: float | None) -> None:
        self._sides, self._size, self._span = sides, size, span
        self._capacity = math.ceil(size / sides)
        self._parts: deque[Columns] = deque()
        self._count = 0
        self._unjoined = 0
        self._clock = Clock(span or _DAY)

    @property
    def newest(self) -> float | None:
        return self._clock.now if math.isfinite(self._clock.now) else None

    def newest_before(self, limit: float) -> float | None:
        """Without any leap past a limit that no later record has yet confirmed."""
        times = [self._clock.settled, *(leap for leap in self._clock.leaps if leap <= limit)]
        return max(times) if math.isfinite(max(times)) else None

    def add(self, records: Columns) -> None:
        self._parts.append(records)
        self._count += len(records)
        self._unjoined += 1
        for wrong, time in self._clock.advance(records.times).items():
            self._redate(wrong, time)
        while self._count - len(self._parts[0]) >= self._capacity or self._first_expired():
            self._count -= len(self._parts.popleft())
        if min(self._unjoined, len(self._parts)) >= _JOIN_EVERY:
            tail = [self._parts.pop() for _ in range(_JOIN_EVERY)]
            self._parts.append(Columns.joined(tail[::-1]))
            self._unjoined = 0

    def _redate(self, wrong: float, time: float) -> None:
        warn("an event time lay far ahead of those after it, and was ignored")
        for part in itertools.islice(reversed(self._parts), CONFIRMATIONS):
            part.times = np.where(part.times == wrong, time, part.times)

    def _first_expired(self) -> bool:
        oldest = self._clock.settled - (self._span or math.inf)
        return (
            len(self._parts) > 1 and self._span is not None and self._parts[0].times.max() < oldest
        )

    def _held(self, features: Features) -> Columns:
        rows = Rows.numeric(np.empty((0, self._sides, features.width)))
        empty = Columns.anonymous(features.names, rows, np.empty(0, np.int64))
        return Columns.joined([*self._parts, empty])[-self._capacity :]

    def live(self, features: Features) -> tuple[Columns, Array]:
        """The last records, oldest first, and which of their items are inside the window."""
        records = self._held(features)
        places = np.arange(len(records) * self._sides)[::-1].reshape(-1, self._sides)
        inside = places < self._size
        if self._span is not None:
            inside &= (records.times >= self._clock.now - self._span)[:, None]
        return records, inside

    def state(self, features: Features) -> State:
        records = self._held(features)
        return rows_state(records.rows) | {
            "labels": records.labels,
            "ids": records.ids.ravel().tolist(),
            "times": records.times,
            "newest": self.newest_before(-math.inf),
            "leaps": self._clock.leaps,
        }

    def restore(self, state: State, features: Features) -> None:
        if count := len(state["labels"]):
            rows = rows_from_state(state)
            rows.values = restored(rows.values, np.empty((count, self._sides, features.width)))
            ids = np.array(state["ids"], object).reshape(count, self._sides)
            self._parts.append(Columns(features.names, rows, state["labels"], ids, state["times"]))
            self._count = count
        self._clock.settled = -math.inf if state["newest"] is None else state["newest"]
        self._clock.leaps = list(state["leaps"])
