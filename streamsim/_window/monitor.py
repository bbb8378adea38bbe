"""How learning has gone: its figures, and its alarms and take-overs with their times."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Array, Floats, Ints, State
from .._metrics.prequential import STRETCH, ItemMetrics, Metrics, PairMetrics
from . import alarms

_MOST_INCIDENTS, _MOST_MARKS = 200, 256
_TAKEOVER = "a new model, started when the log-loss rose, did better and took over"


class Monitor:
    """A record's place is its number among those that have entered the window."""

    def __init__(self, sides: int) -> None:
        self._metrics: Metrics = PairMetrics() if sides == 2 else ItemMetrics()
        self.alarms: dict[str, str] = {}  # Those that hold now, by their kind.
        self.incidents: list[dict[str, Any]] = []  # The latest alarms and take-overs.
        self.takeovers = 0
        self.marks = np.empty((0, 3))  # Now and then: the labels so far, the place and the time.
        self._stride = STRETCH
        self._held: list[tuple[Array, ...]] = []

    @property
    def metrics(self) -> Metrics:
        self._release()
        return self._metrics

    def _release(self) -> None:
        if held := self._held:
            self._held = []
            self._measure(*map(np.concatenate, zip(*held, strict=True)))

    def add(
        self, labels: Array, scores: Array, places: Ints, times: Floats, takeovers: Sequence[int]
    ) -> list[str]:
        """Take labels with the scores that came before them. Return what is new to warn of."""
        if (
            len(labels) == 1
            and not takeovers
            and (self._metrics.count + len(self._held) + 1) % STRETCH
        ):
            self._held.append((labels, scores, places, times))  # Nothing can come of it yet.
            return []
        self._release()
        return self._measure(labels, scores, places, times, takeovers)

    def _measure(
        self, labels: Array, scores: Array, places: Ints, times: Floats, takeovers: Any = ()
    ) -> list[str]:
        before, new = self._metrics.count, [(i, "takeover", _TAKEOVER) for i in takeovers]
        if not len(self.marks):
            self.marks = np.array([[before + 1, places[0], times[0]]])
        for count, recent in self._metrics.add(labels, scores):
            last, old = count - before - 1, self.alarms
            self.alarms = alarms.ringing(self._metrics.columns, recent)
            new += [(last, kind, text) for kind, text in self.alarms.items() if kind not in old]
            if count % self._stride == 0:
                self.marks = np.vstack([self.marks, [count, places[last], times[last]]])
            if len(self.marks) > _MOST_MARKS:
                self.marks, self._stride = self.marks[::2], 2 * self._stride
        incidents = [
            {"kind": kind, "record": int(places[i]), "time": _known(times[i]), "message": text}
            for i, kind, text in sorted(new, key=lambda own: own[0])
        ]
        self.incidents = (self.incidents + incidents)[-_MOST_INCIDENTS:]
        self.takeovers += len(takeovers)
        return [f"by record {own['record']:,}, {own['message']}" for own in incidents]

    def state(self) -> State:
        self._release()
        history = {"incidents": self.incidents, "takeovers": self.takeovers}
        history |= {"marks": self.marks, "stride": self._stride}
        return {"metrics": self._metrics.state(), "alarms": self.alarms, "history": history}

    def restore(self, state: State) -> None:
        self.metrics.restore(state["metrics"])
        self.alarms = state["alarms"]
        if history := state.get("history"):
            self.incidents, self.takeovers = history["incidents"], history["takeovers"]
            self.marks, self._stride = history["marks"], history["stride"]


def _known(time: float) -> float | None:
    return None if math.isnan(time) else float(time)
