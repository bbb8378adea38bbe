"""Fitting the odds of a match to a table, with no labels."""

import numpy as np
from scipy.special import expit

from .._base.types import Array, Floats, Ints
from .comparer import Compared
from .field_weights import FieldWeights
from .logistic import logistic
from .odds import CROWD, USUAL_LINE, Odds, Terms
from .pairs import best_of_each, ranks
from .rivalry import rivalled
from .study import Study

_ROUNDS = 3  # Of expectation and maximisation. More drift from "the same" towards "related".
_TRANSITIVE = 0.88  # How often two matches of one record must match each other.
_SHIFTS, _MARGIN = np.arange(0, 5.1, 0.5), 1.5  # The margin is added to any shift that is needed.
_TRIANGLES = 20_000
_NEAR_MISSES_COUNT_AS = 2000  # Labels.
_BOLDNESS = 0.5  # Nats. Without it, each round of learning from near misses links fewer.


class Start(Odds):
    """Odds that are fitted to a table whose records may have any number of matches."""

    cosine_share = 0.5

    def __init__(self, study: Study, candidates: Compared) -> None:
        super().__init__(study, Terms(study.table.size, self.cosine_share))
        self.study, self._candidates = study, candidates
        matches = self._first_guess()
        rough = candidates.pairs[study.are_copies(candidates, roughly=True)]
        self._is_crowded = np.bincount(rough.ravel(), minlength=len(study)) >= CROWD
        for _ in range(_ROUNDS):
            matches = self._improved(matches)
        self.matches = matches

    def _in_crowd(self, pairs: Ints) -> Array | bool:
        found: Array = self._is_crowded[pairs[:, 0]] | self._is_crowded[pairs[:, 1]]
        return found

    def _first_guess(self) -> Floats:
        """Pairs that are each other's nearest, and are near."""
        pairs, cosine, _ = self._candidates
        best = best_of_each(pairs, cosine, self.study.table.size, 0.0)
        are_nearest = cosine >= best[pairs].max(axis=1)
        guess: Floats = are_nearest * expit(USUAL_LINE[0] + USUAL_LINE[1] * cosine)
        return guess

    def _weigh_fields(self, matches: Floats) -> None:
        all_pairs = self.study.table.all_pairs
        each = zip(self._candidates.fields, self.study.chance.fields, strict=True)
        self.terms.weights = [
            FieldWeights.of(own.level, matches, drawn.level, all_pairs) for own, drawn in each
        ]
        self.terms.base = float(np.log((matches.sum() + 0.1) / all_pairs))

    def _improved(self, matches: Floats) -> Floats:
        self._weigh_fields(matches)
        cosines = np.append(self._candidates.cosine, self.study.chance.cosine[::3])
        bins = np.round(100 * cosines).astype(int)
        sizes = np.bincount(bins, minlength=101)
        shares = np.bincount(bins[: len(matches)], matches, len(sizes)) / np.maximum(sizes, 1)
        x = np.vander(np.arange(len(sizes)) / 5, 2, increasing=True)
        prior, terms = np.array([-8.0, 1.0]), self.terms
        line = (prior + logistic(x, shares, x @ prior, sizes).weights) * [1, 20]
        (terms.intercept, terms.slope), terms.shift = line.tolist(), 0.0
        log_odds = self.log_odds(self._candidates)
        terms.shift = self._transitive_shift(log_odds)
        found: Floats = expit(log_odds - terms.shift)
        return found

    def _transitive_shift(self, log_odds: Floats) -> float:
        """How much surer a link must be, for two matches of a record to match each other.

        Being the same thing is transitive. Being alike, as albums of one artist are, is not.
        """
        linked = np.flatnonzero(log_odds > 0)
        ends = self._candidates.pairs[linked].ravel()  # Each link twice, once from each end.
        order, random = np.argsort(ends, kind="stable"), np.random.default_rng(0)
        one = random.permutation(len(ends))[:_TRIANGLES]
        first, stop = (np.searchsorted(ends[order], ends[one], side) for side in ("left", "right"))
        other = order[first + (random.random(len(one)) * (stop - first)).astype(int)]
        one, other = one[one != other], other[one != other]
        weaker = np.minimum(log_odds[linked[one // 2]], log_odds[linked[other // 2]])
        third = self.log_odds(self.study.compare(np.column_stack([ends[one ^ 1], ends[other ^ 1]])))
        self.terms.is_doubtful = False
        for shift in _SHIFTS.tolist():
            are_closed = np.append(third[weaker > shift] > shift, [True] * 5)  # Few prove little.
            # Within one entity, the third side is on average no weaker than the weaker of two.
            drops = (weaker - third)[(weaker > shift) & (weaker < shift + 3)]
            if are_closed.mean() >= _TRANSITIVE or drops.sum() <= 0:
                return float(shift and shift + _MARGIN)
        self.terms.is_doubtful = True
        return 0.0


class OneToOneStart(Start):
    """A start for two tables in which a record has at most one partner.

    All of a record's candidates but one are then wrong. They show what a near miss looks like,
    which random pairs don't, and so which best candidates are no better.
    """

    cosine_share = 0.6

    def __init__(self, study: Study, candidates: Compared) -> None:
        self._correction: tuple[Array, Floats] | None = None
        self.scarcity = 0.0
        super().__init__(study, candidates)
        table, pairs, before = study.table, candidates.pairs, self.log_odds(candidates)
        top = np.flatnonzero(ranks(pairs[:, table.smaller_side], before) < 5)
        top = top[:: 1 + len(top) // 50_000]
        x = self._corrected_by(candidates.only(top), before[top])
        centre = np.append(0, x[:, 1:].sum(axis=0) / max(1, len(x)))
        for _ in range(2):
            weight = min(1.0, _NEAR_MISSES_COUNT_AS / max(1, len(top)))
            fit = logistic(x - centre, self.matches[top], before[top], weight)
            self._correction, self.scarcity = (centre, fit.weights), 0.0
            alone = self.log_odds(candidates)
            for _ in range(3):
                # The fewer records are left without a partner, the likelier is each one's best.
                taken = self.matches.sum() / np.array([len(table.left), len(table.right)])
                self.scarcity = _BOLDNESS - np.log(1 - taken.clip(0, 0.99)).sum()
                self.matches = expit(rivalled(pairs, alone + self.scarcity))

    def _first_guess(self) -> Floats:
        pairs, cosine, _ = self._candidates
        guess: Floats = expit(rivalled(pairs, self.terms.intercept + self.terms.slope * cosine))
        return guess

    def _improved(self, matches: Floats) -> Floats:
        self._weigh_fields(matches)
        found: Floats = expit(rivalled(self._candidates.pairs, self.log_odds(self._candidates)))
        return found

    def _corrected_by(self, compared: Compared, log_odds: Floats) -> Array:
        return np.column_stack([np.full(len(log_odds), 2), self.features(compared), 0.2 * log_odds])

    def log_odds(self, compared: Compared) -> Floats:
        log_odds = super().log_odds(compared)
        if self._correction:
            centre, weights = self._correction
            log_odds += self._corrected_by(compared, log_odds) @ weights - centre @ weights
        return log_odds + self.scarcity
