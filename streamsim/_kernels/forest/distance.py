"""The hierarchy forest's distance, and approximate neighbours under it.

In one tree, two points that part at a node are |σ(αf(a)) − σ(αf(b))|·|node|/N apart. The trees'
arrays are joined end to end, and `roots` says where each begins.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel, template, threaded_kernel
from ..top_k import offer
from .grow import CHILD, MOST_DEPTH, START, STOP, value_at

_ALPHA = 0.5
TOP = 4  # Most pairs part in the first levels of a tree, so heights there are stored.
# The lowest bit that is set in each number of TOP bits, and TOP for none.
_FIRST_BIT = np.array([TOP, 0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0])
_LIKELY = 4  # Trees that offer a point.


class Trees(NamedTuple):
    roots: Ints
    links: Ints
    features: Array
    planes: Floats
    orders: Array


class Points(NamedTuple):
    """Points, with what `descend` wrote for them."""

    X: Floats
    turns: Ints
    tops: Array


@kernel
def _height(f: float, links: Ints, node: int) -> float:
    """σ(αf) times the node's share of the points, in the precision that it is stored in."""
    share = (links[node, STOP] - links[node, START]) / links[0, STOP]
    return np.float64(np.float32(share / (1 + math.exp(-_ALPHA * f))))


@kernel
def _divide(
    X: Floats,
    members: Ints,
    heights: Floats,
    links: Ints,
    features: Array,
    planes: Floats,
    node: int,
) -> int:
    """Put the points that go to the first child first, each with its height, and count them."""
    low, high = 0, 0
    others, their_heights = np.empty(len(members), np.int64), np.empty(len(members))
    for member in members:  # Each side keeps its order, which keeps later writes in order too.
        f = value_at(X, member, features, planes, node)
        if f <= 0:
            members[low], heights[low] = member, _height(f, links, node)
            low += 1
        else:
            others[high], their_heights[high] = member, _height(f, links, node)
            high += 1
    for i in range(high):
        members[low + i], heights[low + i] = others[i], their_heights[i]
    return low


@threaded_kernel
def add_distances(
    A: Floats, B: Floats, roots: Ints, links: Ints, features: Array, planes: Floats, out: Floats
) -> None:
    """Add every tree's distances between the rows of A and of B."""
    a_heights, b_heights = np.empty(len(A)), np.empty(len(B))
    for root in roots:
        waiting = [(root, np.arange(len(A)), np.arange(len(B)))]
        while waiting:
            node, a, b = waiting.pop()
            if not (links[node, CHILD] and len(a) and len(b)):
                continue
            a_low = _divide(A, a, a_heights, links, features, planes, node)
            b_low = _divide(B, b, b_heights, links, features, planes, node)
            for i in range(len(a)):
                row, height = a[i], a_heights[i]
                for j in range(b_low if i < a_low else 0, len(b) if i < a_low else b_low):
                    out[row, b[j]] += abs(b_heights[j] - height)
            waiting.append((root + links[node, CHILD], a[:a_low], b[:b_low]))
            waiting.append((root + links[node, CHILD] + 1, a[a_low:], b[b_low:]))


@threaded_kernel
def descend(
    X: Floats, roots: Ints, links: Ints, features: Array, planes: Floats, turns: Ints, tops: Array
) -> None:
    """For each point and tree, write its turns (bit d is the one at depth d) and first heights."""
    for t in range(len(roots)):
        for i in range(len(X)):
            node, depth, turns[i, t] = roots[t], 0, 0
            while links[node, CHILD]:
                f = value_at(X, i, features, planes, node)
                if depth < TOP:
                    tops[i, t, depth] = _height(f, links, node)
                turns[i, t] |= int(f > 0) << depth
                node, depth = roots[t] + links[node, CHILD] + (f > 0), depth + 1


@kernel
def _gather(trees: Trees, turns: Ints, breadth: int, path: Ints, votes: Ints, found: Ints) -> int:
    """List the points around a query's leaves, and count the trees that offer each."""
    roots, links, orders, count = trees.roots, trees.links, trees.orders, 0
    for t in range(len(roots)):
        node = offering = roots[t]
        for depth in range(MOST_DEPTH + 1):
            path[t, depth] = node
            if links[node, STOP] - links[node, START] >= breadth:
                offering = node
            if not links[node, CHILD]:
                break
            node = roots[t] + links[node, CHILD] + (turns[t] >> depth & 1)
        for place in range(links[offering, START], links[offering, STOP]):
            found[count] = orders[t, place]
            count += votes[orders[t, place]] == 0
            votes[orders[t, place]] += 1
    return count


@template
def _shallow_part(
    query: Points, q: int, points: Points, i: int, limit: float, deep: Ints
) -> tuple[float, int]:
    """The distance in the trees that part two points early, and how many others went into `deep`.

    It gives up once past the limit. It is free of other branches, which could not be predicted.
    """
    total, pending = 0.0, 0
    for t in range(len(deep)):
        depth = _FIRST_BIT[(points.turns[i, t] ^ query.turns[q, t]) & (2**TOP - 1)]
        level = min(depth, TOP - 1)
        gap = abs(np.float64(points.tops[i, t, level]) - query.tops[q, t, level])
        total += (depth < TOP) * gap
        deep[pending] = t
        pending += depth == TOP
        if total > limit:
            break
    return total, pending


@template
def _deep_gap(
    trees: Trees, path: Ints, t: int, query: Points, q: int, points: Points, i: int
) -> float:
    """The distance in one tree, at the node of the query's `path` where the two points part."""
    apart, depth = points.turns[i, t] ^ query.turns[q, t], TOP
    if not apart:
        return 0.0
    while not apart >> depth & 1:
        depth += 1
    node = path[t, depth]
    theirs = value_at(points.X, i, trees.features, trees.planes, node)
    ours = value_at(query.X, q, trees.features, trees.planes, node)
    return abs(_height(theirs, trees.links, node) - _height(ours, trees.links, node))


@threaded_kernel
def search(
    trees: Trees,
    points: Points,
    queries: Points,
    own: Ints,
    breadth: int,
    nearest: tuple[Floats, Ints],
) -> None:
    """Rank the points around each query's leaves by the full distance, leaving out its `own`."""
    (distances, indices), count = nearest, len(trees.roots)
    path, deep = np.empty((count, MOST_DEPTH + 1), np.int64), np.empty(count, np.int64)
    votes, found = np.zeros(len(points.X), np.int64), np.empty(len(points.X) + 1, np.int64)
    for q in range(len(own)):
        candidates = found[: _gather(trees, queries.turns[q], breadth, path, votes, found)]
        # The likeliest go first, so that the first levels alone rule most of the others out.
        for likely in True, False:
            for i in candidates:
                if i == own[q] or (votes[i] >= _LIKELY) != likely:
                    continue
                limit = distances[q, -1]
                total, pending = _shallow_part(queries, q, points, i, limit, deep)
                for j in range(pending):
                    if total <= limit:
                        total += _deep_gap(trees, path, deep[j], queries, q, points, i)
                if total <= limit:
                    offer(distances[q], indices[q], total, i)
        for i in candidates:
            votes[i] = 0
