"""The hierarchy forest's distance, and approximate neighbours under it.

In one tree, two points that part at a node are |σ(αf(a)) − σ(αf(b))|·|node|/N apart. The trees'
arrays are joined end to end, and `roots` says where each begins.
"""

import math

import numpy as np

from .._types import Array, Floats, Ints
from .hierarchy import CHILD, MOST_DEPTH, START, STOP, value_at
from .jit import kernel, threaded_kernel
from .nearest import offer

_ALPHA = 0.5
TOP = 4  # Most pairs part in the first levels of a tree, so heights there are stored.
_FIRST_BIT = np.array([TOP, 0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0])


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
def _gather(
    turns: Ints,
    roots: Ints,
    links: Ints,
    orders: Array,
    breadth: int,
    path: Ints,
    votes: Ints,
    found: Ints,
) -> int:
    """List the points around a query's leaves, and count the trees that offer each."""
    count = 0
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


@threaded_kernel
def search(
    queries: Floats,
    query_turns: Ints,
    query_tops: Array,
    own: Ints,
    X: Floats,
    turns: Ints,
    tops: Array,
    roots: Ints,
    links: Ints,
    features: Array,
    planes: Floats,
    orders: Array,
    breadth: int,
    distances: Floats,
    indices: Ints,
) -> None:
    """Rank the points around each query's leaves by the full distance, leaving out its `own`."""
    trees = len(roots)
    path, deep = np.empty((trees, MOST_DEPTH + 1), np.int64), np.empty(trees, np.int64)
    votes, found = np.zeros(len(X), np.int64), np.empty(len(X) + 1, np.int64)
    for q in range(len(queries)):
        count = _gather(query_turns[q], roots, links, orders, breadth, path, votes, found)
        # The likeliest go first, so that the first levels alone rule most of the others out.
        for least, most in (4, trees), (1, 3):
            for i in found[:count]:
                if i == own[q] or not least <= votes[i] <= most:
                    continue
                total, limit, pending = 0.0, distances[q, -1], 0
                for t in range(trees):
                    depth = _FIRST_BIT[(turns[i, t] ^ query_turns[q, t]) & 15]
                    level = min(depth, TOP - 1)
                    total += (depth < TOP) * abs(
                        np.float64(tops[i, t, level]) - query_tops[q, t, level]
                    )
                    deep[pending] = t
                    pending += depth == TOP
                    if total > limit:
                        break
                for t in deep[:pending]:
                    apart, depth = turns[i, t] ^ query_turns[q, t], TOP
                    if apart and total <= limit:
                        while not apart >> depth & 1:
                            depth += 1
                        node = path[t, depth]
                        theirs = _height(value_at(X, i, features, planes, node), links, node)
                        ours = _height(value_at(queries, q, features, planes, node), links, node)
                        total += abs(theirs - ours)
                if total <= limit:
                    offer(distances[q], indices[q], total, i)
        for i in found[:count]:
            votes[i] = 0
