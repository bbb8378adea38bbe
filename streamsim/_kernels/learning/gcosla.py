"""The gCosLA step of Qamar and Gaussier (2009), corrected and as published."""

import math

from ..._base.types import Array, Floats
from ..jit import kernel
from ..linalg import add_outers, combine, dot, trace
from .full_matrix import (
    AX,
    AZ,
    ITERATE,
    SHRINK,
    SHRINK_EVERY,
    X,
    Z,
    measure,
    settle_average,
    shrink,
)
from .pair_loop import Products, learn_pairs
from .psd_projection import move_and_project, project_densely, refresh_inverse
from .scalars import Scalars


@kernel
def _step_size(state: Scalars, work: Floats, y: float, xx: float, xz: float, zz: float) -> float:
    """The paper's a, where xx, xz and zz are inner products under A."""
    R = 1 / (max(xx, zz) if y > 0 else min(xx, zz))
    beta = state.margin - state.slack
    a: float = (beta - y * R * xz + y * state.b) / (
        R * dot(work[X], work[X]) * dot(work[Z], work[Z])
    )
    return a


@kernel
def _split(work: Floats, y: float, a: float) -> tuple[Floats, Floats]:
    """u and w such that uuᵀ − wwᵀ is the symmetric part of y·a·xzᵀ."""
    u, w, half = work[AX], work[AZ], math.sqrt(abs(a)) / 2
    sign = y if a > 0 else -y
    combine(u, half, work[X], sign * half, work[Z])
    combine(w, half, work[X], -sign * half, work[Z])
    return u, w


@kernel
def corrected_step(
    state: Scalars, matrices: Floats, work: Floats, y: float, inner: Products, cap: float
) -> float:
    xx, xz, zz = inner
    a = min(cap, max(0.0, _step_size(state, work, y, xx, xz, zz)))
    settle_average(state, matrices)
    if a > 0:
        u, w = _split(work, y, a)
        move_and_project(state, matrices, u, w)
    if state.updates % SHRINK_EVERY == 0:
        shrink(matrices[ITERATE], SHRINK)
        refresh_inverse(state, matrices)
    return float(-y * a * state.threshold_rate)


@kernel
def published_step(
    state: Scalars, matrices: Floats, work: Floats, y: float, inner: Products, cap: float
) -> float:
    xx, xz, zz = inner
    a = _step_size(state, work, y, xx, xz, zz)
    u, w = _split(work, y, a)
    if not trace(matrices[ITERATE]) + dot(u, u) + dot(w, w) < 1e150:
        return math.nan
    settle_average(state, matrices)
    add_outers(matrices[ITERATE], 1.0, u, -1.0, w, 1.0)
    project_densely(matrices[ITERATE])
    return y * a


@kernel
def learn_corrected(
    scalars: Array, scaler: Floats, matrices: Floats, pairs: Floats, labels: Array, scores: Floats
) -> int:
    return learn_pairs(measure, corrected_step, scalars, scaler, matrices, pairs, labels, scores)


@kernel
def learn_published(
    scalars: Array, scaler: Floats, matrices: Floats, pairs: Floats, labels: Array, scores: Floats
) -> int:
    return learn_pairs(measure, published_step, scalars, scaler, matrices, pairs, labels, scores)
