"""What a pipeline or a window can do because the learner at its end can."""

from collections.abc import Hashable, Sequence
from typing import Any

from river import base, compose

from .._base import checks
from .._base.locking import Lock, lock_of
from .._base.pickling import Pickled
from .._base.types import Floats, Item, Pair
from .._inputs.label_order import learning_order
from .._inputs.pair_tables import Pairs, items_in, like_its_frame, table_of
from .._inputs.pairs import pair_sides


def parts_of(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers of pairs that come first in any pipelines and windows, and the learner."""
    if isinstance(estimator, compose.Pipeline) and estimator.steps:
        *first, last = estimator.steps.values()
        later, learner = parts_of(last)
        return first + later, learner
    return parts_of(estimator.learner) if hasattr(estimator, "learner") else ([], estimator)


def transformed(steps: Sequence[Any], pair: Pair, learns: bool = False) -> Any:
    for step in steps:
        if learns:
            step.learn_one(pair)
        pair = step.transform_one(pair)
    return pair


def transformed_items(steps: Sequence[Any], items: Any) -> Any:
    if not steps:
        return items
    return [transformed(steps, (item, item))["left"] for item in items_in(table_of(items))]


def learn_singly(estimator: Any, X: Any, y: Any, w: Any, **params: Any) -> None:
    """`learn_many` by `learn_one`, once all the pairs are found valid."""
    (steps, learner), given = parts_of(estimator), Pairs(X)
    pairs, ids = given.items(), given.ids().tolist()
    labels, weights = checks.pair_labels(y, len(pairs)), checks.weights(w, len(pairs))
    first = steps[0].transform_many(pairs)
    if len(steps) == 1 and hasattr(learner, "_trainer"):
        for pair in first:
            learner._trainer.encode(pair_sides(pair))  # noqa: SLF001
    order = learning_order(labels > 0)
    for i in range(len(pairs)) if order is None else order.tolist():
        pair = dict(
            zip(("left", "right", "left_id", "right_id"), [*pairs[i], *ids[i]], strict=True)
        )
        weight = {} if w is None else {"w": weights.item(i)}
        estimator.learn_one(pair, labels.item(i), **params, **weight)


class Space(Pickled, base.Transformer):
    """A learner of pairs as a step that embeds single items. Those teach it nothing."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def transform_one(self, x: Item) -> dict[Any, float]:
        """The item's embedding, with coordinates of about 1 in size, as River's models expect."""
        point = self.estimator.embed([x])[0]
        return dict(enumerate((point * len(point) ** 0.5).tolist()))


class Wrapping:
    """The methods of a pair learner, for something that holds one. Items are transformed first."""

    @property
    def _lock(self) -> Lock:
        return lock_of(parts_of(self)[1])

    def _on_pairs(self, method: str, X: Any) -> Any:
        steps, learner = parts_of(self)
        with self._lock:
            pairs = [transformed(steps, pair) for pair in Pairs(X).items()] if steps else X
            return getattr(learner, method)(pairs)

    def _on_items(self, method: str, singles: Sequence[Item], many: Any) -> Any:
        steps, learner = parts_of(self)
        with self._lock:
            items = transformed_items(steps, list(singles))
            return getattr(learner, method)(*items, transformed_items(steps, many))

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The learner's features."""
        return tuple(parts_of(self)[1].features)

    def similarity(self, x: Item, x2: Item) -> float:
        """The learned similarity of two items."""
        return float(self.score_many([(x, x2)])[0])

    def similarities(self, query: Item, candidates: Any) -> Any:
        """The learned similarity of a query to each candidate."""
        return self._on_items("similarities", [query], candidates)

    def embed(self, X: Any) -> Any:
        """Items as unit vectors, whose dot products are their similarities."""
        return self._on_items("embed", [], X)

    def learn_ranking(self, query: Item, clicked: Item, skipped: Any = ()) -> None:
        """Teach the learner that one item suits a query better than others do."""
        with self._lock:
            transformed(parts_of(self)[0], (query, clicked), learns=True)
            self._on_items("learn_ranking", [query, clicked], () if skipped is None else skipped)

    def score_many(self, X: Any, **kwargs: Any) -> Floats:
        """The similarity of each pair."""
        scores: Floats = self._on_pairs("score_many", X)
        return scores

    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        """The label of each pair."""
        return like_its_frame(X, self._on_pairs("predict_many", X))

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        """The probability of each label, for each pair."""
        return like_its_frame(X, self._on_pairs("predict_proba_many", X))
