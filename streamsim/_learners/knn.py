from collections.abc import Hashable
from itertools import islice
from typing import Any, NamedTuple

from river import base

from .._base import checks
from .._base.locking import locked
from .._base.pickling import built
from .._base.types import Item
from .item_base import ItemLearner


class Neighbor(NamedTuple):
    item: dict[Hashable, float]
    label: Hashable
    similarity: float

    def __reduce__(self) -> tuple[Any, ...]:
        return built, ("Neighbor", *self)


class KNNClassifier(ItemLearner, base.Classifier):
    """Nearest neighbours over a sliding window, on a similarity learned from the same labels.

    Each new item pulls its nearest neighbours of the same class closer, and pushes away the nearest
    of other classes.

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
    >>> from river import datasets, evaluate, metrics
    >>> from streamsim import KNNClassifier
    >>> accuracy = evaluate.progressive_val_score(
    ...     datasets.ImageSegments(), KNNClassifier(), metrics.Accuracy()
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
        scale: str = "auto",
    ) -> None:
        checks.whole("n_neighbors", n_neighbors, 1, 1000)
        checks.choice("rule", rule, ("standard", "symmetric"))
        self._start(
            n_neighbors=n_neighbors,
            window_size=window_size,
            rule=rule,
            step=step,
            half_life=half_life,
            scale=scale,
        )

    @property
    def _multiclass(self) -> bool:
        return True

    @locked
    def predict_one(self, x: Item, **kwargs: Any) -> Any:
        """The class with the largest share of the vote, or None before any is known."""
        shares = self._model.votes(self._row(x))
        return (
            next(islice(self._model.classes, int(shares.argmax()), None)) if len(shares) else None
        )

    @locked
    def predict_proba_one(self, x: Item, **kwargs: Any) -> dict[Any, float]:
        """Each class's share of the vote."""
        return dict(zip(self._model.classes, self._model.votes(self._row(x)).tolist(), strict=True))

    @locked
    def neighbors_one(self, x: Item) -> list[Neighbor]:
        """The neighbours behind a prediction, most similar first."""
        return [Neighbor(*found) for found in self._model.nearest(self._row(x))]

    @locked
    def debug_one(self, x: Item) -> str:
        """The neighbours as text, which a pipeline's `debug_one` shows."""
        return "\n".join(f"{n.similarity:.4f}  {n.label}  {n.item}" for n in self.neighbors_one(x))
