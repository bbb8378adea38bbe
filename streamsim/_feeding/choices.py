"""What a learner remembers of the items that were chosen for queries."""

import zlib
from collections import OrderedDict
from collections.abc import Iterator
from typing import Self

import numpy as np

from .._base.types import State
from .._inputs.records import Rows, item_keys, rows_from_state, rows_state
from .candidates import Finder, plain_finder

CANDIDATES = 15  # Found by the untrained similarity, for the model to take its negatives from.
_MOST_CHOSEN, _SEARCHED_EVERY = 1000, 20
_MOST_MATCHES = 100_000


class Choices:
    """The last items that were chosen, as negatives for other queries, and the known matches."""

    def __init__(self) -> None:
        self._items = Rows.numeric(np.empty((0, 0)))
        self._matches: OrderedDict[int, None] = OrderedDict()
        self._finder: Finder | None = None

    def add(self, query: Rows, chosen: Rows) -> None:
        (mark,) = _marks(query, chosen)
        self._matches[mark] = None
        if len(self._matches) > _MOST_MATCHES:
            self._matches.popitem(last=False)
        self._items = Rows.stacked([self._items, chosen])
        if len(self._items) % _SEARCHED_EVERY == 0:
            self._items, self._finder = self._items[-_MOST_CHOSEN:], None

    def near(self, query: Rows) -> Rows:
        """The nearest of the earlier ones, and the newest few."""
        count = len(self._items) - len(self._items) % _SEARCHED_EVERY
        places = list(range(count, len(self._items)))
        if count:
            self._finder = self._finder or plain_finder(self._items[:count])
            places += sorted(i for i in self._finder.nearest(query, CANDIDATES)[0] if i >= 0)
        return self._items[places]

    def strangers(self, query: Rows, chosen: Rows, others: Rows) -> Rows:
        """Each once, and none that is the query, the chosen item, or another match of the query."""
        seen, kept = set(_marks(query, Rows.stacked([query, chosen]))), []
        for place, mark in enumerate(_marks(query, others)):
            if mark not in seen and mark not in self._matches:
                kept.append(place)
            seen.add(mark)
        return others[kept]

    def state(self) -> State:
        return rows_state(self._items) | {"matches": np.array(list(self._matches), np.uint64)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        choices = cls()
        choices._items = rows_from_state(state)
        choices._matches = OrderedDict.fromkeys(state["matches"].tolist())
        return choices


def _marks(query: Rows, items: Rows) -> list[int]:
    """A checksum of each pair, whichever way round it is, and however many features come later."""
    own, *others = (zlib.crc32(key) for rows in (query, items) for key in _keys(rows))
    return [min(own, other) << 32 | max(own, other) for other in others]


def _keys(items: Rows) -> Iterator[bytes]:
    """Each item's bytes, up to its last feature that is not missing."""
    for place, row in enumerate(items.values):
        width = np.flatnonzero(row == row).max(initial=-1) + 1
        yield from item_keys(items[place : place + 1].widened(width))
