"""Competition between the pairs that share a record, where each record has at most one partner."""

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..columns.table import Table
from ..pairs import ranks

_ROUNDS = 10
_CLEAR_LEAD = 2.5  # Among equals, the first leads the second by twice what that leads the third.


def rivalled(pairs: Ints, log_odds: Floats) -> Floats:
    """Each pair's log-odds once its rivals have had their share, by belief propagation."""
    (left, right), odds = pairs.T, np.exp(log_odds.clip(-60, 30))

    def share(rows: Ints, claims: Floats) -> Floats:
        rivals = np.bincount(rows, claims)[rows] - claims
        left_over: Floats = 1 / (1 + rivals.clip(0))
        return left_over

    of_left = of_right = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        of_left = share(left, odds * of_right)
        of_right = share(right, odds * of_left)
    found: Floats = np.log(odds * of_left * of_right)
    return found


def has_clear_winners(table: Table, pairs: Ints, cosine: Array) -> bool:
    """Whether two tables look one to one: a record's best candidate is well ahead of its second."""
    if not table.is_linked:
        return False
    rows = pairs[:, table.smaller_side]
    order = np.argsort(rows, kind="stable")
    place = np.where(np.bincount(rows)[rows] >= 3, ranks(rows, cosine), -1)[order]
    first, second, third = (cosine[order][place == j] for j in range(3))
    likely = np.argsort(first)[len(first) // 2 :]
    return bool((first - second)[likely].sum() > _CLEAR_LEAD * (second - third)[likely].sum())
