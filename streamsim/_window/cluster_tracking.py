"""Cluster ids that last from one snapshot to the next.

Two windows may share no item. So samples of both are embedded under the current map and pooled:
where an old cluster and a new one cover the same region, their points are each other's neighbours.
"""

from collections import Counter
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from .._base.types import Floats, Ints
from .._graph.neighbors import nearest_neighbors

Event: TypeAlias = dict[str, Any]

_SAMPLE = 40
_NEIGHBORS = 8


def sample(clusters: Ints) -> Ints:
    """Up to a fixed number of members of each cluster, evenly spaced."""
    members = (np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters))
    picks = [m[np.linspace(0, len(m) - 1, min(len(m), _SAMPLE), dtype=int)] for m in members]
    return np.concatenate([np.empty(0, np.int64), *picks])


def _overlaps(
    old: Floats, old_ids: Ints, new: Floats, new_ids: Ints, least: float
) -> dict[tuple[int, int], float]:
    """How strongly each old cluster is linked to each new one, if by the `least` share."""
    if not len(old) or not len(new):
        return {}
    ids = np.concatenate([old_ids, new_ids])
    is_new = np.arange(len(ids)) >= len(old)
    neighbors = nearest_neighbors(np.vstack([old, new]), min(_NEIGHBORS, len(ids) - 1))[0]
    across = is_new[neighbors] != is_new[:, None]
    partner = np.where(across.any(axis=1), ids[neighbors[range(len(ids)), across.argmax(1)]], -1)
    forward = Counter(zip(old_ids.tolist(), partner[~is_new].tolist(), strict=True))
    backward = Counter(zip(partner[is_new].tolist(), new_ids.tolist(), strict=True))
    old_sizes, new_sizes = Counter(old_ids.tolist()), Counter(new_ids.tolist())
    links = {}
    for a, b in forward.keys() & backward.keys():
        shares = forward[a, b] / old_sizes[a], backward[a, b] / new_sizes[b]
        if max(shares) >= least:
            links[a, b] = sum(shares)
    return links


def keep_ids(old: Floats, old_ids: Ints, new: Floats, groups: Ints, next_id: int) -> Ints:
    """The lasting id of each new group, when nothing has changed: all the old ids go on."""
    known, ids = np.unique(old_ids).tolist(), np.full(len(np.unique(groups)), -1)
    overlap = np.zeros((len(known), len(ids)))
    for (a, b), strength in _overlaps(old, old_ids, new, groups, 0).items():
        overlap[known.index(a), b] = strength
    rows, columns = min_weight_full_bipartite_matching(sparse.csr_array(3 - overlap))
    ids[columns] = np.array(known, np.int64)[rows]
    ids[ids < 0] = next_id + np.arange(np.count_nonzero(ids < 0))
    return ids


def follow(
    old: Floats, old_ids: Ints, new: Floats, groups: Ints, next_id: int
) -> tuple[Ints, list[Event]]:
    """The lasting id of each new group, and what happened. Ids from `next_id` on are unused."""
    links = _overlaps(old, old_ids, new, groups, 0.5)
    ids: dict[int, int] = {}
    for a, b in sorted(links, key=lambda link: (-links[link], link)):
        if b not in ids and a not in ids.values():
            ids[b] = a
    count = len(np.unique(groups))
    for group in range(count):
        if group not in ids:
            ids[group], next_id = next_id, next_id + 1

    events: list[Event] = []
    for a in np.unique(old_ids).tolist():
        children = sorted(ids[b] for source, b in links if source == a)
        if len(children) != 1:
            events.append({"kind": "split" if children else "death", "from": [a], "to": children})
    for b in range(count):
        parents = sorted(a for a, target in links if target == b)
        if len(parents) != 1:
            events.append(
                {"kind": "merge" if parents else "birth", "from": parents, "to": [ids[b]]}
            )
    return np.array([ids[group] for group in range(count)], np.int64), events
