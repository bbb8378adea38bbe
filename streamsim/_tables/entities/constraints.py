"""What labels require of a result."""

from collections import defaultdict

import numpy as np

from ..._base.checks import brief, listed
from ..._base.errors import warn
from ..columns.table import Table
from ..scoring.labels import Labels


def consistent(labels: Labels, table: Table, one_to_one: bool) -> Labels:
    """Each pair once, and without any label that later ones contradict. Those are warned of."""
    latest: dict[tuple[int, int], bool] = {}
    groups: dict[int, set[int]] = {}  # The rows that later labels have joined to each,
    apart = defaultdict[int, set[int]](set)  # and have parted from it.
    kept, overruled = [], []
    for place in reversed(range(len(labels.pairs))):
        (a, b), is_match = labels.pairs[place].tolist(), bool(labels.are_matches[place])
        ours, theirs = groups.get(a, {a}), groups.get(b, {b})
        if (a, b) in latest or a == b:
            clashes = latest.get((a, b), is_match) != is_match
        elif table.is_linked:
            clashes = one_to_one and is_match and len(ours) + len(theirs) > 2
        elif is_match:
            small, large = sorted((ours, theirs), key=len)
            clashes = ours is not theirs and any(not apart[row].isdisjoint(large) for row in small)
        else:
            clashes = ours is theirs
        if clashes and b < table.size:
            overruled.append(f"{brief(table.ids[a])} with {brief(table.ids[b])}")
        if clashes or (a, b) in latest or a == b:
            continue
        kept.append(place)
        latest[a, b] = is_match
        if not is_match:
            apart[a].add(b)
            apart[b].add(a)
        elif ours is not theirs:
            small, large = sorted((ours, theirs), key=len)
            large |= small
            groups |= dict.fromkeys([a, b, *small], large)
    if overruled:
        warn(
            f"labels contradict each other, so later ones overrule those of {listed(overruled, 20)}"
        )
    return labels.only(np.array(kept[::-1], int))
