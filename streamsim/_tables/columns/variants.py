"""Copies of a pair that each differ from it in one field, and so show what that field is worth."""

import numpy as np

from ..._base.types import Ints
from .cells import columns_of
from .comparer import Comparer
from .comparison import EQUAL
from .table import Table

PEERS = 200  # Records, among which a stranger is looked for.


def variants(records: Comparer, table: Table, pair: Ints) -> tuple[Comparer, Ints]:
    """New records, and their pairs: the pair as it is, and then a variant of it for each field.

    If the field agrees, the second record has a stranger's value. If not, both have none.
    """
    a, b = pair[0]
    peers = np.flatnonzero(table.sources == table.sources[b])
    peers = np.append(b, peers[:: 1 + len(peers) // PEERS])
    levels = records.compare(np.column_stack([np.full(len(peers), a), peers])).levels
    lefts, rights = [table.record(a)], [table.record(b)]
    for columns, own in zip(records.stats.columns, levels, strict=True):
        left, right = ({n: c for n, c in r[0].items() if n not in columns} for r in (lefts, rights))
        if own.min() < EQUAL / 2 <= own[0] <= EQUAL:
            stranger = table.record(peers[own.argmin()])
            left, right = lefts[0], right | {n: stranger[n] for n in columns if n in stranger}
        lefts.append(left)
        rights.append(right)
    rows, found = np.arange(2 * len(lefts)), Comparer(records.stats)
    found.add(Table(rows, table.sources[pair[0]].repeat(len(lefts)), columns_of(lefts + rights)))
    return found, rows.reshape(2, -1).T.copy()
