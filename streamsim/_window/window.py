"""A model, with the records that it learned last."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import checks
from .._base.types import Array, State
from .._inputs.records import Columns
from .._learners.base import model_from_state
from .._models.feeding import Feeder
from .._models.model import Model, model_state
from .buffer import Recent

PARAMS = (
    *("window_size", "snapshot_every", "window_time"),
    *("n_neighbors", "n_clusters", "cluster_method", "graph_metric"),
)


class Window:
    def __init__(self, model: Model, params: dict[str, Any]) -> None:
        """`params` are `RSWindow`'s arguments, which it has checked."""
        self.model, self.params, self.learned = model, params, 0
        self.recent = Recent(model.sides, params["window_size"], params["window_time"])
        self._restarts = model.restarts

    def check_width(self, width: int) -> None:
        self.model.check_width(width)
        if self.params["window_time"] is None:  # With a span, the size is only a bound.
            checks.window(self.params["window_size"], width, "--window")

    def feeder(self, learn: bool = True) -> Feeder:
        return Feeder(self.model, learn, self.params["window_time"] is not None, self.check_width)

    def learn(self, records: Columns, when_due: Callable[[], object]) -> Array:
        """Return the records' scores. `when_due` is called just where a snapshot falls."""
        scores, every = [], self.params["snapshot_every"]
        if self._restarts != self.model.restarts:  # What it holds has another shape.
            self._restarts = self.model.restarts
            self.recent = Recent(
                self.model.sides, self.params["window_size"], self.params["window_time"]
            )
        while len(records):
            count = every - self.learned % every if every else len(records)
            part, records = records[:count], records[count:]
            scores.append(self.model.learn(part.rows, part.labels))
            is_weighted = part.labels.dtype == np.float64
            self.recent.add(replace(part, labels=part.labels > 0) if is_weighted else part)
            self.learned += len(part)
            if every and self.learned % every == 0:
                when_due()
        return np.concatenate(scores)

    def state(self) -> State:
        """All but the model."""
        recent = self.recent.state(self.model.features)
        return {"params": self.params, "learned": self.learned, "recent": recent}

    def restore(self, state: State) -> None:
        self.learned = state["learned"]
        self.recent.restore(state["recent"], self.model.features)

    def whole_state(self) -> State:
        return {"learner": model_state(self.model)} | self.state()


def window_from_state(state: State) -> Window:
    """From a `whole_state`. It shares nothing that learning changes with where that came from."""
    window = Window(model_from_state(state["learner"]), state["params"])
    window.restore(state)
    return window
