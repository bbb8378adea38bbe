"""Records in groups, however those were formed, with the scored pairs that bear on them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..pairs import are_among
from ..scoring.labels import Labels
from .links import Links
from .rules import Ruling


class Clustering:
    """A pair that labels or rules have decided has infinite log-odds."""

    def __init__(self, numbers: Ints, scored: Links, decided: Labels, ruling: Ruling) -> None:
        """`numbers` has each record's group, from 0."""
        self.numbers, self.ruling = numbers, ruling
        self.pairs, self.log_odds = scored.pairs, self._ruled(*scored)
        self._settle(decided)

    def _ruled(self, pairs: Ints, log_odds: Floats) -> Floats:
        return np.where(self.ruling.forbids(pairs), -np.inf, log_odds)

    def _settle(self, decided: Labels) -> None:
        others = ~are_among(self.pairs, decided.pairs)
        self.pairs = np.vstack([decided.pairs, self.pairs[others]])
        self.log_odds = np.append(
            np.where(decided.are_matches, np.inf, -np.inf), self.log_odds[others]
        )

    def holds(self, pairs: Ints) -> Array:
        """Which pairs are matches by it."""
        return np.asarray(self.numbers[pairs[:, 0]] == self.numbers[pairs[:, 1]])

    def units(self) -> Ints:
        """Groups whose members are interchangeable: each matches whatever the others do."""
        return self.numbers

    def links(self) -> Links:
        """The scored pairs that it holds, by their first record and then best first."""
        inside = Links(self.pairs, self.log_odds).only(self.holds(self.pairs))
        return inside.only(np.lexsort((-inside.log_odds, inside.pairs[:, 0])))

    def confidence(self) -> Floats:
        """For each record, low if it nearly stayed out of its entity, or nearly joined another."""
        are_inside, probability = self.holds(self.pairs), expit(self.log_odds)
        rows, own = self.pairs[are_inside].ravel(), probability[are_inside].repeat(2)
        links = np.bincount(rows, minlength=(count := len(self.numbers)))
        stays = np.where(links, np.bincount(rows, own, count) / np.maximum(links, 1), 1)
        # Of two records that nearly matched, the one in the smaller entity is the likelier stray.
        outside, leaves = self.pairs[~are_inside], np.zeros(count)
        sizes = np.bincount(self.numbers)[self.numbers[outside]]
        np.maximum.at(leaves, outside, probability[~are_inside, None] * (sizes <= sizes[:, ::-1]))
        return np.asarray(stays * (1 - leaves))


class Linkage(Clustering):
    """The links between two tables. A group is the records that they connect."""

    def __init__(self, count: int, scored: Links, labels: Labels, found: Links) -> None:
        graph = sparse.csr_matrix((np.ones(len(found.pairs)), tuple(found.pairs.T)), (count, count))
        numbers = connected_components(graph, directed=False)[1].astype(np.int64)
        super().__init__(numbers, scored, labels, Ruling.none(count))
        self._found = found.pairs

    def holds(self, pairs: Ints) -> Array:
        return are_among(pairs, self._found)

    def units(self) -> Ints:
        return np.arange(len(self.numbers))
