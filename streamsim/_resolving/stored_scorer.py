"""Scoring stored records with a `TableModel`, each pair by its two records alone."""

from collections.abc import Callable, Collection

import numpy as np

from .._base.growing import Growing
from .._base.types import Floats, Ints
from .._tables.columns.cells import columns_of
from .._tables.columns.comparer import Comparer
from .._tables.columns.grouping import OTHERS
from .._tables.columns.table import Table
from .._tables.scoring.model import TableModel
from .fields import Fields

_AHEAD = 20  # If one record in so many is needed at once, all are made ready.


class StoredScorer:
    """A record is made ready to be compared when it is first needed, and then kept so."""

    def __init__(
        self, model: TableModel, fields_at: Callable[[int], Fields], stored: Collection[int]
    ) -> None:
        self._stored = stored  # Places.
        self.model, self._fields_at, self._known = model, fields_at, model.stats.known_columns()
        self.comparer, self._rows = Comparer(model.stats), Growing(np.int64)

    def knows(self, fields: Fields) -> bool:
        """Whether it compares all of a record's fields."""
        takes_any = any(own.name == OTHERS for own in self.model.stats.texts)
        return takes_any or self._known.issuperset(fields)

    def forget(self, place: int) -> None:
        self._rows.values[place : place + 1] = -1

    def _rows_of(self, places: Ints) -> Ints:
        self._rows.extend(np.full(max(0, places.max() + 1 - len(self._rows)), -1))
        if len(new := np.unique(places[self._rows.values[places] < 0])):
            if len(self._stored) < _AHEAD * len(new):  # Work is done once for each spelling.
                waiting = np.flatnonzero(self._rows.values < 0).tolist()
                new = np.union1d(new, [p for p in waiting if p in self._stored]).astype(np.int64)
            start, records = len(self.comparer), list(map(self._fields_at, new.tolist()))
            self.comparer.add(Table.unnamed(len(new), columns_of(records)))
            self._rows.values[new] = start + np.arange(len(new))
        return self._rows.values[places]

    def score(self, pairs: Ints) -> Floats:
        """Of pairs of places."""
        return self.model.score(self.comparer, self._rows_of(pairs)) if len(pairs) else np.empty(0)
