"""A reviewer's labels, as pairs of a table's rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Ints
from ..columns.table import Table
from ..pairs import NO_PAIRS


class Labels(NamedTuple):
    """Labelled pairs of a table's rows, oldest first."""

    pairs: Ints = NO_PAIRS
    are_matches: Array = np.empty(0, bool)

    @classmethod
    def of(cls, pairs: Sequence[Sequence[int]], answers: Sequence[bool]) -> "Labels":
        """From lists, which may be empty."""
        return cls(np.array(pairs, np.int64).reshape(-1, 2), np.array(answers, bool))

    @property
    def are_of_both_kinds(self) -> bool:
        """One kind alone can't show where matches end."""
        return len(set(self.are_matches.tolist())) == 2

    def and_then(self, later: "Labels") -> "Labels":
        return Labels(*map(np.concatenate, zip(self, later, strict=True)))

    def only(self, which: Array) -> "Labels":
        return Labels(self.pairs[which], self.are_matches[which])

    def are_within(self, table: Table) -> Array:
        """Which are of pairs that the result could hold."""
        inside = np.asarray((self.pairs < table.size).all(axis=1))
        inside[inside] = table.may_pair(*self.pairs[inside].T)
        return inside

    def within(self, table: Table) -> "Labels":
        return self.only(self.are_within(table))
