"""The matrix that learns from labelled items, and mines its own pairs from a window of them."""

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np

from ..._base import checks
from ..._base.archive import restored
from ..._base.blas_threads import one_thread
from ..._base.types import Array, Floats, Ints, State
from ..._inputs.encoders import Encoded
from ..._inputs.features import Features
from ..._inputs.names import from_saved
from ..._inputs.records import Rows, widen
from ..._kernels.learning import knn, scaling, sparsity
from .matrix import MatrixModel

_NO_SHARES, _NO_WINNERS = np.empty(0), np.empty(0, np.int64)
_ARRAYS = ("rows", "codes", "points", "frozen")


class Neighbors(MatrixModel):
    """A matrix that learns from labelled items, with a window of them to classify by.

    Searches use a frozen copy of the map, under which the window is embedded now and then.
    """

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params, constant=1.0)
        self.set(max_step=params["step"])
        self.classes: dict[Hashable, int] = {}  # Each class's code.
        self._size, self._k = params["window_size"], int(params.get("n_neighbors", 1))
        self._symmetric = params.get("rule") == "symmetric"
        self._rows = np.empty((self._size, 0))
        self._codes = np.zeros(self._size, np.int64)
        self._points = np.zeros((1, self._size), np.float32)
        self._frozen = np.zeros((3, 1))
        self._target: tuple[float, ...] = 0, 0.0, 0.0  # A numeric one's count, mean and variance.

    def learn_record(self, encoded: Encoded, label: Any) -> None:
        """Learn one item, for which it has made room, without classifying it first."""
        code = self.classes.setdefault(label, len(self.classes))
        self._learn(np.frombuffer(bytearray(encoded.packed))[None], np.array([code]), _NO_WINNERS)

    def class_of(self, target: Any) -> Any:
        """A target itself or, once one has been a fraction, which of seven ranges it lies in."""
        count, mean, variance = self._target
        if not isinstance(target, Real) or not (count or float(target) % 1 > 0):
            return target
        value, rate = checks.feature_value("y", target), 1 / min(count + 1, self._size)
        gap = value - mean
        mean, variance = mean + rate * gap, (1 - rate) * (variance + rate * gap * gap)
        self._target = count + 1, mean, variance
        return min(3, max(-3, round(2 * (value - mean) / (variance**0.5 or 1))))

    def observe(self, encoded: Encoded) -> None:
        """Show the scaler an item that has no class."""
        if self.get("standardise"):
            scaling.observe(self.scaler, row := np.frombuffer(bytearray(encoded.packed)))
            if self.get("finds_sparse"):
                sparsity.count_nonzero(self.scaler, row)
                self.set(bag_unit=sparsity.choose_units(self.scaler))
            self._cached_map = None
            if (count := self.scaler[scaling.COUNT].max(initial=0)) < 20 or count % 50 == 0:
                self._refresh()

    def learn(self, rows: Rows, codes: Array) -> Ints:
        """Return the class first predicted for each item, or -1."""
        winners = np.empty(len(codes), np.int64)
        self._learn(rows.values[:, 0], codes, winners)
        return winners

    def _learn(self, rows: Floats, codes: Ints, winners: Ints) -> None:
        shares = np.empty(len(self.classes)) if len(winners) else _NO_SHARES
        start = 0
        while start < len(codes):
            seen = self.seen
            period = 1 if seen < 20 else 10 if seen < 200 else max(100, self._size // 10)
            stop = min(len(codes), start + period - seen % period)
            window = self._frozen, self._points, self._rows, self._codes, self._k, self._symmetric
            new = rows[start:stop], codes[start:stop], shares, winners[start:stop]
            arguments: tuple[Any, ...] = self.scalars, self.scaler, self.matrices, *window, *new
            if knn.learn_items(*arguments):
                self._guard_acted()
            if (seen + stop - start) % period == 0:
                self._refresh()
            start = stop

    def _refresh(self) -> None:
        count = min(self.seen, self._size)
        with one_thread:
            current = self.embedding()
            self._points[:, :count] = current.embed(Rows.numeric(self._rows[:count])).T
        centre = np.append(current.centre, -(current.constant or 0.0))
        self._frozen = np.vstack([current.factor, centre, np.append(current.gain, 1)])

    def check_width(self, width: int) -> None:
        super().check_width(width)
        checks.window(self._size, width, "--knn-window")

    def grow(self, features: Features) -> None:
        super().grow(features)
        self._rows = widen(self._rows, features.width)
        self._points = np.zeros((features.width + 1, self._size), np.float32)
        self._refresh()

    def point(self, row: Floats) -> Floats:
        """Features never learned are at the row's end, where kernels ignore them."""
        return knn.embed(self._frozen, row)

    def votes(self, row: Floats) -> Floats:
        shares = np.empty(len(self.classes))
        if self.classes:
            window = self.seen, self._frozen, self._points, self._codes
            knn.classify(*window, self._k, self._symmetric, row, shares)
        return shares

    def score(self, rows: Rows) -> Floats:
        return np.array([self.votes(row) for row in rows.values[:, 0]])

    def nearest(self, row: Floats) -> list[tuple[dict[Hashable, float], Hashable, float]]:
        """The item, class and similarity of each neighbour that votes, most similar first."""
        classes, newest = list(self.classes), (self.seen - 1) % self._size
        distances = knn.squared_distances(self._points, min(self.seen, self._size), self.point(row))
        groups = max(1, len(classes)) if self._symmetric else 1
        best, slots = knn.nearest_by_group(distances, self._codes, groups, self._k, newest)
        found = sorted(zip(best.ravel().tolist(), slots.ravel().tolist(), strict=True))
        return [
            (self._item(slot), classes[self._codes[slot]], 1 - distance / 2)
            for distance, slot in found
            if distance < np.inf
        ]

    def _item(self, slot: int) -> dict[Hashable, float]:
        values = zip(self.features.names, self._rows[slot].tolist(), strict=True)
        return {name: value for name, value in values if value == value}

    def state(self) -> State:
        arrays = {name: getattr(self, f"_{name}") for name in _ARRAYS}
        target = {"target": list(self._target)} if self._target[0] else {}
        return super().state() | {"classes": list(self.classes)} | arrays | target

    def restore(self, state: State) -> None:
        super().restore(state)
        self._target = tuple(state.get("target", self._target))
        self.classes = {from_saved(name): code for code, name in enumerate(state["classes"])}
        for name in _ARRAYS:
            setattr(self, f"_{name}", restored(state[name], like=getattr(self, f"_{name}")))
        checks.whole("seen", self.seen, 0)
        for code in self._codes.min(), self._codes.max():
            checks.whole("a class", code, 0, len(self.classes) - bool(self.seen))
