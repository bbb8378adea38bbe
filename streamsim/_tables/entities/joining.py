"""From scored pairs to entities."""

import numpy as np
from scipy.special import expit, logit

from ..._base.types import Floats, Ints
from ..._window.nodes import distinct
from ..candidates.search import CANDIDATES
from ..pairs import NO_PAIRS, are_among, distinct_pairs, keys_of
from ..scoring.labels import Labels
from ..scoring.scorer import PairScores
from .clustering import Clustering
from .links import Links
from .rules import NEVER, Ruling

# Surer links are followed first, and groups are compared again after each step.
_SURE, _STEPS = 0.98, (0.9, 0.7)
AGREEMENT = 0.7  # Of the threshold, for the mean score between two groups.
# A pair's score is its probability, less this much for each of up to 6 nats that it lies below -3.
# So a plain contradiction outweighs the easy agreement of records that hold little.
_CONTRADICTION = 0.2
WITNESSES = 24  # Pairs of members that are scored before two groups are joined.
CROWDED = 5  # So many members may fill each other's candidates, and hide the rest of their entity.
_MOST_SEARCHES, _SETTLED = 4, 0.002  # Searches for the rest end when so small a share moves.
_CONTRADICTED = 0.2  # The share of its pairs that puts a group in doubt.
_MOST_SPLITS = 3  # Rounds.


def agreement(log_odds: Floats) -> Floats:
    """Each pair's score, for the mean that decides whether two groups join."""
    scores = expit(log_odds) - _CONTRADICTION * (-3 - log_odds).clip(0, 6)
    return np.where(log_odds == -np.inf, NEVER, scores)


