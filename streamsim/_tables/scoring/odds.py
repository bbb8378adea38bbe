"""The odds that two records match, from what a table showed with no labels."""

from dataclasses import dataclass, field

import numpy as np

from ..._base.types import Array, Floats
from ..columns.comparer import Compared
from ..columns.comparison import EQUAL, MISSING
from .field_weights import FieldWeights

USUAL_LINE = -10, 20  # From a cosine to log-odds, in a table of which nothing is known.
_COPIES = 4.0  # The least log-odds of a record with its copy.
_SMALL = 200  # Records.


@dataclass
class Odds:
    """Log-odds that mix each field's evidence with the whole record's cosine.

    Fields are seldom independent, so their evidence alone would be too sure.
    """

    records: int  # In the table that they came from.
    cosine_share: float
    intercept: float = -8.0  # From the cosine to log-odds,
    slope: float = 40.0  # as a line.
    base: float = 0.0  # The log-odds of a random pair, to which each field's evidence is added.
    weights: list[FieldWeights] = field(default_factory=list)
    shift: float = 0.0  # What is taken off it all.
    is_doubtful: bool = False  # Records were alike by degrees, so the shift may be far off.
    # Where a record has at most one partner: the centre and the weights of a correction that was
    # fitted to near misses, and what is added because few records are left without a partner.
    near_misses: list[Array] = field(default_factory=list)
    scarcity: float = 0.0

    def evidence(self, compared: Compared) -> Array:
        """Pairs × fields."""
        each = zip(self.weights, compared.fields, strict=True)
        return np.column_stack([weights.evidence(own) for weights, own in each])

    def log_odds(self, compared: Compared) -> Floats:
        cosine, share = compared.cosine.astype(float), self.cosine_share
        by_cosine = self.intercept + self.slope * cosine
        by_fields = self.base + self.evidence(compared).sum(axis=1, dtype=float)
        found: Floats = share * by_cosine + (1 - share) * by_fields - self.shift
        # A small table shows too little of itself, so a high cosine counts as it usually does.
        usual = USUAL_LINE[0] + USUAL_LINE[1] * cosine
        found += np.maximum(0, usual - found) / (1 + (self.records / _SMALL) ** 2)
        # Many copies of one record make its values look common, and so hide that they are copies.
        found = np.where(compared.is_copy, np.maximum(found, _COPIES), found)
        if self.near_misses:
            centre, weights = self.near_misses
            found += self.near_miss_features(compared, found) @ weights - centre @ weights
        return found + self.scarcity

    def near_miss_features(self, compared: Compared, log_odds: Floats) -> Array:
        return np.column_stack([np.full(len(log_odds), 2), self.features(compared), 0.2 * log_odds])

    def features(self, compared: Compared) -> Array:
        """What a fit may correct it by, each scaled by how far it is trusted to."""
        columns = [5 * compared.cosine, *(0.25 * self.evidence(compared).T)]
        for own in compared.fields:
            parts = own.cosine, own.edit, own.level == MISSING, own.level == EQUAL
            columns += [1.5 * part for part in parts]
        return np.array(columns, np.float32).T
