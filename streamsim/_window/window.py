"""A model, with the records that it learned last."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import checks
from .._base.types import Array, State
from .._feeding.feeding import Feeder
from .._inputs.records import Columns
from .._learners.base import model_from_state
from .._models.model import Model, model_state
from .buffer import Recent

PARAMS = (
    *("window_size", "snapshot_every", "window_time"),
    *("n_neighbors", "n_clusters", "cluster_method", "graph_metric"),
)


class Window:
    def __init__(self, model: Model, params: dict[str, Any]) -> None:
        """`params` are `RSWindow`'s arguments, which it has checked."""
        self.model, self.params, self.learned, self.unlabelled = model, params, 0, 0
        self.recent = Recent(model.sides, params["window_size"], params["window_time"])
        self._restarts = model.restarts

    def check_width(self, width: int) -> None:
        self.model.check_width(width)
        if self.params["window_time"] is None:  # With a span, the size is only a bound.
            checks.window(self.params["window_size"], width, "--window")

    def feeder(self, learn: bool = True) -> Feeder:
        return Feeder(self.model, learn, self.params["window_time"] is not None, self.check_width)

    @property
    def passed(self) -> int:
        """The records that have entered it."""
        return self.learned + self.unlabelled

    def learn(self, records: Columns, when_due: Callable[[], object]) -> Array:
        """Return the records' scores. `when_due` is called just where a snapshot falls."""
        scores = []
        for part in self._between_snapshots(records):
            scores.append(self.model.learn(part.rows, part.labels))
            is_weighted = part.labels.dtype == np.float64
            self.keep(replace(part, labels=part.labels > 0) if is_weighted else part, when_due)
        return np.concatenate(scores)

    def watch(self, records: Columns, when_due: Callable[[], object]) -> None:
        """Let in records that have no label, with the features that the model knows."""
        names = self.model.features.names
        own = replace(
            records,
            names=names,
            rows=records.rows.widened(len(names)),
            labels=np.full(len(records), -1),
        )
        is_timed = self.params["window_time"] is not None
        for part in self._between_snapshots(own[~np.isnan(own.times)] if is_timed else own):
            self.keep(part, when_due)

    def _between_snapshots(self, records: Columns) -> Iterator[Columns]:
        every = self.params["snapshot_every"]
        while len(records):
            count = every - self.passed % every if every else len(records)
            part, records = records[:count], records[count:]
            yield part

    def keep(self, records: Columns, when_due: Callable[[], object]) -> None:
        """Records that were learned, or all have the label -1. They pass no snapshot's place."""
        if self._restarts != self.model.restarts:  # What it holds has another shape.
            self._restarts, params = self.model.restarts, self.params
            self.recent = Recent(self.model.sides, params["window_size"], params["window_time"])
        self.recent.add(records)
        if records.labels[0] < 0:
            self.unlabelled += len(records)
        else:
            self.learned += len(records)
        if (every := self.params["snapshot_every"]) and self.passed % every == 0:
            when_due()

    def state(self) -> State:
        """All but the model."""
        recent = self.recent.state(self.model.features)
        return {
            "params": self.params,
            "learned": self.learned,
            "unlabelled": self.unlabelled,
            "recent": recent,
        }

    def restore(self, state: State) -> None:
        self.learned, self.unlabelled = state["learned"], state.get("unlabelled", 0)
        self.recent.restore(state["recent"], self.model.features)

    def whole_state(self) -> State:
        return {"learner": model_state(self.model)} | self.state()


def window_from_state(state: State) -> Window:
    """From a `whole_state`. It shares nothing that learning changes with where that came from."""
    window = Window(model_from_state(state["learner"]), state["params"])
    window.restore(state)
    return window
