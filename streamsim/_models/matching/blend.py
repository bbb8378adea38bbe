"""From the similarities of named views to one similarity and its probability."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from ..._base.archive import restored
from ..._base.types import Array, Floats, State
from ..._kernels.learning import blend
from ..model import signed

NO_LABELS = np.empty(0)


class Blend:
    """A learned mix of views. The first serves alone until all together are clearly better."""

    def __init__(self, first: str) -> None:
        self.names = [first]
        self._first = np.array([[0.0, 1.0], [0.0, 0.0], [0.0, 0.0]])
        self._full, self._lead = self._first.copy(), 0.0

    def add(self, names: Iterable[str]) -> None:
        new = [name for name in dict.fromkeys(names) if name not in self.names]
        if new:
            self.names = self.names + new
            self._full = np.pad(self._full, (0, len(new)))

    def run(self, views: Floats, labels: Array) -> Floats:
        scores = np.empty((len(views), 3))
        views = np.ascontiguousarray(views)
        lead = blend.run(self._first, self._full, self._lead, views, signed(labels), scores)
        if len(labels):
            self._lead = lead
        return scores

    def assume(self, middle: float, slope: float) -> None:
        self._first[0] = -slope * middle, slope

    def _serving(self) -> Floats:
        blends = self._lead > blend.CLEAR_LEAD and self._full[0, 1:].any()
        weights: Floats = (self._full if blends else self._first)[0]
        return weights

    def shares(self) -> dict[str, float]:
        weights = self._serving()[1:]
        shares = (weights / weights.sum()).tolist() if weights.any() else [1.0]
        return dict.fromkeys(self.names, 0.0) | dict(zip(self.names, shares, strict=False))

    def calibration(self) -> dict[str, float]:
        return {"slope": float(self._serving()[1:].sum()), "intercept": float(self._serving()[0])}

    def absorb(self, others: Sequence[Self], weights: Sequence[float]) -> None:
        self.add(name for other in others for name in other.names)
        self._first[:], self._full[:], self._lead = 0, 0, 0.0
        for other, weight in zip(others, weights, strict=True):
            state, share = other.state(), weight / sum(weights)
            own = np.array([0, *(1 + self.names.index(name) for name in other.names)])
            self._first += share * state["first"]
            self._full[np.ix_(np.append(0, 1 + own), own)] += share * state["full"]
            self._lead += share * state["lead"]

    def state(self) -> State:
        return {"names": self.names, "first": self._first, "full": self._full, "lead": self._lead}

    def restore(self, state: State) -> None:
        self.add(state["names"])
        self._first = restored(state["first"], like=self._first)
        self._full, self._lead = restored(state["full"], like=self._full), float(state["lead"])
