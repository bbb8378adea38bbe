"""The base of the learners that take labelled items."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._base import checks
from .._base.locking import locked
from .._base.settings import MOST_WINDOW
from .._base.types import Floats, Item
from .._feeding.trainer import ItemTrainer
from .._models.matrices.neighbors import Neighbors
from .base import MatrixLearner, kind_of


class ItemLearner(MatrixLearner):
    _trainer: ItemTrainer

    def _start(self, **params: Any) -> None:
        checks.whole("window_size", params["window_size"], 1, MOST_WINDOW)
        checks.number("step", params["step"], 0, 1)
        self._trainer = ItemTrainer(kind_of(self), Neighbors(self._keep(**params)))

    @locked
    def learn_one(self, x: Item, y: Hashable) -> None:
        """Learn from an item and its class."""
        self._trainer.check_label(y)
        encoded = self._trainer.prepared([x])
        self._trainer.model.learn_record(encoded, y)

    def _row(self, x: Item) -> Floats:
        return np.frombuffer(bytearray(self._trainer.encode([x]).packed))
