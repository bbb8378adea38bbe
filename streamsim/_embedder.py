from collections.abc import Hashable
from typing import Any

from river import base

from ._item_learner import ItemLearner
from ._kernels import knn
from ._types import Item


class Embedder(ItemLearner, base.Transformer):
    """Learn a similarity from class labels, as `KNNClassifier` does, and emit embedded items.

    The output is a unit vector, in which items of one class lie close together. It has one entry
    for each learned feature and one named `"_constant"`, and it changes gradually, so any River
    model or clusterer can follow.

    Parameters
    ----------
    window_size, step, half_life, scale
        As for `KNNClassifier`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics, naive_bayes
    >>> from streamsim import Embedder
    >>> def accuracy(model):
    ...     stream = datasets.ImageSegments()
    ...     return evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get()
    >>> learned = Embedder(scale="standard") | naive_bayes.GaussianNB()
    >>> accuracy(learned) > accuracy(naive_bayes.GaussianNB())
    True

    """

    def __init__(
        self,
        window_size: int = 1000,
        *,
        step: float = 0.3,
        half_life: float = 2000,
        scale: str = "none",
    ) -> None:
        super().__init__(window_size, step, half_life, scale)

    @property
    def _supervised(self) -> bool:
        return True

    def learn_one(self, x: Item, y: Hashable = None) -> None:
        """Learn from an item and its class. An item without one teaches nothing."""
        if y is not None:
            super().learn_one(x, y)

    def transform_one(self, x: Item) -> dict[Any, float]:
        if not self._get("seen"):  # The map that any learner starts with.
            fresh = self.clone()
            fresh._grow(self._features.encode([x])[0])
            return fresh._transform(x)
        return self._transform(x)

    def _transform(self, x: Item) -> dict[Any, float]:
        point = knn.embed(self._frozen, self._raw(x))
        return dict(zip((*self.features, "_constant"), point.tolist(), strict=True))
