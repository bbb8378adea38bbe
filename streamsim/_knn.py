from collections.abc import Hashable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from river import base

from . import _checks
from ._item_learner import ItemLearner
from ._kernels import knn
from ._types import Floats, Item


class Neighbor(NamedTuple):
    item: dict[Hashable, float]
    label: Hashable
    similarity: float


class KNNClassifier(ItemLearner, base.Classifier):
    """Nearest neighbours over a sliding window, on a similarity learned from the same labels.

    Each new item pulls its nearest neighbours of the same class closer, and pushes away the nearest
    of other classes. Put a scaler in front, or pass `scale="standard"`.

    Parameters
    ----------
    n_neighbors
        How many neighbours vote, each with weight 1/distance.
    window_size
        How many recent items are kept.
    rule
        `"symmetric"` is the paper's SkNN: it takes `n_neighbors` from every class, and picks the
        class whose neighbours are the most similar on average.
    step
        How fast the similarity is learned. At 0 it stays plain cosine.
    half_life, scale
        As for `GCosLA`, with `half_life` in items.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics, preprocessing
    >>> from streamsim import KNNClassifier
    >>> model = preprocessing.StandardScaler() | KNNClassifier()
    >>> accuracy = evaluate.progressive_val_score(
    ...     datasets.ImageSegments(), model, metrics.Accuracy()
    ... )
    >>> round(accuracy.get(), 1)
    0.9

    """

    def __init__(
        self,
        n_neighbors: int = 5,
        window_size: int = 1000,
        *,
        rule: str = "standard",
        step: float = 0.3,
        half_life: float = 2000,
        scale: str = "none",
    ) -> None:
        _checks.whole("n_neighbors", n_neighbors, 1, 1000)
        _checks.choice("rule", rule, ("standard", "symmetric"))
        self.n_neighbors, self.rule = n_neighbors, rule
        self._k, self._symmetric = int(n_neighbors), rule == "symmetric"
        super().__init__(window_size, step, half_life, scale)

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_one(self, x: Item, **kwargs: Any) -> Any:
        """The class with the largest share of the vote, or None before any is known."""
        shares = self._shares(self._raw(x))
        return next(islice(self._classes, int(shares.argmax()), None)) if len(shares) else None

    def predict_proba_one(self, x: Item, **kwargs: Any) -> dict[Any, float]:
        """Each class's share of the vote."""
        return dict(zip(self._classes, self._shares(self._raw(x)).tolist(), strict=True))

    def neighbors_one(self, x: Item) -> list[Neighbor]:
        """The neighbours behind a prediction, most similar first."""
        seen, classes = self._get("seen"), list(self._classes)
        point = knn.embed(self._frozen, self._raw(x))
        distances = knn.squared_distances(self._points, min(seen, self.window_size), point)
        groups = max(1, len(classes)) if self._symmetric else 1
        best, slots = knn.nearest_by_group(
            distances, self._codes, groups, self._k, (seen - 1) % self.window_size
        )
        return [
            Neighbor(self._item(slot), classes[self._codes[slot]], 1 - distance / 2)
            for distance, slot in sorted(
                zip(best.ravel().tolist(), slots.ravel().tolist(), strict=True)
            )
            if distance < np.inf
        ]

    def debug_one(self, x: Item) -> str:
        """The neighbours as text, which a pipeline's `debug_one` shows."""
        return "\n".join(f"{n.similarity:.4f}  {n.label}  {n.item}" for n in self.neighbors_one(x))

    def _item(self, slot: int) -> dict[Hashable, float]:
        values = zip(self.features, self._rows[slot].tolist(), strict=True)
        return {name: value for name, value in values if value == value}

    def _shares(self, raw: Floats) -> Floats:
        shares = np.empty(len(self._classes))
        if self._classes:
            window = self._get("seen"), self._frozen, self._points, self._codes
            knn.classify(*window, self._k, self._symmetric, raw, shares)
        return shares
