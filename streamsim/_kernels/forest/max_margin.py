"""Semi-supervised max-margin clustering: one affine split f(x) = w·x + b of some points.

It minimises λ/2·|w|² plus the mean hinge losses of three margins: |f_a + f_b| − |f_a − f_b| for
must-links, its negative for cannot-links, and 2|f| for all points. The sides of the points are
fixed for a round of subgradient steps, and then chosen again.

A point is a row that ends in a 1, so that b is the last entry of w.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel
from ..linalg import add_outers, add_scaled, dot, normalise, product, trace

_LAMBDA = 0.01
_C = 1.0
_ROUNDS = 3
_STEPS = 8
_RATE = 0.3
_KEPT = 0.25  # One plane cannot part every cannot-link, so a round keeps those it parts best.
_RIDGE = 0.1

_TERM = np.dtype([("a", int), ("b", int), ("a_side", float), ("b_side", float), ("weight", float)])
Term: TypeAlias = Any  # One record of _TERM.


@kernel
def _scatter(points: Floats, pairs: Ints) -> Floats:
    """The mean outer product of the pairs' differences, or with no pairs of the centred points."""
    d = points.shape[1] - 1
    S, gap = np.zeros((d, d)), np.empty(d)
    count = len(pairs) if len(pairs) else len(points)
    for i in range(count):
        for j in range(d):
            gap[j] = points[pairs[i, 0], j] - points[pairs[i, 1], j] if len(pairs) else points[i, j]
        add_outers(S, 1 / count, gap, 0.0, gap, 1.0)
    return S


@kernel
def _first_direction(points: Floats, must: Ints, cannot: Ints, w: Floats) -> None:
    """The top generalized eigenvector of cannot-link against must-link scatter, by iteration."""
    apart, d = _scatter(points, cannot), points.shape[1] - 1
    L = _scatter(points, must) if len(must) else np.zeros((d, d))
    ridge = (_RIDGE + d / (len(must) + 1)) * trace(L) / d + 1e-6
    for i in range(d):  # Cholesky, in place.
        for j in range(i):
            L[i, j] = (L[i, j] - dot(L[i, :j], L[j, :j])) / L[j, j]
        L[i, i] = math.sqrt(L[i, i] + ridge - dot(L[i, :i], L[i, :i]))
    image = np.empty(d)
    for j in range(d):
        w[j] = np.random.random() - 0.5
    for _ in range(8):
        product(apart, w, image)
        for i in range(d):
            w[i] = (image[i] - dot(L[i, :i], w[:i])) / L[i, i]
        for i in range(d - 1, -1, -1):
            w[i] /= L[i, i]
            add_scaled(w[:i], -w[i], L[i, :i])
        normalise(w[:d])


@kernel
def evaluate(points: Floats, w: Floats, f: Floats) -> None:
    for i in range(len(points)):
        f[i] = dot(points[i], w)


@kernel
def kth_smallest(values: Floats, k: int) -> float:
    """Hoare's selection, on a copy."""
    v, low, high = values.copy(), 0, len(values) - 1
    while low < high:
        pivot, i, j = v[k], low, high
        while i <= j:
            while v[i] < pivot:
                i += 1
            while v[j] > pivot:
                j -= 1
            if i <= j:
                v[i], v[j] = v[j], v[i]
                i, j = i + 1, j - 1
        low, high = i if j < k else low, j if k < i else high
    return float(v[k])


@kernel
def _pair_margin(a: float, b: float) -> float:
    return abs(a + b) - abs(a - b)


@kernel
def _best_offset(f: Floats, must: Ints, cannot: Ints) -> float:
    """Among a few cuts across f, the one with the least loss."""
    best, least = 0.0, np.inf
    for tenth in range(2, 9):
        cut, loss = kth_smallest(f, tenth * len(f) // 10), 0.0
        for value in f:
            loss += _C * max(0.0, 1 - 2 * abs(value - cut)) / len(f)
        for sign, pairs in (1.0, must), (-1.0, cannot):
            for i in range(len(pairs)):
                margin = sign * _pair_margin(f[pairs[i, 0]] - cut, f[pairs[i, 1]] - cut)
                loss += min(2.0, max(0.0, 1 - margin)) / len(pairs)
        if loss < least:
            best, least = -cut, loss
    return best


@kernel
def _cannot_link_weights(f: Floats, cannot: Ints) -> Floats:
    """Those that are parted best share the weight, and the others have none."""
    margins, weights = np.empty(len(cannot)), np.empty(len(cannot))
    for i in range(len(cannot)):
        margins[i] = -_pair_margin(f[cannot[i, 0]], f[cannot[i, 1]])
    kept = math.ceil(_KEPT * len(cannot))
    bar = kth_smallest(margins, len(cannot) - kept) if kept else 0.0
    for i in range(len(cannot)):
        weights[i] = (margins[i] >= bar) / kept
    return weights


@kernel
def _fix(term: Term, f: Floats, a: int, b: int, relation: float, weight: float) -> None:
    """Points a and b belong on one side if `relation` is 1, and on opposite sides if it is -1."""
    term.a, term.b, term.weight = a, b, weight
    term.a_side = 1.0 if f[a] + relation * f[b] > 0 else -1.0
    term.b_side = relation * term.a_side


@kernel
def _fix_sides(f: Floats, must: Ints, cannot: Ints) -> Array:
    """A hinge term for each point, each must-link and each cannot-link."""
    terms = np.empty(len(f) + len(must) + len(cannot), _TERM)
    of_musts, of_cannots = terms[len(f) :], terms[len(f) + len(must) :]
    for i in range(len(f)):
        _fix(terms[i], f, i, i, 1.0, _C / len(f))
    for i in range(len(must)):
        _fix(of_musts[i], f, must[i, 0], must[i, 1], 1.0, 1 / len(must))
    for i, weight in enumerate(_cannot_link_weights(f, cannot)):
        _fix(of_cannots[i], f, cannot[i, 0], cannot[i, 1], -1.0, weight)
    return terms


@kernel
def _pulls(terms: Array, f: Floats, pull: Floats) -> None:
    """With sides fixed, a margin is twice the smaller side·f. Under 1, it pulls on that point."""
    pull[:] = 0.0
    for term in terms:
        point, side = term.a, term.a_side
        if term.b_side * f[term.b] < side * f[point]:
            point, side = term.b, term.b_side
        if 2 * side * f[point] < 1:
            pull[point] += 2 * side * term.weight


@kernel
def fit_split(points: Floats, must: Ints, cannot: Ints) -> Floats:
    """The split of centred points of about unit spread."""
    d = points.shape[1] - 1
    w, f, pull = np.zeros(d + 1), np.empty(len(points)), np.empty(len(points))
    _first_direction(points, must, cannot, w)
    evaluate(points, w, f)
    w /= max(1e-12, math.sqrt(dot(f, f) / len(f)))
    evaluate(points, w, f)
    w[d] = _best_offset(f, must, cannot)
    for round_ in range(_ROUNDS):
        evaluate(points, w, f)
        terms = _fix_sides(f, must, cannot)
        for step in range(_STEPS):
            _pulls(terms, f, pull)
            rate = _RATE / math.sqrt(1 + round_ * _STEPS + step)
            for j in range(d):
                w[j] *= 1 - rate * _LAMBDA
            for i in range(len(points)):
                if pull[i]:
                    add_scaled(w, rate * pull[i], points[i])
            evaluate(points, w, f)
    return w
