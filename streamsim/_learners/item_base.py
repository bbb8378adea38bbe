"""The base of the learners that take labelled items."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._base import checks
from .._base.locking import locked
from .._base.settings import MOST_WINDOW
from .._base.types import Floats, Item
from .._feeding.admission import prepared
from .._models.matrices.neighbors import Neighbors
from .base import MatrixLearner


class ItemLearner(MatrixLearner):
    _model: Neighbors

    def _keep(self, **params: Any) -> dict[str, Any]:
        checks.whole("window_size", params["window_size"], 1, MOST_WINDOW)
        checks.number("step", params["step"], 0, 1)
        return super()._keep(**params)

    @locked
    def learn_one(self, x: Item, y: Hashable) -> None:
        """Learn from an item and its class."""
        model = self._model
        model.check_label(y)
        model.learn_record(prepared(model, [x]), y)

    def _row(self, x: Item) -> Floats:
        return np.frombuffer(bytearray(self._model.encode([x]).packed))
