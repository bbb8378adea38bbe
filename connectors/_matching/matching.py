"""Matching some inputs: their scorer, and the entities, links and questions that come of it."""

import logging
from collections.abc import Callable, Mapping
from typing import cast

import numpy as np

from streamsim._base.checks import listed
from streamsim._base.types import Array, Ints
from streamsim._feeding.trainer import PairTrainer
from streamsim._tables.candidates.search import CANDIDATES
from streamsim._tables.columns.study import Study
from streamsim._tables.entities.clustering import Clustering, Linkage
from streamsim._tables.entities.constraints import consistent
from streamsim._tables.entities.earlier import WithEarlier
from streamsim._tables.entities.joining import Entities
from streamsim._tables.entities.links import Links, above, one_each, with_all_partners, with_labels
from streamsim._tables.entities.rules import Rules
from streamsim._tables.pairs import NO_PAIRS, are_among, ranks
from streamsim._tables.review.explaining import Explainer
from streamsim._tables.review.suggesting import suggested
from streamsim._tables.scoring.labels import Labels
from streamsim._tables.scoring.learner_scorer import LearnerScorer, knows_more
from streamsim._tables.scoring.scorer import Scorer
from streamsim._tables.scoring.table_scorer import TableScorer

from .._base.progress import unwatched
from .._running.session import Session
from .inputs import Inputs
from .learned import learned_about
from .logs import describe_columns

log = logging.getLogger("streamsim")

STEPS = 4  # Those of a task that `on_done` is told of.
OnDone = Callable[[int], object]


class Matching:
    """Inputs, with all that is known about them: any state that has learned, and further labels."""

    def __init__(
        self, inputs: Inputs, session: Session | None, further: Labels, on_done: OnDone = unwatched
    ) -> None:
        self.inputs, self._table = inputs, inputs.table
        self._learned, self._on_done = session and learned_about(inputs, session), on_done
        self._given = (self._learned.labels if self._learned else Labels()).and_then(further)
        self._labels = self._given
        self._studied: TableScorer | None = None
        self._scored: tuple[Scorer, Labels] | None = None
        on_done(1)

    def revise(self, answers: Labels, kinds: Mapping[str, str] | None = None) -> None:
        """Have these labels after those that it was made with, and perhaps other kinds."""
        self._labels, self._scored = self._given.and_then(answers), None
        if kinds is not None and kinds != self._table.kinds:
            self._table.kinds, self._studied = kinds, None

    def scorer(self, one_to_one: bool = False, k: int = CANDIDATES) -> tuple[Scorer, Labels]:
        """What scores the pairs, and the labels that bind them. The first call's arguments hold."""
        if not self._scored:
            labels = consistent(self._labels, self._table, one_to_one)
            again = self._studied and self._studied.with_labels(labels)
            self._scored = again or self._first_scorer(labels, one_to_one, k), labels
        return self._scored

    def _first_scorer(self, labels: Labels, one_to_one: bool, k: int) -> Scorer:
        table, learner = self._table, None
        scorer: Scorer | None = None
        if learned := self._learned:
            trainer, kept = cast(PairTrainer, learned.engine.trainer), learned.kept
            if knows_more(trainer, table, kept):
                scorer = LearnerScorer(trainer.model, table, learned.rows, k)
            elif not kept.are_within(table).all():
                learner = LearnerScorer(trainer.model, table, learned.rows, 0)
        scorer = scorer or self._table_scorer(labels, one_to_one, k, learner)
        if deciding := scorer.deciding_fields():
            log.info("the fields that decide, most first: %s", listed(deciding))
        self._on_done(1)
        return scorer

    def _table_scorer(
        self, labels: Labels, one_to_one: bool, k: int, learner: Scorer | None
    ) -> Scorer:
        study = Study(self._table, self.inputs.missing)
        self._on_done(1)
        self._studied = TableScorer(study, labels, one_to_one, k, learner) if study.fields else None
        describe_columns(study, self.inputs)
        return cast(Scorer, self._studied)

    def clustered(
        self, threshold: float, rules: Rules, one_to_one: bool = False, earlier: Ints | None = None
    ) -> Explainer:
        """The entities, or the links of two tables, with all that decided them.

        `earlier` has each record's entity in an earlier result.
        """
        ruling = self.inputs.ruling(rules) if rules else None
        scorer, labels = self.scorer(one_to_one)
        binding = labels.within(self._table)
        leaning = None if earlier is None else WithEarlier(scorer, earlier, threshold)
        if self._table.is_linked:
            scored, found = self.links(threshold, None, one_to_one)
            result: Clustering = Linkage(self._table.size, scored, binding, found)
        else:
            result = Entities(leaning or scorer, labels, threshold, ruling)
        return Explainer(scorer, result, binding, rules, threshold, self.inputs.name_of, leaning)

    def links(self, threshold: float, top: int | None, one_to_one: bool) -> tuple[Links, Links]:
        """The pairs that were scored, and those that are links."""
        scorer, labels = self.scorer(one_to_one, max(top or 0, CANDIDATES))
        scored = Links(scorer.pairs, scorer.log_odds)
        if not (top or one_to_one):
            scored = with_all_partners(scorer, threshold)
        scored = with_labels(scored, labels.within(self._table))
        if top:
            is_top = ranks(scored.pairs[:, 0], scored.log_odds) < top
            return scored, scored.only(is_top | (scored.log_odds == np.inf))
        found = above(scored, threshold)
        return scored, one_each(found) if one_to_one else found

    def questions(self, count: int, seed: int, passed_over: Ints = NO_PAIRS) -> Ints:
        """The pairs most worth labelling, best first."""

        def are_new(pairs: Ints) -> Array:
            are_known = are_among(pairs, np.vstack([self._labels.pairs, passed_over]))
            if learned := self._learned:
                both = self._table.ids[pairs], learned.rows.texts[pairs]
                are_known |= learned.engine.learned_pairs.among(*both)
            return ~are_known

        random = np.random.default_rng([seed, len(self._labels.pairs)])
        return suggested(*self.scorer(), are_new, count, random)
