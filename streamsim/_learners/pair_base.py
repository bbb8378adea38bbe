"""The bases of the learners that take labelled pairs."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from river import base

from .._base import checks
from .._base.locking import locked
from .._base.types import Floats, Item, Pair
from .._feeding import batches
from .._feeding.ranking import learn_ranking
from .._feeding.trainer import PairTrainer
from .._inputs.encoders import Encoder
from .._inputs.pair_tables import items_in, like_its_frame, table_of
from .._inputs.pairs import pair_sides
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.matrices.pair_rules import TUNABLE, PairRule
from .._models.model import PairModel
from .base import Learner, MatrixLearner, kind_of
from .explaining import explained
from .wrapping import Space


class PairLearner(Learner, base.Classifier):
    """A classifier of pairs, as similar or not, on a learned similarity."""

    _trainer: PairTrainer

    def _start(self, model: PairModel, encoder: type[Encoder] = Encoder) -> None:
        self._trainer = PairTrainer(kind_of(self), model, encoder)

    def _keep(self, **params: Any) -> dict[str, Any]:
        if params["margin"] != "auto":
            checks.number('margin, unless it is "auto",', params["margin"], 0, 1, "(]")
        return super()._keep(**params)

    def learn_one(self, x: Pair, y: Any = None, w: float = 1.0) -> None:
        """Learn from one pair, labelled True/1 for similar or False/0/-1 for dissimilar.

        Its weight `w` scales the step that it may cause, and its say in the probabilities.
        """
        try:
            trainer, items, label = self._trainer, pair_sides(x), checks.pair_label(y)
        except ValueError as error:
            if y is None or isinstance(y, Mapping | list | np.ndarray) or type(y) is type(x):
                raise ValueError(f"{error}; write learn_one((x, x2), y)") from None
            raise
        if w != 1:
            self.learn_many([items], [y], w)
            return
        (lock := self._lock).acquire()  # It takes half as long as `with`.
        try:
            own = trainer.model.spare
            is_plain = own and own.features.fill(own.packed, *items)
            if not (own and is_plain and trainer.guard.counts(own.features, own.packed)):
                own = trainer.prepared(items)
            if not label and y != trainer.dissimilar:
                trainer.note_label(y)
            trainer.model = trainer.challenger.learn_record(trainer.model, own, label)
        finally:
            lock.release()

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn from pairs in order, as the same calls of `learn_one` would.

        Pairs that were sorted by label are interleaved first.

        Parameters
        ----------
        X
            `(left, right)`, each a 2-D array, a data frame or a list of items. Or a list of pairs,
            an n × 2 × p array, or one data frame with columns such as `left.a` and `right.a`.
        y
            One label a pair.
        w
            One weight a pair, or one for all.

        """
        for pairs in batches.lessons(self._trainer, X, y, w):
            self._trainer.learn(pairs.rows, pairs.labels)

    @locked
    def learn_ranking(self, query: Item, clicked: Item, skipped: Any = ()) -> None:
        """Learn that an item suits a query better than those that were skipped.

        With none skipped, it takes the three that it scores highest among the last 1,000 items that
        were clicked for other queries. It never takes an item that was clicked for this one.
        """
        if isinstance(skipped, str | Mapping):
            raise ValueError(f"skipped is a list of items, not {checks.brief(skipped)}")
        others = items_in(table_of(() if skipped is None else skipped))
        learn_ranking(self._trainer, [query, clicked, *others], len(others))

    def similarity(self, x: Item, x2: Item) -> float:
        """The learned similarity of two items, in [-1, 1]."""
        return self._score((x, x2), SIMILARITY)

    def score_one(self, x: Pair) -> float:
        """The learned similarity of a pair, in [-1, 1]."""
        return self._score(pair_sides(x), SIMILARITY)

    def predict_proba_one(self, x: Pair, **kwargs: Any) -> dict[Any, float]:
        """The calibrated probabilities of the labels: False and True, or -1 and 1 if so taught."""
        q = self._score(pair_sides(x), PROBABILITY)
        return {-1: 1 - q, 1: q} if self._trainer.dissimilar else {False: 1 - q, True: q}

    def predict_one(self, x: Pair, **kwargs: Any) -> Any:
        """The likelier of the two labels."""
        no, yes = self._labels()
        return yes if self._score(pair_sides(x), PROBABILITY) > 0.5 else no

    @locked
    def score_many(self, X: Any) -> Floats:
        """The similarity of each pair, given as for `learn_many`."""
        return batches.scores(self._trainer, X)[:, SIMILARITY]

    @locked
    def predict_proba_many(self, X: Any) -> Any:
        """As `predict_proba_one`, with an array of probabilities under each label."""
        q = batches.scores(self._trainer, X)[:, PROBABILITY]
        return like_its_frame(X, dict(zip(self._labels(), (1 - q, q), strict=True)))

    @locked
    def predict_many(self, X: Any) -> Any:
        """Each pair's likelier label."""
        no, yes = self._labels()
        are_similar = batches.scores(self._trainer, X)[:, PROBABILITY] > 0.5
        return like_its_frame(X, np.where(are_similar, yes, no))

    @locked
    def debug_one(self, x: Pair) -> str:
        """A pair's score in words: each view's share, and the words or features behind it."""
        return explained(self._trainer, pair_sides(x))

    def __or__(self, other: Any) -> Any:
        """A pipeline of single items, which the learned space feeds."""
        return Space(self) | other

    def _labels(self) -> tuple[int, int]:
        return (-1, 1) if self._trainer.dissimilar else (False, True)

    def _score(self, items: tuple[Item, Item], column: int) -> float:
        (lock := self._lock).acquire()
        try:
            model = self._trainer.model
            encoded = model.spare
            if not (encoded and encoded.features.fill(encoded.packed, *items)):
                encoded = self._trainer.encoder.encode(items, model.features)
            if encoded.features is model.features and (scores := model.score_record(encoded)):
                return scores[column]
            return batches.guarded_scores(model, encoded.features, encoded.rows(2)).item(column)
        finally:
            lock.release()


class PairMatrixLearner(PairLearner, MatrixLearner):
    def _keep(self, **params: Any) -> dict[str, Any]:
        checks.number("slack", params["slack"], 0, 2)
        checks.number("max_step", params["max_step"], 0, 1e6, "(]")
        checks.number("threshold_rate", params["threshold_rate"], 0, 1e6)
        return super()._keep(**params)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(TUNABLE)

    @locked
    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change `margin`, `slack`, `max_step` or `threshold_rate`, and keep what was learned."""
        fresh = self.clone({k: v for k, v in new_attrs.items() if k in TUNABLE})
        values = {name: getattr(fresh, name) for name in TUNABLE}
        base.Base.mutate(fresh, new_attrs)  # Refuses the other attributes before anything changes.
        vars(self).update(values)
        for model in filter(None, [self._model, self._trainer.challenger.model]):
            cast(PairRule, model).tune(values)
