"""The judge that starts from a study of the table, and lets labels correct that."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from .._base.types import Floats, Ints
from .comparer import Compared
from .correction import Correction, Lessons, PairFeatures, doubts
from .judge import Judge, candidates
from .labels import Labels
from .logistic import Fit
from .pairs import are_among, distinct_pairs, keys_of
from .rivalry import has_clear_winners, rivalled
from .start import OneToOneStart, Start
from .study import Study
from .surroundings import Surroundings

_LAW = 25.0  # The log-odds of a labelled pair, to its rivals.
_STANDS_OUT = 0.55  # The lead in cosine over a record's worst candidate that makes even odds.
_MOST_REREAD, _FAR = 20_000, 10.0  # Only pairs near even odds are worth a learner's time.
_WHEN_LOST = 3.0  # Times the usual doubt.
_MOST_TRAINED_ON = 20_000  # Labels. All of them bind.
_EQUAL_SAY = 200  # With so many labels from other tables, a model counts as much as the study.


class TableJudge(Judge):
    """A start, a correction if there are labels of both kinds, and rivalry between two tables.

    Labels from other tables don't show what a mismatch looks like in this one. The more there are,
    the more say has the `learner` that was trained on them.
    """

    def __init__(
        self, study: Study, labels: Labels, one_to_one: bool, k: int, learner: Judge | None = None
    ) -> None:
        self.study, self.table, self._law = study, study.table, labels.within(study.table)
        self.pairs = distinct_pairs(candidates(self.table, study.search, k), self._law.pairs)
        self.compared = own = study.compare(self.pairs)
        self._surroundings = Surroundings(own, len(self.table.rows))
        self._competes = one_to_one or has_clear_winners(self.table, own.pairs, own.cosine)
        self.start = (OneToOneStart if self._competes else Start)(study, own)
        # Unless it was asked to be one to one, a pair that is likely in itself needs no victory.
        self._unrivalled = Start(study, own) if self._competes and not one_to_one else None
        self._least_handicaps = self._handicaps_alone(own)

        self._correction: Correction | None = None
        self._fit: Fit | None = None
        self._learner, foreign = learner, len(labels.pairs) - len(self._law.pairs)
        self._learner_share = foreign / (foreign + _EQUAL_SAY)
        self._uncorrected = self.start.log_odds(own)
        latest = labels.only(np.arange(len(labels.pairs))[-_MOST_TRAINED_ON:])
        alone = self._fitted(latest) if latest.are_of_both_kinds else self._uncorrected
        self.log_odds = self._rivalled(alone, bound=True)

    @cached_property
    def _features(self) -> PairFeatures:
        features, alone = PairFeatures(self.start, self._surroundings), self._uncorrected
        features.centre_on(self.compared, alone + self._handicaps(alone))
        return features

    def _places(self, pairs: Ints) -> Ints:
        return np.searchsorted(keys_of(self.pairs), keys_of(pairs))

    def _handicaps_alone(self, compared: Compared) -> Floats:
        """The least that rivalry costs each pair, however strong its rivals are."""
        if not self._unrivalled:
            return np.full(len(compared.pairs), -np.inf if self._competes else 0.0)
        lead = compared.cosine - self._surroundings.worst[compared.pairs].min(axis=1)
        own = np.minimum(self._unrivalled.log_odds(compared), 20 * (lead - _STANDS_OUT))
        found: Floats = np.minimum(0, own - self.start.log_odds(compared))
        return found

    def _rivalled(self, alone: Floats, bound: bool = False) -> Floats:
        """The candidates' log-odds given each other's. If `bound`, labelled ones win or lose."""
        if not self._competes:
            return alone
        claims = alone.copy()
        if bound:
            claims[self._places(self._law.pairs)] = np.where(self._law.are_matches, _LAW, -_LAW)
        return np.maximum(rivalled(self.pairs, claims), alone + self._least_handicaps)

    def _handicaps(self, alone: Floats) -> Floats:
        return self._rivalled(alone) - alone

    def _fitted(self, labels: Labels) -> Floats:
        """The candidates' log-odds before rivalry, once a correction is fitted to the labels."""
        are_inside = are_among(labels.pairs, self._law.pairs)
        lessons = Lessons(self._features, self.study, labels, are_inside)
        alone, handicaps = self._uncorrected, np.zeros(len(labels.pairs))
        for _ in range(2 if self._competes else 1):  # A fit changes what the rivals cost.
            handicaps[are_inside] = self._handicaps(alone)[self._places(labels.pairs[are_inside])]
            correction, self._fit = lessons.fit(handicaps)
            alone = correction.log_odds(self.compared)
        self._correction = correction
        return self._reread(correction, self.pairs, alone)

    def _reread(self, correction: Correction, pairs: Ints, log_odds: Floats) -> Floats:
        """Add what was learned about text."""
        near = np.sort(np.argsort(abs(log_odds))[:_MOST_REREAD])
        near = near[abs(log_odds[near]) < _FAR]
        log_odds[near] += correction.by_text(self.table.rows.texts[pairs[near]])
        if self._learner and self._learner_share:
            own = self._learner.score(pairs[near]).clip(-_FAR, _FAR)
            log_odds[near] += self._learner_share * (own - log_odds[near])
        return log_odds

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        return self.study.search(queries, targets, k)

    def score(self, pairs: Ints) -> Floats:
        compared = self.study.compare(pairs)
        if correction := self._correction:
            log_odds = self._reread(correction, pairs, correction.log_odds(compared))
        else:
            log_odds = self.start.log_odds(compared)
        return log_odds + self._handicaps_alone(compared)

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        found: Floats = expit(log_odds / 10)
        return found

    def doubts(self, places: Ints) -> Floats:
        """If all the labels so far agree, the boundary may be far from where they were asked."""
        is_lost = not self._fit and len(self._law.pairs) > 0
        features = self._features.of(self.compared.only(places))
        return doubts(features, self._fit) * (_WHEN_LOST if is_lost else 1)
