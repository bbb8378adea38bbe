"""Holding pairs out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._base.types import Ints

_HELD = 0.25  # The share of the pairs kept that is held out.
_LEAST_OF_A_LABEL = 20


class Split(NamedTuple):
    """The indices of training and held-out pairs, in random order. Any others were dropped."""

    train: Ints
    held: Ints


def _components(edges: Ints, n: int) -> Ints:
    graph = sparse.coo_array((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), shape=(n, n))
    component: Ints = connected_components(graph, directed=False)[1]
    return component


def split_pairs(pairs: Ints, random: np.random.Generator) -> Split:
    """Split rows of (left, right, label) so that the parts share no item, if that leaves enough.

    Items are dealt out in groups, and a pair with an item on each side is dropped. The groups are
    the components of all pairs or, if one of those is too large, of the matches, or else items.
    """
    order, n = random.permutation(len(pairs)), int(pairs[:, :2].max()) + 1
    for edges in pairs, pairs[pairs[:, 2] == 1], pairs[:0]:
        group = _components(edges, n)
        if np.bincount(group).max() <= max(2, n // 20):
            break
    ends = random.random(group.max() + 1)[group][pairs[order, :2]]
    low, high = ends.min(axis=1), ends.max(axis=1)
    cut = next(
        (
            c
            for c in np.arange(0.25, 0.5, 0.01)
            if (high < c).sum() >= _HELD * ((high < c) | (low >= c)).sum()
        ),
        0.5,
    )
    split = Split(order[low >= cut], order[high < cut])
    if all(np.bincount(pairs[part, 2], minlength=2).min() >= _LEAST_OF_A_LABEL for part in split):
        return split
    rank = np.empty(len(pairs))  # Within its label, so that both parts get some of each.
    for label in 0, 1:
        own = pairs[order, 2] == label
        rank[own] = np.arange(own.sum()) / max(1, own.sum())
    return Split(order[rank >= _HELD], order[rank < _HELD])


def sample_pairs(members: Ints, classes: Ints, count: int, random: np.random.Generator) -> Ints:
    """Rows of (left, right, same class) among some items, about half of them of one class."""
    members = members[np.argsort(classes[members], kind="stable")]
    left = random.integers(len(members), size=count)
    own = classes[members[left]]
    first, last = (np.searchsorted(classes[members], own, side) for side in ("left", "right"))
    outside = random.integers(np.maximum(1, len(members) - (last - first)))
    outside = np.minimum(
        np.where(outside < first, outside, outside + last - first), len(members) - 1
    )
    right = np.where(random.random(count) < 0.5, random.integers(first, last), outside)
    left, right = members[left[left != right]], members[right[left != right]]
    return np.column_stack([left, right, classes[left] == classes[right]])
