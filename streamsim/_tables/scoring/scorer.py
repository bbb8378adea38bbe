"""What the commands need of whatever scores a table's pairs."""

from typing import NamedTuple, Protocol

from ..._base.types import Array, Floats, Ints
from ..columns.table import Table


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
        """Distinct pairs of each query with about its k nearest targets."""

    def score(self, pairs: Ints) -> Floats:
        """The log-odds of further pairs."""


class Scorer(PairScores, Protocol):
    """Scores, with what the commands need besides."""

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        """Figures up to 1 that rise with the log-odds."""

    def doubts(self, pairs: Ints, log_odds: Floats) -> Doubts:
        """Of pairs that it has scored so."""

    def cause_for_doubt(self) -> str | None:
        """Why its scores would be a guess without labels."""

    def deciding_fields(self) -> list[str]:
        """The fields that best part the likely matches from the other candidates."""
        return []

    def weights_of_fields(self, pair: Ints) -> dict[tuple[str, ...], float | None]:
        """For each field's columns, what one pair's log-odds would lose in that field's variant."""
        return {}
