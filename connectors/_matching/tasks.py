"""The three tasks, from inputs to the columns of a result."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from streamsim._base.checks import brief, listed
from streamsim._base.types import Array, Floats, Ints
from streamsim._engine.engine import Engine
from streamsim._feeding.trainer import PairTrainer
from streamsim._tables import findings, links
from streamsim._tables.entities import Entities
from streamsim._tables.judge import CANDIDATES, Judge
from streamsim._tables.labels import Labels, consistent
from streamsim._tables.model_judge import ModelJudge, should_judge
from streamsim._tables.pairs import are_among, ranks
from streamsim._tables.study import Study
from streamsim._tables.suggesting import suggested
from streamsim._tables.table_judge import TableJudge

from .._base.errors import InputError
from .inputs import Inputs

log = logging.getLogger("streamsim")

STEPS = 4  # Those of a task that `on_done` is told of.
Columns = dict[str, Array]


class Result(NamedTuple):
    columns: Columns
    summary: dict[str, Any]


class Matching:
    """Inputs, with all that is known about them: a state, and any further labels."""

    def __init__(
        self,
        inputs: Inputs,
        engine: Engine,
        missing: list[str],
        on_done: Callable[[int], object],
        further: Labels | None = None,
    ) -> None:
        self._inputs, self._engine, self._missing = inputs, engine, missing
        self._on_done, self._table = on_done, inputs.table
        older, self._kept = engine.learned_pairs.labels_of(self._table)
        parts = zip(older, self._kept, further or Labels(), strict=True)
        self._labels = Labels(*map(np.concatenate, parts))
        on_done(1)

    def _judge(self, one_to_one: bool = False, k: int = CANDIDATES) -> tuple[Judge, Labels]:
        """What scores the pairs, and the labels that bind them."""
        table, trainer = self._table, cast(PairTrainer, self._engine.trainer)
        model = trainer.model
        labels = consistent(self._labels, table, one_to_one)
        judge: Judge
        if should_judge(trainer, table, self._kept):
            judge = ModelJudge(model, table, k)
        else:
            study = Study(table, self._missing)
            self._on_done(1)
            has_foreign = len(self._kept.within(table).pairs) < len(self._kept.pairs)
            judge = TableJudge(
                study, labels, one_to_one, k, ModelJudge(model, table, 0) if has_foreign else None
            )
            if blanks := (study.placeholders + self._inputs.blanks()).most_common():
                log.info(
                    "taken for missing: %s", listed((f"{brief(v)} ({n:,})" for v, n in blanks), 8)
                )
            if deciding := findings.deciding_fields(judge):
                log.info("the fields that decide, most first: %s", listed(deciding))
        findings.warn_if_guessing(judge, labels)
        self._on_done(1)
        return judge, labels.within(table)

    def dedupe(self, threshold: float, full: bool) -> tuple[Result, Callable[[], Columns]]:
        """The entities, and a way to get the scored pairs within them."""
        inputs, (judge, labels) = self._inputs, self._judge()
        entities = Entities(judge, labels, threshold)
        findings.warn_if_swallowed(entities, judge, threshold)
        numbers = entities.numbers
        columns = {"id": inputs.ids, "entity": numbers + 1}
        if full:
            columns = {"entity": numbers + 1, "entity_size": np.bincount(numbers)[numbers]}
        columns["confidence"] = entities.confidence().round(6)
        if full:  # An input column must not be lost to one of the same name.
            names = {n: f"input_{n}" if n in columns else n for n in inputs.sides[0].sheet.columns}
            columns = {new: inputs.cells(n, as_read=True) for n, new in names.items()} | columns
        summary = inputs.counts() | {"entities": int(numbers.max()) + 1}
        if (truth := inputs.truth()) is not None:
            own, truth = numbers[truth >= 0], truth[truth >= 0]
            summary |= _figures(*map(_pairs_within, (own * len(numbers) + truth, own, truth)))
        return Result(columns, summary), lambda: self._link_columns(judge, entities.links())

    def link(self, threshold: float, top: int | None, one_to_one: bool, full: bool) -> Result:
        if top and one_to_one:
            raise InputError("top lists several partners for each record, and one-to-one only one")
        inputs, (judge, labels) = self._inputs, self._judge(one_to_one, max(top or 0, CANDIDATES))
        found = links.Links(judge.pairs, judge.log_odds)
        if not (top or one_to_one):
            found = links.with_all_partners(judge, threshold)
        found = links.lawful(found, labels)
        if top:
            is_top = ranks(found.pairs[:, 0], found.log_odds) < top
            found = found.only(is_top | (found.log_odds == np.inf))
        else:
            found = links.above(found, threshold)
        found = links.one_each(found) if one_to_one else found
        found = found.only(np.argsort(found.pairs[:, 0], kind="stable"))
        columns = self._link_columns(judge, found)
        for word, side, rows in zip(("left", "right"), inputs.sides, found.pairs.T, strict=True):
            for name in side.sheet.columns if full else ():
                if name != side.id_column:
                    new = (
                        f"{word}_input_{name}" if f"{word}_{name}" in columns else f"{word}_{name}"
                    )
                    columns[new] = inputs.cells(name, as_read=True)[rows]
        summary = inputs.counts() | {"links": len(found.pairs)}
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[found.pairs[(truth[found.pairs] >= 0).all(axis=1)]].T
            sides = np.split(truth, [self._table.split])
            left, right = (np.bincount(own[own >= 0], minlength=len(truth)) for own in sides)
            summary |= _figures(int((ours == theirs).sum()), len(ours), int(left @ right))
        return Result(columns, summary)

    def _link_columns(self, judge: Judge, found: links.Links) -> Columns:
        left, right = self._inputs.ids[found.pairs.T]
        similarity: Floats = judge.similarities(*found).round(6)
        scores = {"similarity": similarity, "probability": found.probability.round(6)}
        return {"left_id": left, "right_id": right} | scores

    def suggest(self, count: int, seed: int) -> Result:
        inputs, table, (judge, _) = self._inputs, self._table, self._judge()

        def are_new(pairs: Ints) -> Array:
            learned = self._engine.learned_pairs.among(table.ids[pairs], table.rows.texts[pairs])
            return ~(learned | are_among(pairs, self._labels.pairs))

        random = np.random.default_rng([seed, len(self._labels.pairs)])
        pairs = suggested(judge, are_new, count, random)
        columns = dict(zip(("left_id", "right_id"), inputs.ids[pairs.T], strict=True))
        cells = {name: inputs.cells(name) for side in inputs.sides for name in side.cells}
        for word, rows in zip(("left", "right"), pairs.T, strict=True):
            columns |= {f"{word}_{name}": own[rows] for name, own in cells.items()}
        columns["label"] = np.empty(len(pairs), object)
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[pairs.T]
            is_known = (ours >= 0) & (theirs >= 0)
            columns["label"][is_known] = np.where(ours == theirs, "yes", "no")[is_known].tolist()
        return Result(columns, inputs.counts() | {"pairs": len(pairs)})


def _pairs_within(groups: Ints) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def _figures(right: int, found: int, true: int) -> dict[str, float]:
    """From counts of pairs. With none to get wrong, a figure is 1."""
    shares = {"precision": (right, found), "recall": (right, true), "f1": (2 * right, found + true)}
    return {name: part / whole if whole else 1.0 for name, (part, whole) in shares.items()}
