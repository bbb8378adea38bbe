"""The odds that two records match, from what a table showed with no labels."""

from dataclasses import dataclass, field

import numpy as np

from .._base.types import Array, Floats, Ints
from .comparer import Compared, Comparer
from .field_weights import FieldWeights
from .fields import EQUAL, MISSING

USUAL_LINE = -10, 20  # From a cosine to log-odds, in a table of which nothing is known.
COPIES = 4.0  # The least log-odds of a record with its copy.
CROWD = 5  # With so many rough copies, a record is taken to match them.
_SMALL = 200  # Records.


@dataclass
class Terms:
    """The figures that turn a comparison into log-odds."""

    records: int  # In the table that they came from.
    cosine_share: float
    intercept: float = -8.0  # From the cosine to log-odds,
    slope: float = 40.0  # as a line.
    base: float = 0.0  # The log-odds of a random pair, to which each field's evidence is added.
    weights: list[FieldWeights] = field(default_factory=list)
    shift: float = 0.0  # What is taken off it all.
    is_doubtful: bool = False  # Records were alike by degrees, so the shift may be far off.


class Odds:
    """Log-odds that mix each field's evidence with the whole record's cosine.

    Fields are seldom independent, so their evidence alone would be too sure.
    """

    def __init__(self, comparer: Comparer, terms: Terms) -> None:
        self.comparer, self.terms = comparer, terms

    def evidence(self, compared: Compared) -> Array:
        """Pairs × fields."""
        each = zip(self.terms.weights, compared.fields, strict=True)
        return np.column_stack([weights.evidence(own) for weights, own in each])

    def log_odds(self, compared: Compared) -> Floats:
        terms, cosine = self.terms, compared.cosine.astype(float)
        by_cosine = terms.intercept + terms.slope * cosine
        by_fields = terms.base + self.evidence(compared).sum(axis=1, dtype=float)
        share = terms.cosine_share
        found: Floats = share * by_cosine + (1 - share) * by_fields - terms.shift
        # A small table shows too little of itself, so a high cosine counts as it usually does.
        usual = USUAL_LINE[0] + USUAL_LINE[1] * cosine
        found += np.maximum(0, usual - found) / (1 + (terms.records / _SMALL) ** 2)
        # Many copies of one record make its values look common, and so hide that they are copies.
        are_copies = self.comparer.are_copies(compared, roughly=self._in_crowd(compared.pairs))
        return np.where(are_copies, np.maximum(found, COPIES), found)

    def _in_crowd(self, pairs: Ints) -> Array | bool:
        """Which pairs have a record that is known to have many rough copies."""
        return False

    def features(self, compared: Compared) -> Array:
        """What a fit may correct it by, each scaled by how far it is trusted to."""
        columns = [5 * compared.cosine, *(0.25 * self.evidence(compared).T)]
        for own in compared.fields:
            parts = own.cosine, own.edit, own.level == MISSING, own.level == EQUAL
            columns += [1.5 * part for part in parts]
        return np.array(columns, np.float32).T
