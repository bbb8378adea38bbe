from collections.abc import Hashable
from typing import Any

from river import base

from .._base.locking import locked
from .._base.types import Item
from .._models.matrices.neighbors import Neighbors
from .item_base import ItemLearner


class Embedder(ItemLearner, base.Transformer, base.SupervisedTransformer):
    """Learn a similarity from class labels, as `KNNClassifier` does, and emit embedded items.

    Items of one class lie close together in the output. It has one entry for each learned feature
    and one named `"_constant"`, each about 1 in size. It changes gradually, so any River model or
    clusterer can follow.

    Parameters
    ----------
    window_size, step, half_life, scale
        As for `KNNClassifier`.
    unit_length
        Emit unit vectors, take every target as a class, and pass over items that have none.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics, naive_bayes
    >>> from streamsim import Embedder
    >>> def accuracy(model):
    ...     stream = datasets.ImageSegments()
    ...     return evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get()
    >>> learned = Embedder() | naive_bayes.GaussianNB()
    >>> accuracy(learned) > accuracy(naive_bayes.GaussianNB())
    True

    """

    def __init__(
        self,
        window_size: int = 1000,
        *,
        step: float = 0.3,
        half_life: float = 2000,
        scale: str = "auto",
        unit_length: bool = False,
    ) -> None:
        self._start(
            window_size=window_size,
            step=step,
            half_life=half_life,
            scale=scale,
            unit_length=unit_length,
        )

    @property
    def _supervised(self) -> bool:
        return True

    @locked
    def learn_one(self, x: Item, y: Hashable = None) -> None:
        """Learn from an item and its class or numeric target. One alone teaches the scaling."""
        is_plain = self._model.params["unit_length"]
        if y is not None:
            super().learn_one(x, y if is_plain else self._model.class_of(y))
        elif not is_plain:
            encoded = self._trainer.prepared([x])
            self._model.observe(encoded)

    @locked
    def transform_one(self, x: Item) -> dict[Any, float]:
        """The embedded item."""
        model, encoded = self._trainer.model, self._trainer.encode([x])
        if not model.features.width:  # The map that any learner starts with.
            model = Neighbors(model.params)
            model.grow(encoded.features)
        point = model.point(encoded.rows(1).values[0, 0])
        point = point if model.params["unit_length"] else point * len(point) ** 0.5
        return dict(zip((*model.features.names, "_constant"), point.tolist(), strict=True))
