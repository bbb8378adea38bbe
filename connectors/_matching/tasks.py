"""The three tasks, from inputs to the columns of a result."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from streamsim._base.checks import brief, listed
from streamsim._base.types import Array, Ints
from streamsim._feeding.trainer import PairTrainer
from streamsim._tables.candidates.search import CANDIDATES
from streamsim._tables.columns.cells import text_of
from streamsim._tables.columns.study import Study
from streamsim._tables.entities import links
from streamsim._tables.entities.constraints import consistent
from streamsim._tables.entities.joining import Entities
from streamsim._tables.pairs import are_among, ranks
from streamsim._tables.review import warnings
from streamsim._tables.review.expecting import f1_of_entities, f1_of_links
from streamsim._tables.review.suggesting import suggested
from streamsim._tables.scoring.labels import Labels
from streamsim._tables.scoring.learner_scorer import LearnerScorer, knows_more
from streamsim._tables.scoring.scorer import Scorer
from streamsim._tables.scoring.table_scorer import TableScorer

from .._base.errors import InputError
from .._running.session import Session
from .inputs import Inputs, Source, objects
from .learned import learned_about

log = logging.getLogger("streamsim")

STEPS = 4  # Those of a task that `on_done` is told of.
_MOST_SHOWN = 50  # Columns in a review.


class Taken(NamedTuple):
    """Some cells of a column of the input. They are to come back just as they went in."""

    source: Source
    column: str | None  # With None, the rows' numbers or their index.
    rows: Ints

    def values(self) -> Array:
        sheet = self.source.sheet
        return objects([sheet.numbers if self.column is None else sheet.cells(self.column)])[
            self.rows
        ]


Columns = dict[str, Array | Taken]


class Result(NamedTuple):
    columns: Columns
    summary: dict[str, Any]


def as_arrays(columns: Columns) -> dict[str, Array]:
    return {name: own.values() if isinstance(own, Taken) else own for name, own in columns.items()}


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
        self._describe(study)
        return cast(Scorer, scorer)

    def _describe(self, study: Study) -> None:
        """Log how each column is compared. It is an error if none is."""
        sources = self._inputs.sources
        kinds = [f"{own.name} ({own.kind})" for own in study.stats.texts]
        kinds += [f"{own.name} (vector)" for own in study.stats.vectors]
        unwanted = {n: "as asked" for own in sources for n in own.named if n not in own.chosen}
        out = [f"{n or 'unnamed'} ({why})" for n, why in (unwanted | study.stats.left_out).items()]
        names, rest = (
            " and ".join(own.sheet.name for own in sources),
            f". Leaving out {listed(out)}",
        )
        if not kinds:
            raise InputError(f"{names} has no column to compare{rest * bool(out)}")
        ids = listed(dict.fromkeys(filter(None, (own.id_column for own in sources))))
        log.info(
            "%s: comparing %s%s",
            names,
            listed(kinds, 40),
            f"; ids {ids}" * bool(ids) + rest * bool(out),
        )
        if blanks := study.placeholders.most_common():
            log.info("taken for missing: %s", listed((f"{brief(v)} ({n:,})" for v, n in blanks), 8))

    def _sides(self, pairs: Ints) -> list[tuple[str, Source, Ints]]:
        """For each side of some pairs: its source, and their rows in that."""
        first, last = self._inputs.sources[0], self._inputs.sources[-1]
        start = self._table.size - len(last.ids)
        return [("left", first, pairs[:, 0]), ("right", last, pairs[:, 1] - start)]

    def _ids(self, pairs: Ints) -> Columns:
        return {
            f"{word}_id": Taken(own, own.id_column, rows) for word, own, rows in self._sides(pairs)
        }

    def dedupe(self, threshold: float, full: bool) -> tuple[Result, Callable[[], Columns]]:
        """The entities, and a way to get the scored pairs within them."""
        inputs, (scorer, labels) = self._inputs, self._scorer()
        entities = Entities(scorer, labels, threshold)
        warnings.warn_if_guessing(scorer, labels, f1_of_entities(entities))
        warnings.warn_if_swallowed(entities, scorer, threshold)
        numbers, (source,), rows = entities.numbers, inputs.sources, self._table.left
        columns: Columns = {"id": Taken(source, source.id_column, rows), "entity": numbers + 1}
        if full:
            columns = {"entity": numbers + 1, "entity_size": np.bincount(numbers)[numbers]}
        columns["confidence"] = entities.confidence().round(6)
        if full:  # An input column must not be lost to one of the same name.
            names = {n: f"input_{n}" if n in columns else n for n in source.sheet.columns}
            columns = {**{new: Taken(source, n, rows) for n, new in names.items()}, **columns}
        summary = inputs.counts() | {"entities": int(numbers.max()) + 1}
        if (truth := inputs.truth()) is not None:
            own, truth = numbers[truth >= 0], truth[truth >= 0]
            summary |= _figures(*map(_pairs_within, (own * len(numbers) + truth, own, truth)))
        return Result(columns, summary), lambda: self._link_columns(scorer, entities.links())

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
        for word, source, rows in self._sides(found.pairs) if full else ():
            for name in (name for name in source.sheet.columns if name != source.id_column):
                new = f"{word}_input_{name}" if f"{word}_{name}" in columns else f"{word}_{name}"
                columns[new] = Taken(source, name, rows)
        summary = inputs.counts() | {"links": len(found.pairs)}
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[found.pairs[(truth[found.pairs] >= 0).all(axis=1)]].T
            sides = truth[self._table.left], truth[self._table.right]
            left, right = (np.bincount(own[own >= 0], minlength=len(truth)) for own in sides)
            summary |= _figures(int((ours == theirs).sum()), len(ours), int(left @ right))
        return Result(columns, summary)

    def _link_columns(self, scorer: Scorer, found: links.Links) -> Columns:
        similarity, probability = scorer.similarities(*found).round(6), found.probability.round(6)
        return self._ids(found.pairs) | {"similarity": similarity, "probability": probability}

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
        columns, sides = self._ids(pairs), self._sides(pairs)
        cells = {
            (word, name): objects([column.dense(len(source.ids))])[rows]
            for word, source, rows in sides
            for name, column in source.chosen.items()
        }
        names = dict.fromkeys(name for _, name in cells)
        if len(names) > _MOST_SHOWN:  # Then only those that these records have.
            names = dict.fromkeys(
                name for (_, name), own in cells.items() if any(map(text_of, own))
            )
        for word, _, _ in sides:
            blank = np.empty(len(pairs), object)
            columns |= {
                f"{word}_{name}": cells.get((word, name), blank)
                for name in names
                if f"{word}_{name}" not in columns
            }
        columns["label"] = answers = np.empty(len(pairs), object)
        if (truth := inputs.truth()) is not None:
            ours, theirs = truth[pairs.T]
            is_known = (ours >= 0) & (theirs >= 0)
            answers[is_known] = np.where(ours == theirs, "yes", "no")[is_known].tolist()
        return Result(columns, inputs.counts() | {"pairs": len(pairs)})


def _pairs_within(groups: Ints) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def _figures(right: int, found: int, true: int) -> dict[str, float]:
    """From counts of pairs. With none to get wrong, a figure is 1."""
    shares = {"precision": (right, found), "recall": (right, true), "f1": (2 * right, found + true)}
    return {name: part / whole if whole else 1.0 for name, (part, whole) in shares.items()}
