"""The tasks, from inputs to the columns of a result."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from streamsim._base.checks import listed
from streamsim._base.types import Array, Ints
from streamsim._feeding.trainer import PairTrainer
from streamsim._tables.candidates.search import CANDIDATES
from streamsim._tables.columns.study import Study
from streamsim._tables.entities import links
from streamsim._tables.entities.clustering import Clustering, Linkage
from streamsim._tables.entities.constraints import consistent
from streamsim._tables.entities.joining import Entities
from streamsim._tables.entities.rules import Rules
from streamsim._tables.pairs import NO_PAIRS, are_among, ranks
from streamsim._tables.review import warnings
from streamsim._tables.review.auditing import sampled
from streamsim._tables.review.expecting import f1_of_entities, f1_of_links
from streamsim._tables.review.explaining import Explainer, Explanation
from streamsim._tables.review.suggesting import suggested
from streamsim._tables.scoring.labels import Labels
from streamsim._tables.scoring.learner_scorer import LearnerScorer, knows_more
from streamsim._tables.scoring.scorer import Scorer
from streamsim._tables.scoring.table_scorer import TableScorer

from .._base.errors import InputError
from .._files.sheets import Sheet
from .._running.session import Session
from .audit import WEIGHT, Audit
from .consolidating import consolidated
from .inputs import SIDES, Inputs, id_text
from .learned import learned_about
from .logs import describe_columns, describe_rules
from .previous import Previous
from .results import (
    Columns,
    Result,
    as_sheet,
    beside,
    cells_of,
    figures,
    ids_of,
    pair_ids,
    pairs_within,
    review_cells,
)

log = logging.getLogger("streamsim")

STEPS = 4  # Those of a task that `on_done` is told of.


class Deduplicated(NamedTuple):
    """A summary, and ways to get each table that may be wanted."""

    summary: dict[str, Any]
    columns: Callable[[bool], Columns]  # A row for each record, in full or not.
    consolidated: Callable[[], Columns]
    links: Callable[[], Columns]  # The scored pairs within entities.


class Matching:
    """Inputs, with all that is known about them: any state that has learned, and further labels."""

    def __init__(
        self,
        inputs: Inputs,
        session: Session | None,
        missing: list[str],
        on_done: Callable[[int], object],
        further: Labels,
    ) -> None:
        self._inputs, self._table, self._missing = inputs, inputs.table, missing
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

    def _scorer(self, one_to_one: bool = False, k: int = CANDIDATES) -> tuple[Scorer, Labels]:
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
        study = Study(self._table, self._missing)
        self._on_done(1)
        self._studied = TableScorer(study, labels, one_to_one, k, learner) if study.fields else None
        describe_columns(study, self._inputs)
        return cast(Scorer, self._studied)

    def clustered(self, threshold: float, rules: Rules, one_to_one: bool = False) -> Explainer:
        """The entities, or the links of two tables, with all that decided them."""
        ruling = self._inputs.ruling(rules, self._missing) if rules else None
        scorer, labels = self._scorer(one_to_one)
        binding = labels.within(self._table)
        if self._table.is_linked:
            scored, found = self._links(threshold, None, one_to_one)
            result: Clustering = Linkage(self._table.size, scored, binding, found)
        else:
            result = Entities(scorer, labels, threshold, ruling)
        return Explainer(scorer, result, binding, rules, threshold, self._inputs.name_of)

    def entities(self, threshold: float, rules: Rules) -> Explainer:
        """Those of one table or of several sources, with warnings."""
        entities = (found := self.clustered(threshold, rules)).entities
        describe_rules(rules, entities, self._inputs)
        warnings.warn_if_guessing(*self._scorer(), f1_of_entities(entities))
        if not rules.match_on:  # Otherwise an entity needs no support from its scores.
            warnings.warn_if_swallowed(entities, found.scorer, threshold)
        return found

    def explain(self, ids: Sequence[Any], threshold: float, rules: Rules) -> Explanation:
        """Each id may come after its source's name and a colon."""
        rows = []
        for name in map(id_text, ids):
            source, _, own = name.partition(":")
            is_named = source in self._inputs.names
            try:
                rows.append(
                    self._inputs.row_of(own, source) if is_named else self._inputs.row_of(name)
                )
            except ValueError as error:
                raise InputError(str(error)) from None
        if rows[0] == rows[1]:
            raise InputError("both ids are of one record")
        return self.entities(threshold, rules)(*rows)

    def dedupe(
        self, threshold: float, rules: Rules, previous: Sheet | None, audit: Audit | None = None
    ) -> Deduplicated:
        inputs, rows = self._inputs, self._table.left
        earlier = previous and Previous(previous, inputs)
        found = self.entities(threshold, rules)
        numbers = found.entities.numbers
        entity = earlier.entities(numbers) if earlier else numbers + 1
        sureness = found.entities.confidence().round(6)
        summary = inputs.counts() | {"entities": int(numbers.max()) + 1}
        if (truth := inputs.truth()) is not None:
            own, truth = numbers[truth >= 0], truth[truth >= 0]
            summary |= figures(*map(pairs_within, (own * len(numbers) + truth, own, truth)))
        if audit:
            summary["audit"] = audit.of(found.entities.holds(audit.pairs), found.labels)

        def columns(full: bool) -> Columns:
            ids = ids_of(inputs, rows)
            if not full:
                return ids | {"entity": entity, "confidence": sureness}
            first = ids if inputs.names else {}
            last: Columns = {
                "entity": entity,
                "entity_size": np.bincount(numbers)[numbers],
                "confidence": sureness,
            }
            return first | beside(first | last, cells_of(inputs, rows, with_id=True)) | last

        def one_each() -> Columns:
            sheet = as_sheet("the result", columns(True), len(rows))
            return consolidated(sheet, without=[inputs.sources[0].id_column], missing=self._missing)

        def within() -> Columns:
            return self._link_columns(found.scorer, found.entities.links())

        return Deduplicated(summary, columns, one_each, within)

    def _links(
        self, threshold: float, top: int | None, one_to_one: bool
    ) -> tuple[links.Links, links.Links]:
        """The pairs that were scored, and those that are links."""
        scorer, labels = self._scorer(one_to_one, max(top or 0, CANDIDATES))
        scored = links.Links(scorer.pairs, scorer.log_odds)
        if not (top or one_to_one):
            scored = links.with_all_partners(scorer, threshold)
        scored = links.with_labels(scored, labels.within(self._table))
        if top:
            is_top = ranks(scored.pairs[:, 0], scored.log_odds) < top
            return scored, scored.only(is_top | (scored.log_odds == np.inf))
        found = links.above(scored, threshold)
        return scored, links.one_each(found) if one_to_one else found

    def link(
        self,
        threshold: float,
        top: int | None,
        one_to_one: bool,
        full: bool,
        audit: Audit | None = None,
    ) -> Result:
        if top and one_to_one:
            raise InputError("top lists several partners for each record, and one-to-one only one")
        inputs, (scored, found) = self._inputs, self._links(threshold, top, one_to_one)
        scorer, labels = self._scorer()
        warnings.warn_if_guessing(scorer, labels, 1.0 if top else f1_of_links(found, scored))
        found = found.only(np.argsort(found.pairs[:, 0], kind="stable"))
        columns = self._link_columns(scorer, found)
        for side, word in enumerate(SIDES) if full else ():
            columns |= beside(columns, cells_of(inputs, found.pairs[:, side], side), f"{word}_")
        summary = inputs.counts() | {"links": len(found.pairs)}
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[found.pairs[(truth[found.pairs] >= 0).all(axis=1)]].T
            sides = truth[self._table.left], truth[self._table.right]
            left, right = (np.bincount(own[own >= 0], minlength=len(truth)) for own in sides)
            summary |= figures(int((ours == theirs).sum()), len(ours), int(left @ right))
        if audit:
            summary["audit"] = audit.of(are_among(audit.pairs, found.pairs), labels)
        return Result(columns, summary)

    def _link_columns(self, scorer: Scorer, found: links.Links) -> Columns:
        similarity, probability = scorer.similarities(*found).round(6), found.probability.round(6)
        return pair_ids(self._inputs, found.pairs) | {
            "similarity": similarity,
            "probability": probability,
        }

    def questions(self, count: int, seed: int, passed_over: Ints = NO_PAIRS) -> Ints:
        """The pairs most worth labelling, best first."""

        def are_new(pairs: Ints) -> Array:
            are_known = are_among(pairs, np.vstack([self._labels.pairs, passed_over]))
            if learned := self._learned:
                both = self._table.ids[pairs], learned.rows.texts[pairs]
                are_known |= learned.engine.learned_pairs.among(*both)
            return ~are_known

        random = np.random.default_rng([seed, len(self._labels.pairs)])
        return suggested(*self._scorer(), are_new, count, random)

    def suggest(self, count: int, seed: int, at_random: bool = False) -> Result:
        inputs, random, more = self._inputs, np.random.default_rng(seed), Columns()
        if at_random:
            pairs, weights = sampled(self.clustered(0.5, Rules()).entities, count, random)
            more[WEIGHT] = weights.round(2)
        else:
            pairs = random.permutation(self.questions(count, seed))
        columns = pair_ids(inputs, pairs)
        columns |= {n: own for n, own in review_cells(inputs, pairs).items() if n not in columns}
        columns["label"] = answers = np.empty(len(pairs), object)
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[pairs.T]
            is_known = (ours >= 0) & (theirs >= 0)
            answers[is_known] = np.where(ours == theirs, "yes", "no")[is_known].tolist()
        return Result(columns | more, inputs.counts() | {"pairs": len(pairs)})
