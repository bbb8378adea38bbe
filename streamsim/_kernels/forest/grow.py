"""Growing one cluster hierarchy.

A tree is three arrays with a row for each node: `links` (its first child or 0, and its range in
`order`), the `features` that it splits on, and their `planes`, which end in the offset.
"""

import math

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel, threaded_kernel
from .max_margin import evaluate, fit_split, kth_smallest

CHILD, START, STOP = range(3)
MOST_DEPTH = 60  # A point's path through a tree fits in one integer.
_MOST_IN_LEAF = 7
_LEAST_IN_LEAF = 2
_LEAST_SHARE = 0.1  # Of a node's points, on each side.


@kernel
def value_at(X: Floats, i: int, features: Array, planes: Floats, node: int) -> float:
    """A node's f at point i. It takes indices, as threads would contend over views of rows."""
    d = features.shape[1]
    total = planes[node, d]
    for j in range(d):
        total += planes[node, j] * X[i, features[node, j]]
    return float(total)


@kernel
def _local_points(X: Floats, members: Ints, features: Array) -> tuple[Floats, Floats, float]:
    """A node's points on its features, centred and at unit spread, and that centre and spread."""
    d = len(features)
    points, centre, square = np.ones((len(members), d + 1)), np.zeros(d), 0.0
    for i in range(len(members)):
        for j in range(d):
            points[i, j] = X[members[i], features[j]]
            centre[j] += points[i, j] / len(members)
    for i in range(len(members)):
        for j in range(d):
            points[i, j] -= centre[j]
            square += points[i, j] ** 2
    spread = max(1e-9, math.sqrt(square / (len(members) * d)))
    for i in range(len(members)):
        for j in range(d):
            points[i, j] /= spread
    return points, centre, spread


@kernel
def _pairs_within(pairs: Ints, place: Ints, start: int, stop: int) -> tuple[Ints, Ints]:
    """The pairs with both points in a range of `order`: as they are, and by place in that range."""
    kept, local, count = np.empty_like(pairs), np.empty_like(pairs), 0
    for i in range(len(pairs)):
        if start <= place[pairs[i, 0]] < stop and start <= place[pairs[i, 1]] < stop:
            for end in range(2):
                kept[count, end], local[count, end] = pairs[i, end], place[pairs[i, end]] - start
            count += 1
    return kept[:count], local[:count]


@kernel
def _fit_node(
    X: Floats, members: Ints, must: Ints, cannot: Ints, features: Array, plane: Floats
) -> None:
    points, centre, spread = _local_points(X, members, features)
    w, f, d = fit_split(points, must, cannot), np.empty(len(members)), len(features)
    evaluate(points, w, f)
    least = max(_LEAST_IN_LEAF, int(_LEAST_SHARE * len(f)))
    if kth_smallest(f, least - 1) > 0:
        w[d] -= (kth_smallest(f, least - 1) + kth_smallest(f, least)) / 2
    elif kth_smallest(f, len(f) - least) <= 0:
        w[d] -= (kth_smallest(f, len(f) - least - 1) + kth_smallest(f, len(f) - least)) / 2
    plane[d] = w[d]
    for j in range(d):
        plane[j] = w[j] / spread
        plane[d] -= plane[j] * centre[j]


@kernel
def _partition(X: Floats, members: Ints, features: Array, planes: Floats, node: int) -> int:
    """Put the points with f ≤ 0 first, and count them."""
    low = 0
    for i in range(len(members)):
        if value_at(X, members[i], features, planes, node) <= 0:
            members[low], members[i] = members[i], members[low]
            low += 1
    return low


@threaded_kernel
def grow(
    X: Floats, must: Ints, cannot: Ints, d: int, seed: int
) -> tuple[Ints, Array, Floats, Ints]:
    """A tree whose nodes each split on d random features, and the `order` of its points."""
    np.random.seed(seed)  # Numba keeps one generator for each thread.
    n, p = X.shape
    links = np.zeros((2 * n, 3), np.int64)
    features, planes = np.zeros((2 * n, d), np.int32), np.zeros((2 * n, d + 1))
    order, place, deck = np.arange(n), np.arange(n), np.arange(p)
    links[0, STOP], size = n, 1
    waiting = [(size - 1, size - 1, must, cannot)]
    while waiting:
        node, depth, must, cannot = waiting.pop()
        start, stop = links[node, START], links[node, STOP]
        if stop - start <= _MOST_IN_LEAF or depth == MOST_DEPTH:
            continue
        must, local_must = _pairs_within(must, place, start, stop)
        cannot, local_cannot = _pairs_within(cannot, place, start, stop)
        members = order[start:stop]
        for _ in range(5):  # The features drawn may all be constant here.
            for j in range(d):
                pick = j + int(np.random.random() * (p - j))
                deck[j], deck[pick] = deck[pick], deck[j]
                features[node, j] = deck[j]
            _fit_node(X, members, local_must, local_cannot, features[node], planes[node])
            low = _partition(X, members, features, planes, node)
            if 0 < low < len(members):
                for i in range(start, stop):
                    place[order[i]] = i
                links[node, CHILD] = size
                for first, last in (start, start + low), (start + low, stop):
                    links[size, START], links[size, STOP] = first, last
                    waiting.append((size, depth + 1, must, cannot))
                    size += 1
                break
    return links[:size].copy(), features[:size].copy(), planes[:size].copy(), order
