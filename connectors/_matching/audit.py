"""A random sample of pairs, as a reviewer has filled it in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamsim._base.checks import brief
from streamsim._base.types import Array
from streamsim._tables.columns.cells import number_of, text_of
from streamsim._tables.pairs import are_among
from streamsim._tables.review.auditing import Intervals, intervals
from streamsim._tables.scoring.labels import Labels
from streamsim._window.nodes import distinct

from .._base.errors import InputError
from .._files.sheets import Sheet
from .columns import find_column
from .inputs import SIDES, column_in, id_text, labelled_rows

WEIGHT = "stands_for"  # The column that says how many pairs each does.


class Audit:
    def __init__(self, sheet: Sheet, find: Callable[[Any, Any, int], Any]) -> None:
        """`find` is as for `labelled_rows`. Pairs with no label leave their weight to the rest."""
        self._name, rows = sheet.name, list(labelled_rows(sheet, find))
        if (column := find_column(WEIGHT, sheet.columns)) is None:
            raise InputError(f"{sheet.name} has no column {WEIGHT}; make it with suggest --random")
        if not rows:
            raise InputError(f"{sheet.name} has no labels yet; mark each pair yes or no")
        weights = np.array([number_of(text_of(c).replace(",", ".")) for c in sheet.cells(column)])
        for row in np.flatnonzero(~(weights >= 1)).tolist():
            raise InputError(f"{sheet.where(row)}: {WEIGHT} must be a number of at least 1")
        places, pairs, answers = zip(*rows, strict=True)
        self.pairs, self._answers = np.array(pairs), np.array(answers)
        self._weights = weights[list(places)] * len(weights) / len(rows)

    def keep(self, which: Array) -> None:
        """Go on with only some pairs, as when the records of the others have gone."""
        self.pairs, self._answers = self.pairs[which], self._answers[which]
        self._weights = self._weights[which]

    def of(self, are_found: Array, labels: Labels | None = None) -> Intervals:
        """The figures of a result that has some of the pairs, and was made with some `labels`."""
        if labels and self._weights.max() > 1 and are_among(self.pairs, labels.pairs).mean() > 0.5:
            raise InputError(
                f"the pairs of {self._name} are among the labels, so they would flatter the "
                "result; audit it with a sample from another --seed"
            )
        return intervals(self._weights, are_found, self._answers)


def audited(result: Sheet, sample: Sheet) -> Intervals:
    """The figures of a result that has been written out: one of entities, or one of links."""
    if "left_id" in result.columns:
        ids = (map(id_text, result.cells(f"{side}_id")) for side in SIDES)
        links = {(f"0{left}", f"1{right}") for left, right in zip(*ids, strict=True)}
        audit = Audit(sample, lambda name, _, side: f"{side}{id_text(name)}")
        return audit.of(np.array([tuple(pair) in links for pair in audit.pairs.tolist()]))
    has_sources = find_column("left_source", sample.columns) is not None
    names, entities = (result.cells(column_in(name, result)) for name in ("id", "entity"))
    sources = result.cells(column_in("source", result)) if has_sources else [None] * len(names)
    numbers = distinct(map(id_text, entities))[0]
    entity = dict(zip(zip(map(id_text, names), sources, strict=True), numbers, strict=True))

    def find(name: Any, source: Any, side: int) -> int:
        if (found := entity.get((id_text(name), source))) is None:
            raise ValueError(f"no record has the id {brief(name)}")
        return int(found)

    audit = Audit(sample, find)
    return audit.of(np.equal(*audit.pairs.T))
