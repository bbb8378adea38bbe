"""The model around a user's own rule: it adds scaling, probabilities and a saved state."""

from typing import Any, ClassVar

import numpy as np

from .._base.archive import restored
from .._base.types import Array, Floats, State
from .._inputs.features import Features
from .._inputs.names import from_saved
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import COSINE
from .._kernels.learning.scaling import MEAN, VARIANCE, new_scaler, observe
from .composite import Composite
from .matching.blend import NO_LABELS, Blend
from .matrices.affine_map import unit_rows
from .matrices.landmarks import scaled
from .matrices.pair_rules import plain_cosines
from .model import signed


class CustomModel(Composite):
    """The cosine of standardised items, once the `rule` has projected them."""

    rule: ClassVar[Any]  # A `CustomLearner`.

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._seen, self._scaler, self._blend = 0, new_scaler(0), Blend("cosine")
        self._weights = self.rule.initial_weights(0)

    @property
    def seen(self) -> int:
        return self._seen

    def grow(self, features: Features) -> None:
        old, self._weights = self._weights, self.rule.initial_weights(features.width)
        self._weights[tuple(map(slice, old.shape))] = old
        self._scaler = np.pad(self._scaler, [(0, 0), (0, features.width - self.features.width)])
        self.features = features

    def _scaled(self, values: Floats) -> Floats:
        if not self._seen:
            return np.nan_to_num(values)
        spread = np.sqrt(self._scaler[VARIANCE])
        return scaled(values, self._scaler[MEAN], 1 / np.where(spread > 0, spread, np.inf))

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        X = self._scaled(items.values)
        return unit_rows(self.rule.project(self._weights, X) if self._seen else X)

    def learn(self, rows: Rows, codes: Array) -> Floats:
        scores, codes = np.empty((len(rows), 3)), signed(codes)
        for i, pair in enumerate(rows.values):
            scores[i] = self._scores(rows[i : i + 1], codes[i : i + 1])[0]
            for item in pair:
                observe(self._scaler, item)
            self._seen += 1
            self.rule.update(self._weights, *self._scaled(pair), bool(codes[i] > 0), abs(codes[i]))
        return scores

    def score(self, rows: Rows) -> Floats:
        return self._scores(rows, NO_LABELS)

    def _scores(self, rows: Rows, codes: Array) -> Floats:
        left, right = self.points(rows[:, 0]), self.points(rows[:, 1])
        scores = self._blend.run((left * right).sum(axis=1, keepdims=True), codes)
        sides = [self._scaled(rows.values[:, side]) for side in range(2)]
        scores[:, COSINE] = plain_cosines(np.stack(sides, axis=1))
        return scores

    def state(self) -> State:
        own = {"scaler": self._scaler, "weights": self._weights, "blend": self._blend.state()}
        return {"features": list(self.features.names), "seen": self._seen} | own

    def restore(self, state: State) -> None:
        self.grow(Features(map(from_saved, state["features"])))
        self._seen, self._scaler = state["seen"], restored(state["scaler"], like=self._scaler)
        self._weights = restored(state["weights"], like=self._weights)
        self._blend.restore(state["blend"])
