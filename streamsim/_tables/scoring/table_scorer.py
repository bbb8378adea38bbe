"""The scorer of a whole table: by the networks, and then by any labels."""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.blas_threads import one_thread
from ..._base.cores import slices
from ..._base.types import Floats, Ints
from ..candidates.search import table_candidates
from ..columns.comparer import Compared
from ..columns.study import Study
from ..columns.variants import variants
from ..pairs import NO_PAIRS, distinct_pairs
from .correction import Correction
from .labels import Labels
from .network import shipped
from .odds import AT_ONCE, HOPELESS, PairOdds, Scores, TableOdds, first_profile
from .outline import Outline
from .relevance import search_without_noise
from .scorer import Doubts, Scorer
from .teaching import taught
from .text_gains import GAINS

_MOST_REREAD, _FAR = 20_000, 10.0  # Only pairs near even odds are worth a learner's time.
_MOST_TRAINED_ON = 20_000  # Labels. All of them bind.
_EQUAL_SAY = 200  # With so many labels from other tables, a learner counts as much as the model.
_LEAST_RECORDS, _LEAST_LETTERS = 20, 14
_MANY_LOOKALIKES = 1 / 3  # Then what counts as the same thing is the user's to say.
_SAMPLE = 6000  # Candidates.


class TableScorer(Scorer):
    """Labels from other tables don't show what a mismatch looks like in this one. The more there
    are, the more say has the `learner` that was trained on them.
    """

    @one_thread
    def __init__(
        self, study: Study, labels: Labels, one_to_one: bool, k: int, learner: Scorer | None = None
    ) -> None:
        self.study, self._search, self.table = study, search_without_noise(study), study.table
        self._candidates, self._networks = table_candidates(study, self._search, k), shipped()
        self.stats, self._learner, count = study.stats, learner, len(self._candidates)
        profile = first_profile(Outline.of(study, one_to_one), count, self._compare)
        alone = PairOdds(self._networks.alone, profile)
        self.odds = TableOdds(alone, study.originals[: self.table.size], count, self._compare)
        self._learn(labels)

    @one_thread
    def with_labels(self, labels: Labels) -> Self:
        """Another, as if it had been made with these. What needs no labels is not done again."""
        other = copy.copy(self)
        vars(other).pop("_fit", None)
        other._learn(labels)  # noqa: SLF001
        return other

    def _compare(self, span: slice) -> Compared:
        return self.study.compare(self._candidates[span])

    def _learn(self, labels: Labels) -> None:
        pairs, foreign = self._candidates, np.count_nonzero(~labels.are_within(self.table))
        self._learner_share = foreign / (foreign + _EQUAL_SAY)
        self.labels = labels.only(np.arange(len(labels.pairs))[-_MOST_TRAINED_ON:])
        # Someone may give only the matches that they know, which show nothing of where those end.
        self.correction = self._fit[0] if self.labels.are_of_both_kinds else None
        log_odds = self.odds.first.copy()
        if self.correction:
            for span in slices(len(pairs), AT_ONCE):
                log_odds[span] = self.corrected(self._compare(span), log_odds[span])
        else:
            hopeful = np.flatnonzero(log_odds > HOPELESS)
            for span in slices(len(hopeful), AT_ONCE):
                own = self.odds.hopeful.only(span)
                log_odds[hopeful[span]] = self.corrected(own, log_odds[hopeful[span]])
        copies = NO_PAIRS if self.table.is_linked else self.study.copies()
        further = distinct_pairs(copies, labels.within(self.table).pairs, without=pairs)
        self.pairs = np.vstack([pairs, further])
        self.log_odds = np.append(self._with_text(pairs, log_odds), self.score(further))

    def _scores(self, compared: Compared, first: Floats | None = None) -> Scores:
        return self.odds(self._networks.in_context, compared, first)

    def corrected(self, compared: Compared, first: Floats | None = None) -> Floats:
        """Log-odds, without what gCosLA adds."""
        scores = self._scores(compared, first)
        return self.correction(compared, scores) if self.correction else scores.log_odds

    @cached_property
    def sample(self) -> Compared:
        """Some of the candidates that may match."""
        hopeful = self.odds.hopeful
        return hopeful.only(slice(0, None, 1 + len(hopeful.pairs) // _SAMPLE))

    @cached_property
    def _fit(self) -> tuple[Correction, Floats]:
        return taught(self.study, self.labels, self.odds.profile, self.sample, self._scores)

    def _with_text(self, pairs: Ints, log_odds: Floats) -> Floats:
        if self.correction:
            log_odds = self.correction.with_text(self.study, pairs, log_odds)
        if self._learner and self._learner_share:
            near = np.sort(np.argsort(abs(log_odds))[:_MOST_REREAD])
            near = near[abs(log_odds[near]) < _FAR]
            own = self._learner.score(pairs[near]).clip(-_FAR, _FAR)
            log_odds[near] += self._learner_share * (own - log_odds[near])
        return log_odds

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        return self._search(queries, targets, k)

    @one_thread
    def score(self, pairs: Ints) -> Floats:
        parts = (self.corrected(self.study.compare(pairs[s])) for s in slices(len(pairs), AT_ONCE))
        return self._with_text(pairs, np.hstack([np.empty(0), *parts]))

    def doubts(self, pairs: Ints, log_odds: Floats) -> Doubts:
        """Labels that all agree count here, so that questions move on to find the boundary."""
        (correction, curvature), compared = self._fit, self.study.compare(pairs)
        scores = self._scores(compared)
        spread = np.linalg.cholesky(np.linalg.inv(curvature)[:-GAINS, :-GAINS]).astype("f")
        log_odds = log_odds if self.correction else correction(compared, scores)
        return Doubts(log_odds, correction.features(compared, scores) @ spread)

    def cause_for_doubt(self) -> str | None:
        if self.table.size < _LEAST_RECORDS:
            return "there are so few records"
        originals = self.study.originals
        by_copies = np.log(len(originals) / np.median(np.bincount(originals)[originals]))
        stats = self.study.stats
        are_short = sum(own.letters for own in stats.texts) < _LEAST_LETTERS and not stats.vectors
        if are_short or min(stats.information, by_copies + 0.5) < 0.8 * np.log(self.table.size):
            return "the fields say too little to tell so many records apart"
        if self._share_with_lookalikes() > _MANY_LOOKALIKES:
            return "many records that it keeps apart are more alike than those that it joins"
        return None

    def _share_with_lookalikes(self) -> float:
        """That of the matched records which have a non-match more alike than a typical match."""
        pairs, cosine = self._candidates, self.odds.cosine
        if (are_likely := self.log_odds[: len(pairs)] > 0).sum() < _LEAST_RECORDS:
            return 0.0
        lookalikes = pairs[~are_likely & (cosine > np.median(cosine[are_likely]))]
        return float(np.isin(np.unique(pairs[are_likely]), lookalikes).mean())

    def deciding_fields(self) -> list[str]:
        some = slice(0, None, 1 + len(self.pairs) // _SAMPLE)
        if not (are_likely := self.log_odds[some] > 0).any():
            return []
        evidence = self.odds.profile.evidence(self.study.compare(self.pairs[some]))
        leads = {
            field.name: own[are_likely].mean()
            - own[~are_likely].sum() / max(1, (~are_likely).sum())
            for field, own in zip(self.study.fields, evidence, strict=True)
        }
        order = sorted(leads, key=lambda name: -leads[name])
        return [name for name in order if leads[name] > leads[order[0]] / 3]

    def weights_of_fields(self, pair: Ints) -> Floats:
        """The variants are scored in the pair's own context, and get a closer look if it does."""
        records, pairs = variants(self.study, self.table, pair)
        compared = records.compare(pairs)._replace(pairs=pair.repeat(len(pairs), 0))
        first = self.odds.alone(compared).log_odds
        first = first.clip(HOPELESS + 1e-6) if first[0] > HOPELESS else first
        log_odds = self.corrected(compared, first)
        if self.correction:
            log_odds = self.correction.with_text(records, pairs, log_odds)
        return np.asarray(log_odds[0] - log_odds[1:])
