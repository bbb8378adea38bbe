"""Records in groups, however those were formed, with the scored pairs that bear on them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..pairs import are_among, blocks_of
from ..scoring.labels import Labels
from .links import Links
from .rules import Ruling


def beyond_chance(chances: Floats) -> Floats:
    """Every record has a nearest, so a host of very long odds says nothing."""
    return chances * (chances > 0.1)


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

    def _inside(self) -> Links:
        return Links(self.pairs, self.log_odds).only(self.holds(self.pairs))

    def links(self) -> Links:
        """The scored pairs that it holds, by their first record and then best first."""
        inside = self._inside()
        return inside.only(np.lexsort((-inside.log_odds, inside.pairs[:, 0])))

    def blocks(self) -> tuple[Ints, Floats]:
        """The pairs of groups that have scored pairs, and the mean probability of those.

        A group may be paired with itself. A label or a rule that parts two groups makes it 0.
        """
        groups = np.sort(self.numbers[self.pairs])
        firsts, block, chances = blocks_of(groups, expit(self.log_odds))
        chances[block[self.log_odds == -np.inf]] = 0
        return groups[firsts], beyond_chance(chances)

    def confidence(self) -> Floats:
        """For each record, the chance that it belongs in its entity, and that in no larger one."""
        inside, sizes = self._inside(), np.bincount(self.numbers)
        rows, count = inside.pairs.ravel(), len(self.numbers)
        links = np.bincount(rows, minlength=count)
        total = np.bincount(rows, inside.probability.repeat(2), count)
        belongs, stands_alone = np.where(links, total / links.clip(1), 1), np.ones(len(sizes))
        groups, chances = self.blocks()
        for own, other in groups.T, groups.T[::-1]:
            may_join = (own != other) & (sizes[own] <= sizes[other])
            np.multiply.at(stands_alone, own[may_join], 1 - chances[may_join])
        return np.asarray(belongs * stands_alone[self.numbers])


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
