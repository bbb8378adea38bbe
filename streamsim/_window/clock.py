"""Event time that one wrong timestamp can't carry off."""

import math
from dataclasses import dataclass, field

import numpy as np

from .._base.types import Floats

CONFIRMATIONS = 3


@dataclass
class Clock:
    """The newest event time, guarded against wrong timestamps.

    A leap past `reach` counts at once, but is taken back unless the next records follow it.
    """

    reach: float
    settled: float = -math.inf
    leaps: list[float] = field(default_factory=list)

    @property
    def now(self) -> float:
        return max([self.settled, *self.leaps])

    def advance(self, times: Floats) -> dict[float, float]:
        """Return each leap that was taken back, with the time of the record that showed it up."""
        if not len(times := times[~np.isnan(times)]):
            return {}
        so_far = np.maximum.accumulate(np.append(self.settled, times))
        if not self.leaps and (times <= so_far[:-1] + self.reach).all():
            self.settled = float(so_far[-1])
            return {}
        wrong: dict[float, float] = {}
        for time in times.tolist():
            wrong |= {leap: time for leap in self.leaps if leap > time + self.reach}
            self.leaps = sorted([time, *(leap for leap in self.leaps if leap <= time + self.reach)])
            while self.leaps and (
                len(self.leaps) >= CONFIRMATIONS or self.leaps[0] <= self.settled + self.reach
            ):
                self.settled = max(self.settled, self.leaps.pop(0))
        return wrong
