"""Competition between the pairs that share a record, if each record has at most one partner."""

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..pairs import keys_of

_ROUNDS = 10


class Rivals:
    """Candidates in order, whose claims on `count` records are settled by belief propagation."""

    def __init__(self, pairs: Ints, log_odds: Array, count: int) -> None:
        odds, free = np.exp(log_odds.clip(-60, 25), dtype=float), np.ones((2, len(pairs)))
        claimed = np.zeros((2, count))
        for _ in range(_ROUNDS):
            for side, rows in enumerate(pairs.T):
                claims = odds * free[1 - side]
                claimed[side] = np.bincount(rows, claims, count)
                free[side] = 1 / (1 + (claimed[side, rows] - claims).clip(0))
        self._keys = np.append(keys_of(pairs), 2**62)
        self._costs = np.append(-np.log(free).sum(0), 0)
        self._of_records = np.log1p(claimed.sum(axis=0))

    def cost(self, pairs: Ints) -> Floats:
        """What the rivals of any pairs take off their log-odds."""
        places = self._keys.searchsorted(keys := keys_of(pairs))
        of_others = self._of_records[pairs].sum(axis=1)
        return np.where(self._keys[places] == keys, self._costs[places], of_others)
