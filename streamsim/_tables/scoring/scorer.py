"""What the commands need of whatever scores a table's pairs."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..columns.comparer import TableStats
from ..columns.table import Table
from ..pairs import NO_PAIRS


class Doubts(NamedTuple):
    """What labels might yet change about some pairs."""

    log_odds: Floats
    spread: Array  # Pairs × factors. The errors of the log-odds are this times standard normals.


class PairScores(Protocol):
    """Finds a table's candidate pairs, and gives the log-odds that any pair is a match."""

    table: Table
    pairs: Ints  # The candidates,
    log_odds: Floats  # and theirs.

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        """Distinct pairs of each query with about its k nearest targets, if it can search."""
        return NO_PAIRS

    def score(self, pairs: Ints) -> Floats:
        """The log-odds of further pairs."""


class Scorer(PairScores, Protocol):
    """Scores, with what the commands need besides."""

    stats: TableStats | None = None  # If it compares records field by field.

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        """Figures up to 1 that rise with the log-odds."""
        return np.asarray(expit(log_odds / 10))

    def doubts(self, pairs: Ints, log_odds: Floats) -> Doubts:
        """Of pairs that it has scored so."""

    def cause_for_doubt(self) -> str | None:
        """Why its scores would be a guess without labels."""
        return None

    def deciding_fields(self) -> list[str]:
        """The fields that best part the likely matches from the other candidates."""
        return []

    def weights_of_fields(self, pair: Ints) -> Floats:
        """What one pair's log-odds would lose in the variant of each field that `stats` has."""
        return np.empty(0)
