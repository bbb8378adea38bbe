"""The tasks, each of which gives the columns of a result, and its summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim._tables.entities.links import Links
from streamsim._tables.entities.rules import Rules
from streamsim._tables.pairs import are_among
from streamsim._tables.review import warnings
from streamsim._tables.review.auditing import sampled
from streamsim._tables.review.expecting import f1_of_entities, f1_of_links
from streamsim._tables.review.explaining import Explainer, Explanation

from .._base.errors import InputError
from .._files.sheets import Sheet
from . import results
from .audit import WEIGHT, Audit
from .consolidating import consolidated
from .inputs import SIDES, id_text
from .logs import describe_rules
from .matching import Matching
from .previous import Previous
from .results import Columns, Result, beside, cells_of, figures, pair_ids, pairs_within


def _entities(
    matching: Matching, threshold: float, rules: Rules, previous: Previous | None
) -> Explainer:
    """Those of one table or of several sources, with warnings."""
    found = matching.clustered(threshold, rules, earlier=previous.numbers if previous else None)
    entities = found.entities
    describe_rules(rules, entities, matching.inputs)
    warnings.warn_if_guessing(*matching.scorer(), f1_of_entities(entities))
    if not rules.match_on:  # Otherwise an entity needs no support from its scores.
        warnings.warn_if_swallowed(entities, found.scorer, threshold)
    return found


class Deduplicated:
    """A table's entities, and each form in which they may be written."""

    def __init__(
        self, matching: Matching, threshold: float, rules: Rules, previous: Sheet | None = None
    ) -> None:
        self._matching, self._inputs = matching, matching.inputs
        earlier = Previous(previous, self._inputs) if previous else None
        self._found = _entities(matching, threshold, rules, earlier)
        self._numbers = numbers = self._found.entities.numbers
        self._entity = earlier.entities(numbers) if earlier else numbers + 1

    def summary(self, audit: Audit | None) -> dict[str, Any]:
        numbers, found = self._numbers, self._found
        summary = self._inputs.counts() | {"entities": int(numbers.max()) + 1}
        if (truth := self._inputs.truth()) is not None:
            own, truth = numbers[truth >= 0], truth[truth >= 0]
            summary |= figures(*map(pairs_within, (own * len(numbers) + truth, own, truth)))
        if audit:
            summary["audit"] = audit.of(found.entities.holds(audit.pairs), found.labels)
        return summary

    def confidence(self) -> Columns:
        return {"confidence": self._found.entities.confidence().round(6)}

    def columns(self, full: bool) -> Columns:
        """A row for each record, with its own columns or without."""
        inputs, rows, numbers = self._inputs, self._inputs.table.left, self._numbers
        if not full:
            return results.ids_of(inputs, rows) | {"entity": self._entity}
        first = results.ids_of(inputs, rows) if inputs.names else {}
        sizes = np.bincount(numbers)[numbers]
        last = {"entity": self._entity, "entity_size": sizes} | self.confidence()
        return first | beside(first | last, cells_of(inputs, rows, with_id=True)) | last

    def consolidated(self) -> Columns:
        sheet = results.as_sheet("the result", self.columns(True), len(self._numbers))
        without = [self._inputs.sources[0].id_column]
        return consolidated(sheet, without=without, missing=self._inputs.missing)

    def links(self) -> Columns:
        """The scored pairs within entities."""
        return _link_columns(self._matching, self._found.entities.links())


def explain(
    matching: Matching, ids: Sequence[Any], threshold: float, rules: Rules, previous: Sheet | None
) -> Explanation:
    a, b = (matching.inputs.row_named(id_text(own)) for own in ids)
    if a == b:
        raise InputError("both ids are of one record")
    earlier = Previous(previous, matching.inputs) if previous else None
    return _entities(matching, threshold, rules, earlier)(a, b)


def link(
    matching: Matching,
    threshold: float,
    top: int | None,
    one_to_one: bool,
    full: bool,
    audit: Audit | None = None,
) -> Result:
    if top and one_to_one:
        raise InputError("top lists several partners for each record, and one-to-one only one")
    inputs, (scored, found) = matching.inputs, matching.links(threshold, top, one_to_one)
    scorer, labels = matching.scorer()
    warnings.warn_if_guessing(scorer, labels, 1.0 if top else f1_of_links(found, scored))
    found = found.only(np.argsort(found.pairs[:, 0], kind="stable"))
    columns = _link_columns(matching, found)
    for side, word in enumerate(SIDES) if full else ():
        columns |= beside(columns, cells_of(inputs, found.pairs[:, side], side), f"{word}_")
    summary = inputs.counts() | {"links": len(found.pairs)}
    if (truth := inputs.truth()) is not None:
        ours, theirs = truth[found.pairs[(truth[found.pairs] >= 0).all(axis=1)]].T
        sides = truth[inputs.table.left], truth[inputs.table.right]
        left, right = (np.bincount(own[own >= 0], minlength=len(truth)) for own in sides)
        summary |= figures(int((ours == theirs).sum()), len(ours), int(left @ right))
    if audit:
        summary["audit"] = audit.of(are_among(audit.pairs, found.pairs), labels)
    return Result(columns, summary)


def _link_columns(matching: Matching, found: Links) -> Columns:
    similarity = matching.scorer()[0].similarities(*found)
    scores = {"similarity": similarity.round(6), "probability": found.probability.round(6)}
    return pair_ids(matching.inputs, found.pairs) | scores


def suggest(matching: Matching, count: int, seed: int, at_random: bool = False) -> Result:
    inputs, random, more = matching.inputs, np.random.default_rng(seed), Columns()
    if at_random:
        pairs, weights = sampled(matching.clustered(0.5, Rules()).entities, count, random)
        more[WEIGHT] = weights.round(2)
    else:
        pairs = random.permutation(matching.questions(count, seed))
    columns, cells = pair_ids(inputs, pairs), results.review_cells(inputs, pairs)
    columns |= {name: own for name, own in cells.items() if name not in columns}
    columns["label"] = answers = np.empty(len(pairs), object)
    if (truth := inputs.truth()) is not None:
        ours, theirs = truth[pairs.T]
        is_known = (ours >= 0) & (theirs >= 0)
        answers[is_known] = np.where(ours == theirs, "yes", "no")[is_known].tolist()
    return Result(columns | more, inputs.counts() | {"pairs": len(pairs)})