class Entities(Clustering):
    """A table's records in groups. Two groups join only if their members agree on average.

    So one wrong link, or one record that resembles two people, does not join them.
    """

    def __init__(
        self,
        scorer: PairScores,
        labels: Labels,
        threshold: float,
        ruling: Ruling | None = None,
        together: Ints = NO_PAIRS,
    ) -> None:
        """Each pair `together` is a group's first record, and another that starts in that group."""
        self._scorer, self._threshold, self._random = scorer, threshold, np.random.default_rng(0)
        count, binding = scorer.table.size, labels.within(scorer.table)
        scored = Links(scorer.pairs, scorer.log_odds)
        super().__init__(np.arange(count), scored, binding, ruling or Ruling.none(count))
        self._bind(binding, together)
        for least in (*(step for step in _STEPS if step > threshold), threshold):
            self._follow(least)
        for _ in range(_MOST_SEARCHES):
            before = self.numbers.copy()
            self._add(self._beyond_the_crowd())
            self._follow(threshold)
            if (before != self.numbers).mean() < _SETTLED:
                break
        kept_whole = np.append(together, self.pairs[self.log_odds == np.inf])
        self._known = self._inside()
        for _ in range(_MOST_SPLITS):
            if not self._split_chains(kept_whole):
                break
        self.numbers = distinct(self.numbers.tolist())[0]  # From 0, by first appearance.

    def _bind(self, binding: Labels, together: Ints) -> None:
        """Follow the surest links, and then each "yes", which so brings its records' copies along.

        Where that would overrule a "no", the "yes" comes first instead. With rules every one does,
        and then come the records that rules match.
        """
        yes, no = binding.pairs[binding.are_matches], binding.pairs[~binding.are_matches]
        come_first = np.full(len(yes), any(own.size for own in self.ruling))
        while True:
            self.numbers = np.arange(self._scorer.table.size)  # For now, a member names each group.
            self.numbers[together[:, 1]] = together[:, 0]
            self._join(yes[come_first], cut=-np.inf)
            if self.ruling.keys.size:
                matched = self.ruling.match(self.numbers, no, Links(self.pairs, self.log_odds))
                self._settle(Labels(matched, np.ones(len(matched), bool)))
            self._follow(max(_SURE, self._threshold))
            self._join(yes, cut=-np.inf)
            ours, theirs = self.numbers[no].T
            if come_first.all() or not (ours == theirs).any():
                return
            come_first |= np.isin(self.numbers[yes[:, 0]], ours[ours == theirs])

    def _add(self, pairs: Ints) -> None:
        new = distinct_pairs(pairs, without=self.pairs)
        self.pairs = np.vstack([self.pairs, new])
        self.log_odds = np.append(self.log_odds, self._ruled(new, self._scorer.score(new)))

    def _follow(self, least: float) -> None:
        """Join groups along the links that are above a probability."""
        linked = distinct_pairs(self.numbers[self.pairs[self.log_odds > logit(least)]])
        if not len(linked):
            return
        sizes = np.bincount(self.numbers)
        witnesses = linked.repeat(np.minimum(WITNESSES, 2 * sizes[linked].prod(axis=1) - 2), axis=0)
        self._add(self._members_of(witnesses))
        sure = np.flatnonzero(self.log_odds > logit(least))
        links = self.pairs[sure[np.argsort(-self.log_odds[sure], kind="stable")]]
        self._join(links, AGREEMENT * self._threshold)

    def _join(self, links: Ints, cut: float) -> None:
        """With no `cut`, as for a label, rules give way too."""
        if len(links):
            apart = ~self.holds(self.pairs)
            ruling = self.ruling if cut > -np.inf else Ruling.none(len(self.numbers))
            ruling.join(
                self.numbers, links, self.pairs[apart], agreement(self.log_odds[apart]), cut
            )

    def _members_of(self, groups: Ints) -> Ints:
        """A random member of each of these groups."""
        members, sizes = np.argsort(self.numbers, kind="stable"), np.bincount(self.numbers)
        starts = np.cumsum(sizes) - sizes
        found: Ints = members[starts[groups] + self._random.integers(sizes[groups])]
        return found

    def _beyond_the_crowd(self) -> Ints:
        """Candidates among one member of each group, for the groups that are crowded."""
        groups, sizes = np.unique(self.numbers, return_counts=True)
        members = self._members_of(groups)
        return self._scorer.search(members[sizes >= CROWDED], members, CANDIDATES + 1)

    def _recalled(self, pairs: Ints) -> Floats:
        """The log-odds of pairs within groups. Each is scored only once."""
        new = pairs[np.unique(keys_of(pairs), return_index=True)[1]]
        new = new[~are_among(new, self._known.pairs)]
        log_odds = np.append(self._known.log_odds, self._scorer.score(new))
        self._known = Links(np.vstack([self._known.pairs, new]), log_odds)
        order = np.argsort(keys := keys_of(self._known.pairs))
        return np.asarray(log_odds[order[np.searchsorted(keys[order], keys_of(pairs))]])

    def _split_chains(self, kept_whole: Ints) -> bool:
        """Split each large group whose two halves would not be joined. Say whether any was.

        Such a group grew one member at a time, through a record that resembles both halves. Those
        are found around the least alike of some random pairs.
        """
        before, sizes = self.numbers.copy(), np.bincount(self.numbers)
        sizes[self.numbers[kept_whole]] = 0
        large = np.flatnonzero(sizes >= 2 * CROWDED)
        pairs = np.sort(self._members_of(large.repeat(4 * WITNESSES).reshape(-1, 2)))
        scores = agreement(self._recalled(pairs)).reshape(-1, 2 * WITNESSES)
        pairs = pairs.reshape(-1, 2 * WITNESSES, 2)
        for place in np.flatnonzero((scores < 0).mean(axis=1) > _CONTRADICTED):
            members = np.flatnonzero(before == large[place])
            poles = pairs[place, scores[place].argmin()]
            both = np.sort(np.column_stack([members.repeat(2), np.tile(poles, len(members))]))
            self.numbers[members] = poles[self._scorer.score(both).reshape(-1, 2).argmax(axis=1)]
            self.numbers[poles] = poles
            if scores[place, ~self.holds(pairs[place])].mean() > AGREEMENT * self._threshold:
                self.numbers[members] = large[place]
        return bool((self.numbers != before).any())
