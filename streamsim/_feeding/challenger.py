"""Recovery from abrupt change: a new model learns beside the old, and replaces it if better."""

import math
from typing import Any

import numpy as np

from .._base.types import Array, Floats, State
from .._inputs.encoders import Encoded
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.model import PairModel

_BLOCK = 50  # Labels. Everything is decided at the end of a block.
_RECENT, _REMEMBERED = (2, 4, 8), 48  # Blocks. Each recent span is held against those before it.
_COMPARED = (100, 200, 400, 600)  # The last labels on which two models are compared.
_LEAST_TRIAL, _LONGEST_TRIAL = 600, 3000  # Labels. In between, a new rise starts a new challenger.


def _losses(right: Any) -> list[list[float]]:
    """Block by block, from the labels' probabilities. They are bounded, for wrong labels' sake."""
    losses: list[list[float]] = (-np.log(np.maximum(right, 0.01))).reshape(-1, _BLOCK).tolist()
    return losses


def _lead(trial: Floats) -> float:
    """By how many standard errors the new model has the higher AUC, by DeLong's paired test.

    Rows are a label and both similarities. One that is no better than chance has no lead.
    """
    similar, dissimilar = trial[trial[:, 0] > 0, 1:], trial[trial[:, 0] == 0, 1:]
    if min(len(similar), len(dissimilar)) < 5:
        return 0.0
    above, below = _outranked(similar, dissimilar), _outranked(dissimilar, similar)
    old, new = above.mean(axis=0).tolist()
    variance = sum(np.diff(own).var() / len(own) for own in (above, below))
    chance_error = math.sqrt((1 / len(similar) + 1 / len(dissimilar)) / 12)
    lead: float = (new - old) / max(math.sqrt(variance), 0.002)
    return lead if new > 0.5 + 4 * chance_error else min(lead, 0.0)


def _outranked(scores: Floats, others: Floats) -> Floats:
    """In each column, the share of the others that lie below each score, with ties as half."""
    columns = zip(np.sort(others.T), scores.T, strict=True)
    counts = [own.searchsorted(x, "left") + own.searchsorted(x, "right") for own, x in columns]
    return np.asarray(np.column_stack(counts) / (2 * len(others)))


class Challenger:
    """It watches a model's log-loss. When that jumps, it tries a new model beside it."""

    def __init__(self) -> None:
        self.model: PairModel | None = None
        self._open: list[float] = []  # For the labels of this block, the probability of each.
        self.winners: list[int] = []  # Where in the last batch a challenger took over.
        self._sums: list[float] = []  # Of the losses of the last blocks,
        self._squares: list[float] = []  # and of their squares.
        self._was_high = False
        self._trial = np.empty((0, 3))  # The last labels, with both models' similarities.

    def learn(self, model: PairModel, rows: Rows, codes: Array) -> tuple[PairModel, Floats]:
        """Teach the model, and any challenger. Return the one that is to serve, and the scores."""
        scores, labels, start, self.winners = model.learn(rows, codes), codes > 0, 0, []
        while start < len(rows):
            span = slice(start, start + _BLOCK - len(self._open) if self.model else len(rows))
            q = scores[span, PROBABILITY]
            right = np.where(labels[span], q, 1 - q)
            if self.model is None:
                start += self._watch(model, right)
                continue
            own = self.grown(model).learn(rows[span], codes[span])
            both = labels[span], scores[span, SIMILARITY], own[:, SIMILARITY]
            self._trial = np.vstack([self._trial, np.column_stack(both)])
            self._open, start = self._open + right.tolist(), start + len(right)
            if len(self._open) == _BLOCK and (winner := self._end_block(model)) is not model:
                model, self.winners = winner, [*self.winners, start - 1]
                if start < len(rows):
                    scores[start:] = model.learn(rows[start:], codes[start:])
        return model, scores

    def learn_record(self, model: PairModel, encoded: Encoded, is_similar: bool) -> PairModel:
        """As `learn`, with less work, for one pair."""
        similarity, q, _ = model.learn_record(encoded, is_similar)
        self._open.append(q if is_similar else 1 - q)
        if self.model:
            own = self.grown(model).learn_record(encoded, is_similar)[SIMILARITY]
            self._trial = np.concatenate([self._trial, [[is_similar, similarity, own]]])
        return self._end_block(model) if len(self._open) == _BLOCK else model

    def grown(self, model: PairModel) -> PairModel:
        """The challenger, with the model's features."""
        assert self.model
        if self.model.features is not model.features:
            self.model.grow(model.features)
        return self.model

    def _end_block(self, model: PairModel) -> PairModel:
        self._trial = self._trial[-_COMPARED[-1] :]
        if self.model and self._has_won():
            model, self.model, self._open, self._sums, self._squares = self.model, None, [], [], []
        else:
            self._starts(model, *_losses(self._open))
            self._open = []
        return model

    def _watch(self, model: PairModel, right: Floats) -> int:
        """Take the probabilities of labels, until a challenger starts. Return how many it took."""
        earlier, right = len(self._open), np.concatenate([self._open, right])
        whole = right[: len(right) - len(right) % _BLOCK]
        for count, losses in enumerate(_losses(whole), 1):
            if self._starts(model, losses):
                self._open = []
                return count * _BLOCK - earlier
        self._open = right[len(whole) :].tolist()
        return len(right) - earlier

    def _starts(self, model: PairModel, losses: list[float]) -> bool:
        """Take a block's losses. Give up a challenger, or start one, if they call for that."""
        self._sums = [*self._sums[1 - _REMEMBERED :], sum(losses)]
        self._squares = [*self._squares[1 - _REMEMBERED :], math.hypot(*losses) ** 2]
        was_high, self._was_high = self._was_high, self._is_high()
        if self.model and (tried := self.model.seen) < _LEAST_TRIAL:
            return False
        if self.model and (tried >= _LONGEST_TRIAL or _lead(self._trial) < -2):
            self.model = None
        if starts := self._was_high and not was_high:
            self.model, self._trial = type(model)(model.params), self._trial[:0]
        return starts

    def _is_high(self) -> bool:
        """Whether the recent loss is 3.3 standard errors above the earlier."""
        total, blocks = sum(self._sums), len(self._sums)
        for count in _RECENT:
            recent, earlier = sum(self._sums[-count:]), blocks - count
            if (
                earlier < 4
                or (rise := (recent / count - (total - recent) / earlier) / _BLOCK) < 0.02
            ):
                continue
            variance = (self._variance(blocks) + self._variance(count)) / 2  # Losses are skewed.
            if rise**2 > 3.3**2 * variance * (1 / count + 1 / earlier) / _BLOCK:
                return True
        return False

    def _variance(self, blocks: int) -> float:
        mean, square = (
            sum(own[-blocks:]) / (_BLOCK * blocks) for own in (self._sums, self._squares)
        )
        return square - mean * mean

    def _has_won(self) -> bool:
        return any(_lead(self._trial[-n:]) > 2 for n in _COMPARED if n <= len(self._trial))

    def state(self) -> State:
        losses = {"open": list(self._open), "sums": self._sums, "squares": self._squares}
        trial = {"model": self.model.state(), "trial": self._trial} if self.model else {}
        return losses | trial | {"was_high": self._was_high}

    def restore(self, state: State, model: PairModel) -> None:
        self._open, self._sums, self._squares = (
            list(state[n]) for n in ("open", "sums", "squares")
        )
        self._was_high = state["was_high"]
        if "model" in state:
            self.model, self._trial = type(model)(model.params), state["trial"]
            self.model.restore(state["model"])
