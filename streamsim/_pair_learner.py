"""The base of the learners that take labelled pairs. A subclass supplies only its step."""

import abc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import base

from . import _checks
from ._batches import pair_rows
from ._blas import one_thread
from ._features import Features
from ._kernels.jit import threaded_twin
from ._kernels.pairs import PROBABILITY, SIMILARITY, score_dense
from ._learner import Learner
from ._types import Array, Floats, Item, Pair

_ONE_LABEL = np.array([False]), np.array([True])
_UNREAD = np.empty((1, 3))
_CHUNK_VALUES = 1 << 16  # Values in one kernel call: they stay in cache, and Ctrl-C is heard.
_UNTHREADED_SIZE = 3 * 32 * 32  # BLAS does not split such small matrices between threads.


class PairLearner(Learner, base.Classifier):
    """A classifier of pairs, as similar or not, on a learned similarity."""

    _sides = 2
    _calls_lapack = False
    _check_label = _code = staticmethod(_checks.pair_label)

    def __init__(
        self,
        margin: float,
        slack: float,
        max_step: float,
        threshold_rate: float,
        half_life: float,
        average: str,
        scale: str,
    ) -> None:
        _checks.number("margin", margin, 0, 1, "(]")
        _checks.number("slack", slack, 0, 2)
        _checks.number("max_step", max_step, 0, 1e6, "(]")
        _checks.number("threshold_rate", threshold_rate, 0, 1e6)
        self.margin, self.slack, self.max_step = margin, slack, max_step
        self.threshold_rate, self.average = threshold_rate, average
        super().__init__(scale, average, half_life, constant=0.5 if scale == "standard" else 0.0)
        self._set(margin=margin, slack=slack, max_step=max_step, threshold_rate=threshold_rate)

    @abc.abstractmethod
    def _learn_kernel(self) -> Callable[..., bool]:
        """`learn_pairs`, compiled with this learner's step."""

    def _score_kernel(self) -> Callable[..., None]:
        return score_dense

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"margin", "slack", "max_step", "threshold_rate"}

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        fresh = self.clone({k: v for k, v in new_attrs.items() if k in self._mutable_attributes})
        fresh_values = {name: getattr(fresh, name) for name in self._mutable_attributes}
        base.Base.mutate(fresh, new_attrs)  # Refuses the other attributes before anything changes.
        vars(self).update(fresh_values)
        self._set(**fresh_values)

    def learn_one(self, x: Pair, y: Any) -> None:
        """Learn from one pair, labelled True/1 for similar or False/0/-1 for dissimilar."""
        label = _checks.pair_label(y)
        features, packed = self._features.encode(_checks.pair_sides(x))
        if features is not self._features:
            self._grow(features)
        features.pair_bytes[:] = packed
        self._run(features.pair, _ONE_LABEL[label], _UNREAD)

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn from pairs in order, as the same calls of `learn_one` would.

        Parameters
        ----------
        X
            `(left, right)`, each a 2-D array, a data frame or a list of items. Or a list of pairs,
            an n × 2 × p array, or one data frame with columns such as `left.a` and `right.a`.
        y
            One label a pair.

        """
        features, left, right = pair_rows(self._features, X)
        labels = _checks.pair_labels(y, len(left))
        self._check_width(features.width)
        start = 0
        while start < len(labels):
            # A feature joins the matrix with the first pair that has it, and no sooner.
            known = self._features.width
            shown = ~(np.isnan(left[start:, known:]) & np.isnan(right[start:, known:]))
            if shown[0].any():
                self._grow(Features(features.names[: known + shown[0].sum()]))
                continue
            stop = start + int(np.append(shown.any(axis=1), True).argmax())
            for rows, pairs in _chunks(left[:stop, :known], right[:stop, :known], start):
                self._learn(pairs, labels[rows])
            start = stop

    def similarity(self, x: Item, x2: Item) -> float:
        """The learned similarity of two items, in [-1, 1]."""
        return self._score_one((x, x2)).item(SIMILARITY)

    def score_one(self, x: Pair) -> float:
        """The learned similarity of a pair, in [-1, 1]."""
        return self._score_one(_checks.pair_sides(x)).item(SIMILARITY)

    def predict_proba_one(self, x: Pair, **kwargs: Any) -> dict[Any, float]:
        """The calibrated probabilities that a pair is dissimilar (False) and similar (True)."""
        q = self._score_one(_checks.pair_sides(x)).item(PROBABILITY)
        return {False: 1 - q, True: q}

    def predict_one(self, x: Pair, **kwargs: Any) -> bool:
        """Whether a pair is more likely similar than not."""
        return self._score_one(_checks.pair_sides(x)).item(PROBABILITY) > 0.5

    def score_many(self, X: Any) -> Floats:
        """The similarity of each pair, given as for `learn_many`."""
        return self._score_many(X, SIMILARITY)

    def predict_proba_many(self, X: Any) -> dict[bool, Floats]:
        """As `predict_proba_one`, with an array of probabilities under False and under True."""
        q = self._score_many(X, PROBABILITY)
        return {False: 1 - q, True: q}

    def predict_many(self, X: Any) -> Array:
        """Whether each pair is more likely similar than not."""
        return self._score_many(X, PROBABILITY) > 0.5

    def _score_many(self, X: Any, column: int) -> Floats:
        _, left, right = pair_rows(self._features, X)
        scores = np.empty(len(left))
        for rows, pairs in _chunks(left, right):
            scores[rows] = self._score(pairs)[:, column]
        return scores

    def _score_one(self, items: tuple[Item, Item]) -> Floats:
        features, packed = self._features.encode(items)
        return self._score(np.ndarray((1, 2, features.width), buffer=bytearray(packed)))

    def _score(self, pairs: Floats) -> Floats:
        """The similarity, probability and plain cosine of each of n × 2 × p valid pairs."""
        scores = np.empty((len(pairs), 3))
        self._score_kernel()(self._scalars, self._scaler, self._matrices, pairs, scores)
        return scores

    def _learn(self, pairs: Floats, labels: Array) -> Floats:
        """Learn from valid pairs. Return the scores that each had before its label was seen."""
        scores = np.empty((len(pairs), 3))
        self._run(pairs, labels, scores)
        return scores

    def _run(self, pairs: Floats, labels: Array, scores: Floats) -> None:
        arguments = self._scalars, self._scaler, self._matrices, pairs, labels, scores
        learn = threaded_twin(self._learn_kernel()) if self._unshared else self._learn_kernel()
        if self._calls_lapack and self._matrices.size > _UNTHREADED_SIZE:
            with one_thread:
                finite = learn(*arguments)
        else:
            finite = learn(*arguments)
        if not finite:
            raise OverflowError("the published rule's matrix overflowed; use the corrected rule")


def _chunks(left: Floats, right: Floats, start: int = 0) -> Iterator[tuple[slice, Floats]]:
    size = max(16, _CHUNK_VALUES // (2 * left.shape[1] + 1))
    for first in range(start, len(left), size):
        rows = slice(first, min(first + size, len(left)))
        yield rows, np.ascontiguousarray(np.stack([left[rows], right[rows]], axis=1))
