"""Finding the rows that labels were given for.

A spreadsheet may have changed an id, and next month's table may use it for another record.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np
from rapidfuzz import fuzz

from ..._base.checks import brief
from ..._base.types import Array
from ..._inputs.records import Columns, Rows
from ..._inputs.spelling import as_saved, bare_cells
from ..columns.table import Table
from ..scoring.labels import Labels
from .digests import digests, share_most_cells

_SAME_RECORD = 75  # The least likeness, out of 100, of a labelled record to the row with its id.


class UnknownId(ValueError):
    pass


def _is_across(table: Table, row: int, side: int) -> bool:
    return table.is_linked and bool(table.sources[row] != side)


class RowsById:
    """The rows of a table under each id."""

    def __init__(self, table: Table) -> None:
        self._table, self._rows = table, defaultdict[str, list[int]](list)
        for row, name in enumerate(table.ids.tolist()):
            self._rows[as_saved(name)].append(row)

    def possible(self, name: str, side: int) -> list[int]:
        """Those that an id may mean: first on its own side, and first where it is exact."""
        rows, ids = self._rows.get(as_saved(name), []), self._table.ids
        return sorted(rows, key=lambda row: (_is_across(self._table, row, side), ids[row] != name))

    def only(self, name: str, source: int | None) -> int:
        """The row that an id means in one source or in any, with nothing else to go by."""
        rows = [row for row in self.possible(name, 0) if source in (None, self._table.sources[row])]
        if len(set(self._table.sources[rows].tolist())) > 1:
            raise ValueError(f"several sources have the id {brief(name)}, so name its source")
        if name.isdecimal() and name[15:].strip("0"):  # No spreadsheet has cut this one short.
            rows = [row for row in rows if self._table.ids[row].lstrip("0") == name.lstrip("0")]
        if not rows:
            raise UnknownId(f"no record has the id {brief(name)}")
        if len(rows) > 1 and self._table.ids[rows[0]] != name:
            raise ValueError(f"id {brief(name)} could be any of {self._table.ids[rows].tolist()}")
        return rows[0]


def _best_row(
    table: Table, likeness: dict[int, float], copies: list[int], side: int, other: int
) -> int:
    """The row with an item's id and content, or else its content, or its id and nearly that, or -1.

    `likeness` is of the rows that have its id, and `copies` are those that have its content.
    """

    def is_free(row: int) -> bool:
        return other < 0 or (row != other and bool(table.may_pair(row, other)))

    best = max(filter(is_free, likeness), key=likeness.__getitem__, default=-1)
    if likeness.get(best) != 100 and (copies := list(filter(is_free, copies))):
        return min(copies, key=lambda row: _is_across(table, row, side))
    return best if likeness.get(best, 0) >= _SAME_RECORD else -1


class _Locator:
    def __init__(self, table: Table, items: Rows) -> None:
        self._table, self._items, self._ids = table, items, RowsById(table)
        self.strangers: dict[str, tuple[int, Rows]] = {}  # Labelled records that are in no row.

    @cached_property
    def _by_content(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row in range(self._table.size):
            rows[_content(self._items, row)].append(row)
        return rows

    def row_of(self, item: Rows, name: str | None, side: int, other: int = -1) -> int:
        """Its row, or a new one. `other` is the row of the item that it was paired with."""
        content = _content(item, 0)
        named = self._ids.possible(name or "", side)
        likeness = {row: fuzz.ratio(content, _content(self._items, row)) for row in named}
        row = _best_row(self._table, likeness, self._by_content.get(content, []), side, other)
        if row >= 0:
            return row
        new = self._table.size + len(self.strangers), item
        return self.strangers.setdefault(f"{side} {content}", new)[0]


def _content(items: Rows, row: int) -> str:
    """What is left of an item's values whatever a spreadsheet does to their spelling."""
    text = items.texts[row] or dict(enumerate(f"{v:.12g}" for v in items.values[row] if v == v))
    return " ".join(bare_cells(text))


def located(table: Table, items: Rows, labelled: Columns) -> tuple[Labels, list[Rows]]:
    """Labelled pairs as rows of a table, and the records that it lacks, numbered after its own."""
    locator, pairs = _Locator(table, items.widened(len(labelled.names))), []
    for place, (left_id, right_id) in enumerate(labelled.ids.tolist()):
        both = labelled.rows[place]
        left = locator.row_of(both[:1], left_id, 0)
        right = locator.row_of(both[1:], right_id, 1, left if left < table.size else -1)
        pairs.append(sorted([left, right]))
    return Labels.of(pairs, list(labelled.labels > 0)), [
        own for _, own in locator.strangers.values()
    ]


def located_by_digests(table: Table, items: Rows, pairs: Array, are_matches: Array) -> Labels:
    """Pairs of digests as rows of a table. Those with a record that it lacks are passed over."""
    own = digests(table.ids, items).tolist()
    by_id, by_content = defaultdict(list), defaultdict(list)
    for row, (head, content) in enumerate(own):
        by_id[head >> 32].append(row)
        by_content[content].append(row)

    def row_of(head: int, content: int, side: int, other: int = -1) -> int:
        named = sorted(by_id.get(head >> 32, ()), key=lambda row: _is_across(table, row, side))
        likeness = {
            row: 100.0 if own[row][1] == content else 99.0 * share_most_cells(own[row][0], head)
            for row in named
        }
        return _best_row(table, likeness, by_content.get(content, []), side, other)

    rows = np.full((len(pairs), 2), -1)
    for found, (left, right) in zip(rows, map(np.ndarray.tolist, pairs), strict=True):
        if (first := row_of(left[0], left[1], 0)) >= 0:
            found[:] = sorted([first, row_of(right[0], right[1], 1, first)])
    return Labels(rows, are_matches).only(rows[:, 0] >= 0)
