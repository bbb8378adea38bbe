"""What the commands need of whatever scores a table's pairs."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from .._base.types import Floats, Ints
from .pairs import distinct_pairs
from .table import Table

CANDIDATES = 10  # For each record, by each search.


class Scorer(Protocol):
    """Finds a table's candidate pairs, and gives the log-odds that any pair is a match."""

    table: Table
    pairs: Ints  # The candidates,
    log_odds: Floats  # and theirs.

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        """Distinct pairs of each query with about its k nearest targets."""

    def score(self, pairs: Ints) -> Floats:
        """The log-odds of further pairs."""


class Judge(Scorer, Protocol):
    """A scorer with what `link` and `suggest` need besides."""

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        """Figures up to 1 that rise with the log-odds."""

    def doubts(self, places: Ints) -> Floats:
        """The standard error of the log-odds of the candidates at some places."""


def candidates(table: Table, search: Callable[[Ints, Ints, int], Ints], k: int) -> Ints:
    if not table.split:
        return search(table.left, table.right, k + 1)  # A record finds itself too.
    # The records of a much larger table mostly have no partner, and get fewer candidates.
    left, right = len(table.left), len(table.right)
    back = int(np.clip(2 * CANDIDATES * left // right, 1, CANDIDATES))
    return distinct_pairs(search(table.left, table.right, k), search(table.right, table.left, back))
