"""The scorer of a whole table, by a `TableModel` that is fitted to it."""

import math

import numpy as np
from scipy.special import expit

from ..._base.types import Floats, Ints
from ..candidates.search import Search, candidates
from ..columns.study import Study
from ..pairs import distinct_pairs
from .context import Context
from .labels import Labels
from .model import TableModel
from .scorer import Scorer

_MOST_REREAD, _FAR = 20_000, 10.0  # Only pairs near even odds are worth a learner's time.
_DOUBT_IF_UNANIMOUS = 3.0  # Times the usual.
_MOST_TRAINED_ON = 20_000  # Labels. All of them bind.
_EQUAL_SAY = 200  # With so many labels from other tables, a learner counts as much as the model.
_LEAST_RECORDS = 20


class TableScorer(Scorer):
    """Labels from other tables don't show what a mismatch looks like in this one. The more there
    are, the more say has the `learner` that was trained on them.
    """

    def __init__(
        self, study: Study, labels: Labels, one_to_one: bool, k: int, learner: Scorer | None = None
    ) -> None:
        self._study, self._search, self.table = study, Search(study), study.table
        own = labels.within(self.table)
        self.pairs = distinct_pairs(candidates(self.table, self._search, k), own.pairs)
        self._compared = study.compare_candidates(self.pairs)
        self._context = Context(study, self._compared, one_to_one)
        latest = labels.only(np.arange(len(labels.pairs))[-_MOST_TRAINED_ON:])
        self.model = TableModel.fit(study, self._compared, latest, self._context)
        self._learner, foreign = learner, len(labels.pairs) - len(own.pairs)
        self._learner_share = foreign / (foreign + _EQUAL_SAY)
        self._is_unanimous = len(own.pairs) > 0 and not latest.are_of_both_kinds
        alone = self._with_text(self.pairs, self.model.log_odds(self._compared, self._context))
        self.log_odds = self._context.rivalled(self.model.odds, alone, own)

    def _with_text(self, pairs: Ints, log_odds: Floats) -> Floats:
        if not self.model.text:
            return log_odds
        near = np.sort(np.argsort(abs(log_odds))[:_MOST_REREAD])
        near = near[abs(log_odds[near]) < _FAR]
        log_odds[near] += self.model.by_text(self._study, pairs[near])
        if self._learner and self._learner_share:
            own = self._learner.score(pairs[near]).clip(-_FAR, _FAR)
            log_odds[near] += self._learner_share * (own - log_odds[near])
        return log_odds

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        return self._search(queries, targets, k)

    def score(self, pairs: Ints) -> Floats:
        compared = self._study.compare(pairs)
        alone = self._with_text(pairs, self.model.log_odds(compared, self._context))
        return alone + self._context.most_cost(self.model.odds, compared)

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        return np.asarray(expit(log_odds / 10))

    def doubts(self, places: Ints) -> Floats:
        """If all the labels so far agree, the boundary may be far from where they were asked."""
        doubts = self.model.doubts(self._compared.only(places), self._context)
        return doubts * (_DOUBT_IF_UNANIMOUS if self._is_unanimous else 1)

    def cause_for_doubt(self) -> str | None:
        causes = {
            "there are so few records": self.table.size < _LEAST_RECORDS,
            "the fields say too little to tell so many records apart": (
                self.model.stats.information < 0.8 * math.log(self.table.size)
            ),
            "records are alike by degrees, with no clear groups": self.model.odds.is_doubtful,
        }
        return next((cause for cause, holds in causes.items() if holds), None)

    def deciding_fields(self) -> list[str]:
        some = slice(0, None, 1 + len(self.pairs) // 100_000)
        if not (are_likely := self.log_odds[some] > 0).any():
            return []
        leads = {
            name: own[are_likely].mean() - own[~are_likely].sum() / max(1, (~are_likely).sum())
            for name, own in self.model.explain(self._compared.only(some)).items()
        }
        order = sorted(leads, key=lambda name: -leads[name])
        return [name for name in order if leads[name] > leads[order[0]] / 3]
