"""The odds that two records match, with no labels: by the pair alone, and then in its table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._base.cores import slices
from ..._base.types import Array, Floats, Ints
from ..columns.comparer import Compared
from ..columns.comparison import EQUAL
from .context import Context
from .network import Ensemble
from .outline import Outline, level_counts
from .profile import Profile
from .relevance import picked_levels

HOPELESS = -7.0  # Log-odds by the first network, below which a pair gets no closer look.
_COPIES, _NOTHING_SHARED = 5.0, -12.0  # The least log-odds of copies, and those of blanks.
_SAMPLE = 100_000  # Candidates.
AT_ONCE = 100_000

Compare = Callable[[slice], Compared]  # Some of the candidates.


class Scores(NamedTuple):
    log_odds: Floats
    hidden: Array  # The network's last layer, or NaN if the pair was not put to it.


def bounded(compared: Compared, log_odds: Array) -> Floats:
    """Copies match, and records that have nothing to compare do not."""
    are_blank = (compared.levels > EQUAL).all(axis=0) & (compared.cosine == 0)
    found = np.where(are_blank, _NOTHING_SHARED, log_odds.astype(float))
    return np.where(compared.is_copy, np.maximum(found, _COPIES), found)


def first_profile(outline: Outline, count: int, compare: Compare) -> Profile:
    """From `count` candidates. Until they are scored, matches are what the other fields pick."""
    step = 1 + count // _SAMPLE
    picked = picked_levels(outline, compare(slice(0, None, step)), 1 / step)
    return Profile(outline, picked, picked, min(outline.sides) / 2)


@dataclass
class PairOdds:
    """Those of a pair by its two records alone."""

    network: Ensemble
    profile: Profile

    def __call__(self, compared: Compared) -> Scores:
        log_odds, hidden = self.network(self.profile, compared, self.profile.features(compared))
        return Scores(bounded(compared, log_odds), hidden)


class TableOdds:
    """Those of a pair among its table's candidates, by what the first network believes of those."""

    def __init__(self, alone: PairOdds, originals: Ints, count: int, compare: Compare) -> None:
        """`originals` has each of the table's own records' first copy."""
        self.alone, self._size = alone, len(originals)
        log_odds, hopeful, self.cosine = [], [], np.empty(count, np.float32)
        for span in slices(max(1, count), AT_ONCE):
            log_odds.append(alone(compared := compare(span)).log_odds)
            self.cosine[span] = compared.cosine
            hopeful.append(compared.only(log_odds[-1] > HOPELESS))
        self.first, self.hopeful = np.hstack(log_odds), Compared.joined(hopeful)
        hopeful.clear()
        first, (pairs, cosine, levels, *_) = self.first[self.first > HOPELESS], self.hopeful
        # A large entity has many pairs, which say little more than a few would.
        degrees = np.bincount(pairs.ravel(), expit(first).repeat(2))
        weights = expit(first) / np.sqrt(1 + degrees[pairs].sum(axis=1))
        outline, picked = alone.profile.outline, alone.profile.picked
        self.profile = Profile(outline, picked, level_counts(levels, weights), expit(first).sum())
        parts = map(self.hopeful.only, slices(max(1, len(pairs)), AT_ONCE))
        by_fields = np.hstack([self._by_fields(own) for own in parts])
        self._context = Context(outline, originals, pairs, first, by_fields, cosine)

    def _by_fields(self, compared: Compared) -> Array:
        return self.profile.log_odds(self.profile.evidence(compared))

    def features(self, compared: Compared, first: Floats) -> Array:
        """What the second network sees of pairs that have these `first` log-odds."""
        scores = first.astype(np.float32), self._by_fields(compared), compared.cosine
        around = self._context.features(compared.pairs, *scores)
        return np.hstack([self.profile.features(compared), around])

    def __call__(
        self, network: Ensemble, compared: Compared, first: Floats | None = None
    ) -> Scores:
        """Hopeless pairs keep their `first` log-odds, and so do those from outside the table."""
        log_odds = self.alone(compared).log_odds if first is None else first.copy()
        put = (log_odds > HOPELESS) & (compared.pairs < self._size).all(axis=1)
        own = compared if put.all() else compared.only(put)
        log_odds[put], found = network(self.profile, own, self.features(own, log_odds[put]))
        hidden = np.full((len(put), found.shape[1]), np.nan, np.float32)
        hidden[put] = found
        return Scores(bounded(compared, log_odds), hidden)
