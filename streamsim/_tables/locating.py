"""Finding the rows that labels were given for.

A spreadsheet may have changed an id, and next month's table may use it for another record.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np
from rapidfuzz import fuzz

from .._base.checks import brief
from .._base.types import Array
from .._inputs.records import Columns, Rows
from .._inputs.spelling import as_saved, bare_cells
from .digests import digests, share_most_cells
from .labels import Labels
from .table import Table

_SAME_RECORD = 75  # The least likeness, out of 100, of a labelled record to the row with its id.


class RowsById:
    """The rows of a table under each id."""

    def __init__(self, table: Table) -> None:
        self._table, self._rows = table, defaultdict[str, list[int]](list)
        for row, name in enumerate(table.ids.tolist()):
            self._rows[as_saved(name)].append(row)

    def possible(self, name: str, side: int) -> list[int]:
        """Those that an id may mean: first on its own side, and first where it is exact."""
        split, ids = self._table.split, self._table.ids
        rows = self._rows.get(as_saved(name), [])
        return sorted(rows, key=lambda row: (split and (row >= split) != side, ids[row] != name))

    def only(self, name: str, side: int) -> int:
        """The row that an id means, where there is nothing else to go by."""
        split = self._table.split
        rows = [row for row in self.possible(name, side) if not split or (row >= split) == side]
        if not rows:
            raise ValueError(f"no record has the id {brief(name)}")
        if len(rows) > 1 and self._table.ids[rows[0]] != name:
            raise ValueError(f"id {brief(name)} could be any of {self._table.ids[rows].tolist()}")
        return rows[0]


def _best_row(
    table: Table, likeness: dict[int, float], copies: list[int], side: int, other: int
) -> int:
    """The row with an item's id and content, or else its content, or its id and nearly that, or -1.

    `likeness` is of the rows that have its id, and `copies` are those that have its content.
    """
    split = table.split

    def is_free(row: int) -> bool:
        return other < 0 or (row != other and not (split and (row >= split) == (other >= split)))

    best = max(filter(is_free, likeness), key=likeness.__getitem__, default=-1)
    if likeness.get(best) != 100 and (copies := list(filter(is_free, copies))):
        return min(copies, key=lambda row: bool(split) and (row >= split) != side)
    return best if likeness.get(best, 0) >= _SAME_RECORD else -1


class _Locator:
    def __init__(self, table: Table, width: int) -> None:
        """Labelled items have only the first `width` features."""
        self._table, self._items, self._ids = table, table.rows.widened(width), RowsById(table)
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
        new = len(self._table.rows) + len(self.strangers), item
        return self.strangers.setdefault(f"{side} {content}", new)[0]


def _content(items: Rows, row: int) -> str:
    """What is left of an item's values whatever a spreadsheet does to their spelling."""
    text = items.texts[row] or dict(enumerate(f"{v:.12g}" for v in items.values[row] if v == v))
    return " ".join(bare_cells(text))


def located(table: Table, labelled: Columns) -> Labels:
    """Labelled pairs as rows of a table. Records that it lacks are added after its own."""
    if not len(labelled):
        return Labels()
    locator, pairs = _Locator(table, len(labelled.names)), []
    for place, (left_id, right_id) in enumerate(labelled.ids.tolist()):
        both = labelled.rows[place]
        left = locator.row_of(both[:1], left_id, 0)
        right = locator.row_of(both[1:], right_id, 1, left if left < table.size else -1)
        pairs.append(sorted([left, right]))
    table.rows = Rows.stacked([table.rows, *(item for _, item in locator.strangers.values())])
    return Labels(np.array(pairs, np.int64), labelled.labels > 0)


def located_by_digests(table: Table, pairs: Array, are_matches: Array) -> Labels:
    """Pairs of digests as rows of a table. Those with a record that it lacks are passed over."""
    own = digests(table.ids, table.rows[: table.size]).tolist()
    by_id, by_content = defaultdict(list), defaultdict(list)
    for row, (head, content) in enumerate(own):
        by_id[head >> 32].append(row)
        by_content[content].append(row)

    def row_of(head: int, content: int, side: int, other: int = -1) -> int:
        named = sorted(by_id.get(head >> 32, ()), key=lambda row: (row >= table.split) != side)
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
