"""The sliding window: the latest records, and where among them snapshots fall."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import checks
from .._base.types import State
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

    def _empty(self) -> Recent:
        return Recent(self.sides, self.params["window_size"], self.params["window_time"])

    def check_width(self, width: int) -> None:
        if not self.needs_time:  # With a span, the size is only a bound.
            checks.window(self.params["window_size"], width, "--window")

    @property
    def passed(self) -> int:
        """The records that have entered it."""
        return self.learned + self.unlabelled

    def between_snapshots(self, records: Columns) -> Iterator[Columns]:
        """Parts that each pass no snapshot's place. Keep each before asking for the next."""
        every = self.params["snapshot_every"]
        while len(records):
            count = every - self.passed % every if every else len(records)
            part, records = records[:count], records[count:]
            yield part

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
        return bool(every) and self.passed % every == 0

    def state(self, features: Features) -> State:
        counts = {"learned": self.learned, "unlabelled": self.unlabelled}
        return {"params": self.params} | counts | {"recent": self.recent.state(features)}

    def restore(self, state: State, features: Features) -> None:
        self.learned, self.unlabelled = state["learned"], state["unlabelled"]
        self.recent.restore(state["recent"], features)
