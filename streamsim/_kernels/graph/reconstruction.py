"""Non-negative reconstruction weights, solved exactly."""

import math

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel, threaded_kernel
from ..linalg import combine, dot

_RIDGE = 0.1


@kernel
def _solve_free(G: Floats, free: Array, L: Floats, u: Floats) -> None:
    """Solve Gu = 1 on the free entries, by Cholesky. The others are 0."""
    k = len(G)
    for i in range(k):
        u[i] = 0.0
        L[:, i] = 0.0
    for i in range(k):
        if free[i]:
            remainder = 1.0
            for j in range(i + 1):
                if free[j]:
                    entry = G[i, j]
                    for m in range(j):
                        entry -= L[i, m] * L[j, m]
                    L[i, j] = math.sqrt(entry) if j == i else entry / L[j, j]
                    remainder -= L[i, j] * u[j]
            u[i] = remainder / L[i, i]
    for i in range(k - 1, -1, -1):
        if free[i]:
            for j in range(i + 1, k):
                u[i] -= L[j, i] * u[j]
            u[i] /= L[i, i]


@kernel
def _minimise(G: Floats, free: Array, L: Floats, w: Floats) -> None:
    """Minimise wᵀGw on the simplex: find u ≥ 0 that minimises uᵀGu/2 − Σu, and normalise it.

    Principal pivoting swaps every violated constraint at first, and then only the last one, which
    cannot cycle.
    """
    free[:] = True
    for attempt in range(100 * len(G)):
        _solve_free(G, free, L, w)
        swapped = False
        for i in range(len(G) - 1, -1, -1):
            if w[i] < 0 if free[i] else dot(G[i], w) < 1 - 1e-13:
                free[i], swapped = not free[i], True
                if attempt >= 10:
                    break
        if not swapped:
            break
    total = 0.0
    for weight in w:
        total += weight
    for i in range(len(w)):
        w[i] /= total


@threaded_kernel
def reconstruction_weights(points: Floats, neighbors: Ints) -> Floats:
    """For each point, the weights on the simplex with which its neighbours best rebuild it."""
    n, k = neighbors.shape
    weights, offsets = np.empty((n, k)), np.empty((k, points.shape[1]))
    G, L, free = np.empty((k, k)), np.empty((k, k)), np.empty(k, np.bool_)
    for i in range(n):
        trace = 0.0
        for j in range(k):
            combine(offsets[j], 1.0, points[neighbors[i, j]], -1.0, points[i])
            trace += dot(offsets[j], offsets[j])
        for j in range(k):
            for m in range(j + 1):
                G[j, m] = G[m, j] = dot(offsets[j], offsets[m]) / trace if trace > 0 else 0.0
            G[j, j] += _RIDGE
        _minimise(G, free, L, weights[i])
    return weights
