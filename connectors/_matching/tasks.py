"""The tasks, from inputs to the columns of a result."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from streamsim._base.checks import listed
from streamsim._base.types import Array, Ints
from streamsim._feeding.trainer import PairTrainer
from streamsim._tables.candidates.search import CANDIDATES
from streamsim._tables.columns.study import Study
from streamsim._tables.entities import links
from streamsim._tables.entities.constraints import consistent
from streamsim._tables.entities.joining import Entities
from streamsim._tables.entities.rules import Rules
from streamsim._tables.pairs import are_among, ranks
from streamsim._tables.review import warnings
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
from .consolidating import consolidated
from .inputs import Inputs, id_text
from .learned import learned_about
from .logs import describe_columns, describe_rules
from .previous import Previous
from .results import (
    SIDES,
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
        self._labels = (self._learned.labels if self._learned else Labels()).and_then(further)
        on_done(1)

    def _scorer(self, one_to_one: bool = False, k: int = CANDIDATES) -> tuple[Scorer, Labels]:
        """What scores the pairs, and the labels that bind them."""
        table, labels = self._table, consistent(self._labels, self._table, one_to_one)
        scorer: Scorer | None = None
        learner = None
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
        return scorer, labels

    def _table_scorer(
        self, labels: Labels, one_to_one: bool, k: int, learner: Scorer | None
    ) -> Scorer:
        study = Study(self._table, self._missing)
        self._on_done(1)
        scorer = TableScorer(study, labels, one_to_one, k, learner) if study.fields else None
        describe_columns(study, self._inputs)
        return cast(Scorer, scorer)

    def entities(self, threshold: float, rules: Rules) -> Explainer:
        """The entities, with all that decided them."""
        ruling = self._inputs.ruling(rules, self._missing)
        scorer, labels = self._scorer()
        entities = Entities(scorer, labels, threshold, ruling)
        describe_rules(rules, entities, self._inputs)
        warnings.warn_if_guessing(scorer, labels, f1_of_entities(entities))
        if not rules.match_on:  # Otherwise an entity needs no support from its scores.
            warnings.warn_if_swallowed(entities, scorer, threshold)
        binding = labels.within(self._table)
        return Explainer(scorer, entities, binding, rules, threshold, self._inputs.name_of)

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

    def dedupe(self, threshold: float, rules: Rules, previous: Sheet | None) -> Deduplicated:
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

    def link(self, threshold: float, top: int | None, one_to_one: bool, full: bool) -> Result:
        if top and one_to_one:
            raise InputError("top lists several partners for each record, and one-to-one only one")
        inputs, (scorer, labels) = self._inputs, self._scorer(one_to_one, max(top or 0, CANDIDATES))
        found = links.Links(scorer.pairs, scorer.log_odds)
        if not (top or one_to_one):
            found = links.with_all_partners(scorer, threshold)
        found = scored = links.with_labels(found, labels.within(self._table))
        if top:
            is_top = ranks(found.pairs[:, 0], found.log_odds) < top
            found = found.only(is_top | (found.log_odds == np.inf))
        else:
            found = links.above(found, threshold)
        found = links.one_each(found) if one_to_one else found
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
        return Result(columns, summary)

    def _link_columns(self, scorer: Scorer, found: links.Links) -> Columns:
        similarity, probability = scorer.similarities(*found).round(6), found.probability.round(6)
        return pair_ids(self._inputs, found.pairs) | {
            "similarity": similarity,
            "probability": probability,
        }

    def suggest(self, count: int, seed: int) -> Result:
        inputs, (scorer, labels) = self._inputs, self._scorer()

        def are_new(pairs: Ints) -> Array:
            are_known = are_among(pairs, self._labels.pairs)
            if learned := self._learned:
                both = self._table.ids[pairs], learned.rows.texts[pairs]
                are_known |= learned.engine.learned_pairs.among(*both)
            return ~are_known

        random = np.random.default_rng([seed, len(self._labels.pairs)])
        pairs = suggested(scorer, labels, are_new, count, random)
        columns = pair_ids(inputs, pairs)
        columns |= {n: own for n, own in review_cells(inputs, pairs).items() if n not in columns}
        columns["label"] = answers = np.empty(len(pairs), object)
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[pairs.T]
            is_known = (ours >= 0) & (theirs >= 0)
            answers[is_known] = np.where(ours == theirs, "yes", "no")[is_known].tolist()
        return Result(columns, inputs.counts() | {"pairs": len(pairs)})
