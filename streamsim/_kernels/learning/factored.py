"""The factored step: the exact gradient of the similarity, applied multiplicatively.

With A = LᵀL, let u and v be the unit vectors along Lx and Lz, and s = u·v. The step multiplies L
by a matrix that stretches the direction u + v by 1 + λ and the direction u − v by 1 − λ, where
λ = y·a·(1 − s²)/4. Since Lᵀu is Ax/√(xᵀAx), that is a rank-two change to A, and L is never formed.
"""

import math

from ..._base.types import Array, Floats
from ..jit import kernel
from ..linalg import combine, cosine
from .full_matrix import (
    AX,
    AZ,
    ITERATE,
    SHRINK,
    SHRINK_EVERY,
    X,
    Z,
    measure,
    move,
    settle_average,
    shrink,
)
from .pair_loop import Products, learn_pairs
from .scalars import Scalars


@kernel
def step_size(state: Scalars, y: float, s: float, cap: float) -> float:
    """The step that would just clear the loss, were s linear in it."""
    if state.ranks:
        return cap
    loss = y * (state.b - s) + state.margin - state.slack
    return float(min(cap, max(0.0, loss / ((1 - s * s) ** 2 / 2 + state.threshold_rate))))


@kernel
def sum_and_difference(work: Floats, xx: float, zz: float) -> tuple[Floats, Floats]:
    """Bring the images of x and z to unit length; their sum and difference replace x and z."""
    combine(work[X], 1 / math.sqrt(xx), work[AX], 1 / math.sqrt(zz), work[AZ])
    combine(work[Z], 1 / math.sqrt(xx), work[AX], -1 / math.sqrt(zz), work[AZ])
    return work[X], work[Z]


@kernel
def stretch(A: Floats, work: Floats, xx: float, zz: float, s: float, signed_step: float) -> None:
    """Pull a pair together (a positive step) or push it apart. `work` holds Ax and Az."""
    c = signed_step / 4
    lam = c * (1 - s * s)
    plus, minus = sum_and_difference(work, xx, zz)
    move(A, c * (1 - s) * (2 + lam) / 2, plus, -c * (1 + s) * (2 - lam) / 2, minus)


@kernel
def _step(
    state: Scalars, matrices: Floats, work: Floats, y: float, inner: Products, cap: float
) -> float:
    xx, xz, zz = inner
    s = cosine(xx, xz, zz)
    a = step_size(state, y, s, cap)
    settle_average(state, matrices)
    stretch(matrices[ITERATE], work, xx, zz, s, y * a)
    if state.updates % SHRINK_EVERY == 0:
        shrink(matrices[ITERATE], SHRINK)
    return float(-y * a * state.threshold_rate)


@kernel
def learn(
    scalars: Array, scaler: Floats, matrices: Floats, pairs: Floats, labels: Array, scores: Floats
) -> int:
    return learn_pairs(measure, _step, scalars, scaler, matrices, pairs, labels, scores)
