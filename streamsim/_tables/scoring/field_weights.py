"""How much each level of agreement in a field says for a match (Fellegi and Sunter, 1969)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from ..._base.types import Array, Floats
from ..columns.comparison import EQUAL, MISSING, Comparison

# Matches are held to agree no better than by chance at most this often. Otherwise "the same
# artist" would pass for "the same album".
_MOST_DISAGREEING = 0.25


def _counts(levels: Array, weights: Array | None = None) -> Floats:
    return np.bincount(levels, weights, MISSING + 1)[:MISSING].astype(float)


@dataclass
class FieldWeights:
    """log(m/u) for each level, where m is its share among matches and u among all other pairs."""

    by_level: Array
    surprise: float  # In nats, at two records being equal by chance.

    @classmethod
    def of(cls, levels: Array, matches: Floats, by_chance: Array, all_pairs: float) -> Self:
        """From the candidates' `levels` and chances of being `matches`, and random pairs'."""
        m, others = _counts(levels, matches), _counts(levels, 1 - matches)
        drawn = _counts(by_chance)
        scale = all_pairs / max(1, len(by_chance))
        # Of a level that random pairs seldom reach, most pairs are among the candidates.
        few, many = others + 0.3 * (drawn + 0.5) * scale, np.maximum(drawn * scale - m, others) + 1
        m, u = m + 0.5, np.where(drawn < 5, few, many)
        m, u = m / m.sum(), u / u.sum()
        is_usual = np.append((np.cumsum(u) - u)[:-1] < 0.9, False)
        if (share := m[is_usual].sum()) > (most := _MOST_DISAGREEING):
            m = m * np.where(is_usual, most / share, (1 - most) / (1 - share))
        rising = isotonic_regression(np.log(m / u), weights=np.minimum(m, u) + 1e-9).x
        return cls(np.append(rising, 0).astype(np.float32), float(-np.log(u[EQUAL])))

    def evidence(self, compared: Comparison) -> Array:
        """Agreement on a common value counts for less, and on a rare one for a little more."""
        rarity = np.minimum(np.maximum(compared.surprise - self.surprise, -10), 2)
        when_equal = np.maximum(0, self.by_level[EQUAL] + rarity)
        return np.where(compared.level == EQUAL, when_equal, self.by_level[compared.level])
