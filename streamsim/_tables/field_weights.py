"""How much each level of agreement in a field says for a match (Fellegi and Sunter, 1969)."""

import numpy as np
from scipy.optimize import isotonic_regression

from .._base.types import Array, Floats, Ints
from .fields import EQUAL, MISSING, Field

# Matches are held to agree no better than by chance at most this often. Otherwise "the same
# artist" would pass for "the same album".
_MOST_DISAGREEING = 0.25


def _counts(levels: Array, weights: Array | None = None) -> Floats:
    return np.bincount(levels, weights, MISSING + 1)[:MISSING].astype(float)


class FieldWeights:
    """log(m/u) for each level, where m is its share among matches and u among all other pairs."""

    def __init__(
        self, field: Field, levels: Array, matches: Floats, by_chance: Array, all_pairs: float
    ) -> None:
        """From the candidates' `levels` and chances of being `matches`, and random pairs'."""
        m, others, drawn = (
            _counts(levels, matches),
            _counts(levels, 1 - matches),
            _counts(by_chance),
        )
        scale = all_pairs / max(1, len(by_chance))
        # Of a level that random pairs seldom reach, most pairs are among the candidates.
        few, many = others + 0.3 * (drawn + 0.5) * scale, np.maximum(drawn * scale - m, others) + 1
        m, u = m + 0.5, np.where(drawn < 5, few, many)
        m, u = m / m.sum(), u / u.sum()
        is_usual = np.append((np.cumsum(u) - u)[:-1] < 0.9, False)
        if (share := m[is_usual].sum()) > (most := _MOST_DISAGREEING):
            m = m * np.where(is_usual, most / share, (1 - most) / (1 - share))
        rising = isotonic_regression(np.log(m / u), weights=np.minimum(m, u) + 1e-9).x
        self._by_level = np.append(rising, 0).astype(np.float32)
        # Agreement on a common value counts for less, and on a rare one for a little more.
        rarity = np.log(u[EQUAL] / field.share).clip(-10, 2)
        self._when_equal = np.maximum(0, rising[EQUAL] + rarity).astype(np.float32)

    def evidence(self, levels: Array, pairs: Ints) -> Array:
        return np.where(levels == EQUAL, self._when_equal[pairs[:, 0]], self._by_level[levels])
