"""The factored step on L = I + UᵀV, for items too wide for a p × p matrix.

Each update appends two rows to U and V. When they are full, an SVD cuts them to half.
"""

import math

import numpy as np

from ..._base.types import Array, Floats
from ..jit import kernel, simd_kernel
from ..linalg import cosine, dot
from .factored import step_size, sum_and_difference
from .full_matrix import AX, AZ, SHRINK, SHRINK_EVERY, X, Z
from .pair_loop import Products, learn_pairs, score_pairs
from .scalars import Scalars


@simd_kernel
def _apply(U: Floats, V: Floats, rows: int, x: Floats, z: Floats, Lx: Floats, Lz: Floats) -> None:
    """Multiply two vectors by I + UᵀV."""
    for j in range(len(x)):
        Lx[j], Lz[j] = x[j], z[j]
    for i in range(rows):
        x_part = z_part = 0.0
        for j in range(V.shape[1]):
            x_part += V[i, j] * x[j]
            z_part += V[i, j] * z[j]
        for j in range(U.shape[1]):
            Lx[j] += x_part * U[i, j]
            Lz[j] += z_part * U[i, j]


@kernel
def _measure(state: Scalars, factors: Floats, work: Floats) -> tuple[float, float, float, float]:
    Lx, Lz = work[AX], work[AZ]
    _apply(factors[0], factors[1], state.rows, work[X], work[Z], Lx, Lz)
    xx, xz, zz = dot(Lx, Lx), dot(Lx, Lz), dot(Lz, Lz)
    return xx, xz, zz, cosine(xx, xz, zz)


@kernel
def _truncate(state: Scalars, factors: Floats) -> None:
    """Keep the leading half of UᵀV's singular triplets, working on small Gram matrices."""
    U, V = factors[0, : state.rows], factors[1, : state.rows]
    rank = factors.shape[1] // 2
    values, vectors = np.linalg.eigh(U @ U.T)
    to_basis, from_basis = np.zeros(vectors.shape), np.zeros(vectors.shape)
    for i in range(len(values)):  # to_basis·U has orthonormal rows, and from_basis undoes it.
        if values[i] > 1e-10 * values[-1]:
            root = math.sqrt(values[i])
            for j in range(len(values)):
                to_basis[i, j], from_basis[i, j] = vectors[j, i] / root, vectors[j, i] * root
    vectors = np.linalg.eigh(from_basis @ (V @ V.T) @ from_basis.T)[1]
    leading = np.ascontiguousarray(vectors.T[-rank:])
    new_U, new_V = (leading @ to_basis) @ U, (leading @ from_basis) @ V
    factors[:] = 0.0
    for i in range(rank):
        for j in range(factors.shape[2]):
            factors[0, i, j], factors[1, i, j] = new_U[i, j], new_V[i, j]
    state.rows = rank


@kernel
def _step(
    state: Scalars, factors: Floats, work: Floats, y: float, inner: Products, cap: float
) -> float:
    xx, xz, zz = inner
    s = cosine(xx, xz, zz)
    a = step_size(state, y, s, cap)
    if state.rows + 2 > factors.shape[1]:
        _truncate(state, factors)
    U, V, row = factors[0], factors[1], state.rows
    plus, minus = sum_and_difference(work, xx, zz)
    _apply(V, U, row, plus, minus, work[AX], work[AZ])
    for j in range(len(plus)):
        U[row, j], V[row, j] = plus[j], y * a * (1 - s) / 8 * work[AX, j]
        U[row + 1, j], V[row + 1, j] = minus[j], -y * a * (1 + s) / 8 * work[AZ, j]
    state.rows += 2
    if state.updates % SHRINK_EVERY == 0:
        V *= 1 - SHRINK
    return float(-y * a * state.threshold_rate)


@kernel
def learn(
    scalars: Array, scaler: Floats, factors: Floats, pairs: Floats, labels: Array, scores: Floats
) -> int:
    return learn_pairs(_measure, _step, scalars, scaler, factors, pairs, labels, scores)


@kernel
def score(scalars: Array, scaler: Floats, factors: Floats, pairs: Floats, scores: Floats) -> None:
    score_pairs(_measure, scalars, scaler, factors, pairs, scores)
