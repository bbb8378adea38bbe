"""The loop over pairs that every rule shares. A rule supplies `measure` and `step`."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..._base.types import Array, Floats
from ..jit import kernel, template
from ..linalg import cosine, dot, normalise
from . import full_matrix
from .calibration import calibrate, probability
from .full_matrix import X, Z
from .scalars import Scalars
from .scaling import observe, prepare
from .sparsity import choose_units, count_nonzero

SIMILARITY, PROBABILITY, COSINE = range(3)  # The columns of `scores`.
ORDINARY, GUARDED, OVERFLOWED = range(3)  # How learning went.
_MOST_WEIGHTED_STEP = 3.0  # At 4 the factored step can erase a direction.
_MARGIN_IN_DEVIATIONS, _LEAST_MARGIN, _MOST_MARGIN = 1.5, 0.02, 0.3
_MARGIN_MEMORY = 500  # Pairs.

Measure: TypeAlias = Callable[[Scalars, Floats, Floats], tuple[float, float, float, float]]
Products: TypeAlias = tuple[float, float, float]  # xᵀAx, xᵀAz and zᵀAz.
# (state, matrices, work, y, products, cap) to the change in b, or NaN on overflow.
Step: TypeAlias = Callable[[Scalars, Floats, Floats, float, Products, float], float]


@kernel
def _workspace(state: Scalars, scaler: Floats, matrices: Floats, pairs: Floats) -> Floats:
    features = pairs.shape[2] if state.bag_unit > 0 else scaler.shape[1]
    return np.empty((4, features + state.standardise), matrices.dtype)


@kernel
def _observe(state: Scalars, scaler: Floats, pair: Floats) -> bool:
    """Show the scaler both items. Return whether its guard acted."""
    guarded = observe(scaler, pair[X]) | observe(scaler, pair[Z])
    if state.finds_sparse:
        count_nonzero(scaler, pair[X])
        count_nonzero(scaler, pair[Z])
        state.bag_unit = choose_units(scaler)
    return guarded


@kernel
def _load(state: Scalars, scaler: Floats, pair: Floats, work: Floats, unit: bool) -> float:
    """Put x and z into `work`. Return their plain cosine, without the constant coordinate."""
    for side in range(2):
        prepare(state, scaler, pair[side], work[side])
        if unit:
            normalise(work[side])
    p = scaler.shape[1] if state.standardise else work.shape[1]
    x, z = work[X, :p], work[Z, :p]
    xx, xz, zz = dot(x, x), dot(x, z), dot(z, z)
    for j in range(p + 1, work.shape[1]):
        xx, xz, zz = xx + work[X, j] ** 2, xz + work[X, j] * work[Z, j], zz + work[Z, j] ** 2
    return cosine(xx, xz, zz)


@kernel
def _fit_margin(state: Scalars, plain: float) -> None:
    """Make the margin follow the spread of the recent pairs' plain cosines.

    A search's first results are all near-matches. To part them by a far wider margin, the matrix
    would flatten the very directions that found them.
    """
    weight = max(4 / (state.seen + 4), 1 / _MARGIN_MEMORY)  # The first, badly scaled, soon fade.
    gap = plain - state.cosine_mean
    state.cosine_mean += weight * gap
    state.cosine_variance = (1 - weight) * (state.cosine_variance + weight * gap * gap)
    margin = _MARGIN_IN_DEVIATIONS * math.sqrt(state.cosine_variance)
    state.margin = min(_MOST_MARGIN, max(_LEAST_MARGIN, margin))


@kernel
def _step_cap(state: Scalars, similar: bool) -> float:
    """The largest step, damped for a class over ten times as common as the other."""
    state.positive_rate += (similar - state.positive_rate) * max(1 / (state.seen + 2), 0.001)
    own: float = state.positive_rate if similar else 1 - state.positive_rate
    cap: float = state.max_step * min(1.0, 10 * (1 - own) / own)
    return cap


@template
def learn_pairs(
    measure: Measure,
    step: Step,
    scalars: Array,
    scaler: Floats,
    matrices: Floats,
    pairs: Floats,
    labels: Array,
    scores: Floats,
) -> int:
    """Score each pair, then learn from it. Labels are signed weights. It stops on an overflow."""
    state, outcome = scalars[0], ORDINARY
    work = _workspace(state, scaler, matrices, pairs)
    for i in range(len(pairs)):
        if state.standardise and _observe(state, scaler, pairs[i]):
            outcome = GUARDED
        scores[i, COSINE] = _load(state, scaler, pairs[i], work, not state.published)
        if state.fits_margin:
            _fit_margin(state, scores[i, COSINE])
        xx, xz, zz, s = measure(state, matrices, work)
        q = probability(state, s)
        scores[i, SIMILARITY], scores[i, PROBABILITY] = s, q
        similar, weight = labels[i] > 0, abs(labels[i])
        calibrate(state, s, q, similar, 1.0 if state.ranks else weight)

        state.seen += 1
        y = 1.0 if similar else -1.0
        cap = min(weight * _step_cap(state, similar), max(state.max_step, _MOST_WEIGHTED_STEP))
        # No matrix changes the similarity of parallel vectors, but the paper still tries.
        movable = state.published or abs(dot(work[X], work[Z])) <= 1 - 1e-12
        has_loss = state.ranks or y * (state.b - cosine(xx, xz, zz)) + state.margin > 0
        if movable and xx > 0 and zz > 0 and has_loss:
            state.updates += 1
            change = step(state, matrices, work, y, (xx, xz, zz), cap)
            if math.isnan(change):
                return OVERFLOWED
            state.b = min(1 - state.margin, max(state.margin - 1, state.b + change))
        full_matrix.advance_average(state)
    return outcome


@template
def score_pairs(
    measure: Measure,
    scalars: Array,
    scaler: Floats,
    matrices: Floats,
    pairs: Floats,
    scores: Floats,
) -> None:
    state = scalars[0]
    work = _workspace(state, scaler, matrices, pairs)
    for i in range(len(pairs)):
        scores[i, COSINE] = _load(state, scaler, pairs[i], work, True)
        s = measure(state, matrices, work)[3]
        scores[i, SIMILARITY], scores[i, PROBABILITY] = s, probability(state, s)


@kernel
def score_dense(
    scalars: Array, scaler: Floats, matrices: Floats, pairs: Floats, scores: Floats
) -> None:
    score_pairs(full_matrix.measure, scalars, scaler, matrices, pairs, scores)
