"""The sliding window: the latest records, and where among them snapshots fall."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import checks
from .._base.errors import warn
from .._base.types import Ints, State
from .._inputs.features import Features
from .._inputs.records import Columns
from .buffer import Recent


class Window:
    """It only keeps records. Whoever learns from them hands them in."""

    def __init__(self, sides: int, params: dict[str, Any]) -> None:
        """`params` are `RSWindow`'s arguments, which it has checked."""
        self.sides, self.params, self.learned, self.unlabelled = sides, params, 0, 0
        self.needs_time = params["window_time"] is not None
        self.recent, self._restarts = self._empty(), 0
        self._span_start = -math.inf  # The event time at which the last snapshot by time fell.

    def _empty(self) -> Recent:
        return Recent(self.sides, self.params["window_size"], self.params["window_time"])

    def check_width(self, width: int) -> None:
        if not self.needs_time:  # With a span, the size is only a bound.
            checks.window(self.params["window_size"], width, "--window")

    @property
    def passed(self) -> int:
        """The records that have entered it."""
        return self.learned + self.unlabelled

    @property
    def takes_snapshots(self) -> bool:
        return bool(self.params["snapshot_every"] or self.params["snapshot_seconds"])

    def places(self, count: int) -> Ints:
        """The numbers of the last so many records, counted from 1."""
        return np.arange(self.passed - count + 1, self.passed + 1)

    def between_snapshots(self, records: Columns) -> Iterator[Columns]:
        """Parts that each pass no snapshot's place. Keep each before asking for the next."""
        every = self.params["snapshot_every"]
        while len(records):
            count = every - self.passed % every if every else len(records)
            if (due := self._due_at()) is not None:
                is_late = (self.recent.newest or 0) >= due  # But that time is not yet confirmed.
                crossing = np.flatnonzero(records.times[:count] >= (-math.inf if is_late else due))
                count = crossing[0] + 1 if len(crossing) else count
            part, records = records[:count], records[count:]
            yield part

    def _due_at(self) -> float | None:
        """The end of the present span of event time. Spans are counted from the epoch."""
        if not (seconds := self.params["snapshot_seconds"]):
            return None
        return float((np.floor(self._span_start / seconds) + 1) * seconds)

    def _ends_a_span(self) -> bool:
        if (due := self._due_at()) is None:
            return False
        if self.recent.newest is None:
            warn("the records have no event time, so no snapshot can be taken by time")
        if (now := self.recent.newest_before(-math.inf)) is None or now < due:
            return False
        self._span_start = now
        return math.isfinite(due)

    def keep(self, records: Columns, restarts: int) -> bool:
        """Take records that were learned, or all have the label -1. Say if a snapshot is due."""
        if self._restarts != restarts:  # Learning has started again, so these have another shape.
            self.recent, self._restarts = self._empty(), restarts
        if records.labels.dtype == np.float64:  # They have weights.
            records = replace(records, labels=records.labels > 0)
        self.recent.add(records)
        if records.labels[0] < 0:
            self.unlabelled += len(records)
        else:
            self.learned += len(records)
        every = self.params["snapshot_every"]
        return self._ends_a_span() or (bool(every) and self.passed % every == 0)

    def state(self, features: Features) -> State:
        counts: State = {"learned": self.learned, "unlabelled": self.unlabelled}
        counts["span_start"] = self._span_start if math.isfinite(self._span_start) else None
        return {"params": self.params} | counts | {"recent": self.recent.state(features)}

    def restore(self, state: State, features: Features) -> None:
        self.learned, self.unlabelled = state["learned"], state["unlabelled"]
        self._span_start = -math.inf if state["span_start"] is None else state["span_start"]
        self.recent.restore(state["recent"], features)
