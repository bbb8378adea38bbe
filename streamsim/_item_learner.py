"""The base of the learners that take labelled items, and mine their own pairs from a window."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from . import _checks
from ._blas import one_thread
from ._features import Features, widen
from ._format import restored
from ._kernels import knn
from ._learner import Learner
from ._names import from_saved, to_saved
from ._settings import MOST_WINDOW
from ._types import Floats, Ints, Item, State

MOST_CLASSES = 100_000
_NO_SHARES, _NO_WINNERS = np.empty(0), np.empty(0, np.int64)


class ItemLearner(Learner):
    """Searches use a frozen copy of the map, under which the window is embedded now and then."""

    _sides = 1
    _k, _symmetric = 1, False  # How `_learn` classifies.

    def __init__(self, window_size: int, step: float, half_life: float, scale: str) -> None:
        _checks.whole("window_size", window_size, 1, MOST_WINDOW)
        _checks.number("step", step, 0, 1)
        self.window_size, self.step = window_size, step
        super().__init__(scale, "recent", half_life, constant=1.0)
        self._set(max_step=step)
        self._classes: dict[Hashable, int] = {}
        self._rows = np.empty((window_size, 0))
        self._codes = np.zeros(window_size, np.int64)
        self._points = np.zeros((1, window_size), np.float32)
        self._frozen = np.zeros((3, 1))

    def learn_one(self, x: Item, y: Hashable) -> None:
        """Learn from an item and its class."""
        packed, code = self._admit([x], y)
        self._learn_rows(np.frombuffer(bytearray(packed))[None], np.array([code]))

    def _check_label(self, y: Any) -> None:
        try:
            if y in self._classes:
                return
        except TypeError:
            raise ValueError(f"a class must be hashable, not {_checks.brief(y)}") from None
        if y is None or y != y:
            raise ValueError(f"an item's class cannot be {y}")
        if len(self._classes) >= MOST_CLASSES:
            raise ValueError(f"class {_checks.brief(y)} is over the limit of {MOST_CLASSES:,}")

    def _code(self, y: Hashable) -> int:
        return self._classes.setdefault(y, len(self._classes))

    def _learn(self, items: Floats, codes: Ints) -> Ints:
        """Learn from n × 1 × p valid items. Return the class first predicted for each, or -1."""
        winners = np.empty(len(codes), np.int64)
        self._learn_rows(items[:, 0], codes, winners)
        return winners

    def _learn_rows(self, rows: Floats, codes: Ints, winners: Ints = _NO_WINNERS) -> None:
        shares = np.empty(len(self._classes)) if len(winners) else _NO_SHARES
        start = 0
        while start < len(codes):
            seen = self._get("seen")
            period = 1 if seen < 20 else 10 if seen < 200 else max(100, self.window_size // 10)
            stop = min(len(codes), start + period - seen % period)
            window = self._frozen, self._points, self._rows, self._codes, self._k, self._symmetric
            new = rows[start:stop], codes[start:stop], shares, winners[start:stop]
            arguments: tuple[Any, ...] = self._scalars, self._scaler, self._matrices, *window, *new
            knn.learn_items(*arguments)
            if (seen + stop - start) % period == 0:
                self._refresh()
            start = stop

    def _refresh(self) -> None:
        count = min(self._get("seen"), self.window_size)
        with one_thread:
            current = self._map()
            self._points[:, :count] = current.embed(self._rows[:count]).T
        centre = np.append(current.centre, -(current.constant or 0.0))
        self._frozen = np.vstack([current.factor, centre, np.append(current.gain, 1)])

    def _grow(self, features: Features) -> None:
        super()._grow(features)
        self._rows = widen(self._rows, features.width)
        self._points = np.zeros((features.width + 1, self.window_size), np.float32)
        self._refresh()

    def _raw(self, x: Item) -> Floats:
        """An item's row. Features never learned are at its end, where kernels ignore them."""
        return np.frombuffer(bytearray(self._features.encode([x])[1]))

    def _state(self) -> State:
        return super()._state() | {
            "classes": [to_saved(name) for name in self._classes],
            "rows": self._rows,
            "codes": self._codes,
            "points": self._points,
            "frozen": self._frozen,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        learner = super()._from_state(state)
        learner._classes = {from_saved(name): code for code, name in enumerate(state["classes"])}
        for name in "rows", "codes", "points", "frozen":
            setattr(learner, f"_{name}", restored(state[name], like=getattr(learner, f"_{name}")))
        _checks.whole("seen", learner._get("seen"), 0)
        for code in learner._codes.min(), learner._codes.max():
            _checks.whole("a class", code, 0, len(learner._classes) - bool(learner._get("seen")))
        return learner
