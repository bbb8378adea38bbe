"""The odds that two records match, as far as their table shows with no labels."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._base.types import Array, Floats
from .field_weights import FieldWeights
from .fields import EQUAL, MISSING
from .logistic import logistic
from .pairs import best_of_each, ranks
from .rivalry import rivalled
from .study import Compared, Study

_ROUNDS = 3  # Of expectation and maximisation. More drift from "the same" towards "related".
_TRANSITIVE = 0.88  # How often two matches of one record must match each other.
_SHIFTS, _MARGIN = np.arange(0, 5.1, 0.5), 1.5  # The margin is added to any shift that is needed.
_COPIES = 4.0  # The least log-odds of a record with its copy.
_CROWD = 5  # With so many rough copies, a record is taken to match them.
_SMALL = 200  # Records.
_USUAL_LINE = -10, 20  # From a cosine to log-odds, in a table of which nothing is known.
_TRIANGLES = 20_000
_NEAR_MISSES_COUNT_AS = 2000  # Labels.
_BOLDNESS = 0.5  # Nats. Without it, each round of learning from near misses links fewer.


class Start:
    """Log-odds that mix each field's evidence with the whole record's cosine.

    Fields are seldom independent, so their evidence alone would be too sure. This one is for
    records that may have any number of matches.
    """

    cosine_share = 0.5

    def __init__(self, study: Study, candidates: Compared) -> None:
        self.study, self._candidates = study, candidates
        self._line = np.array([-8.0, 40.0])  # From the cosine to log-odds.
        self._shift, self.is_doubtful = 0.0, False
        matches = self._first_guess()
        rough = candidates.pairs[study.are_copies(candidates, roughly=True)]
        self._is_crowded = np.bincount(rough.ravel(), minlength=len(study.table.rows)) >= _CROWD
        for _ in range(_ROUNDS):
            matches = self._improved(matches)
        self.matches = matches

    def _first_guess(self) -> Floats:
        """Pairs that are each other's nearest, and are near."""
        pairs, cosine, _ = self._candidates
        best = best_of_each(pairs, cosine, self.study.table.size, 0.0)
        guess: Floats = (cosine >= best[pairs].max(axis=1)) * expit(
            _USUAL_LINE[0] + _USUAL_LINE[1] * cosine
        )
        return guess

    def _weigh_fields(self, matches: Floats) -> None:
        study, all_pairs = self.study, self.study.table.all_pairs
        each = zip(study.fields, self._candidates.fields, study.chance.fields, strict=True)
        self._weights = [
            FieldWeights(field, own.level, matches, drawn.level, all_pairs)
            for field, own, drawn in each
        ]
        self._base = np.log((matches.sum() + 0.1) / all_pairs)

    def _improved(self, matches: Floats) -> Floats:
        self._weigh_fields(matches)
        cosines = np.append(self._candidates.cosine, self.study.chance.cosine[::3])
        bins = np.round(100 * cosines).astype(int)
        sizes = np.bincount(bins, minlength=101)
        shares = np.bincount(bins[: len(matches)], matches, len(sizes)) / np.maximum(sizes, 1)
        x = np.vander(np.arange(len(sizes)) / 5, 2, increasing=True)
        prior = np.array([-8.0, 1.0])
        self._line = (prior + logistic(x, shares, x @ prior, sizes).weights) * [1, 20]
        self._shift = 0.0
        log_odds = self.log_odds(self._candidates)
        self._shift = self._transitive_shift(log_odds)
        found: Floats = expit(log_odds - self._shift)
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
        self.is_doubtful = False
        for shift in _SHIFTS.tolist():
            are_closed = np.append(third[weaker > shift] > shift, [True] * 5)  # Few prove little.
            # Within one entity, the third side is on average no weaker than the weaker of two.
            drops = (weaker - third)[(weaker > shift) & (weaker < shift + 3)]
            if are_closed.mean() >= _TRANSITIVE or drops.sum() <= 0:
                return float(shift and shift + _MARGIN)
        self.is_doubtful = True
        return 0.0

    def evidence(self, compared: Compared) -> Array:
        """Pairs × fields."""
        each = zip(self._weights, compared.fields, strict=True)
        return np.column_stack([own.evidence(field.level, compared.pairs) for own, field in each])

    def log_odds(self, compared: Compared) -> Floats:
        by_cosine = self._line[0] + self._line[1] * compared.cosine
        by_fields = self._base + self.evidence(compared).sum(axis=1)
        share = self.cosine_share
        found: Floats = share * by_cosine + (1 - share) * by_fields - self._shift
        # A small table shows too little of itself, so a high cosine counts as it usually does.
        usual = _USUAL_LINE[0] + _USUAL_LINE[1] * compared.cosine
        found += np.maximum(0, usual - found) / (1 + (self.study.table.size / _SMALL) ** 2)
        # Many copies of one record make its values look common, and so hide that they are copies.
        in_crowd: Any = self._is_crowded[compared.pairs].any(axis=1)
        unsure = np.flatnonzero((found < _COPIES) & (in_crowd | (compared.cosine > 0.1)))
        own, in_crowd = compared.only(unsure), in_crowd[unsure]
        found[unsure[self.study.are_copies(own, roughly=in_crowd)]] = _COPIES
        return found

    def features(self, compared: Compared) -> Array:
        """What a fit may correct it by, each scaled by how far it is trusted to."""
        columns = [5 * compared.cosine, *(0.25 * self.evidence(compared).T)]
        for level, cosine, edit in compared.fields:
            columns += [1.5 * own for own in (cosine, edit, level == MISSING, level == EQUAL)]
        return np.array(columns, np.float32).T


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
        guess: Floats = expit(rivalled(pairs, self._line[0] + self._line[1] * cosine))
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
