"""From similarity to probability: an online Newton fit of a logistic curve."""

import math

from ..jit import kernel
from .scalars import Scalars

_DECAY = 2 ** (-1 / 1000)
_RIDGE = 0.1
_LEAST_SLOPE = 1e-3  # Above 0, so that probabilities always rank pairs as similarities do.


@kernel
def probability(state: Scalars, s: float) -> float:
    return 1 / (1 + math.exp(min(700.0, -state.slope * s - state.intercept)))


@kernel
def calibrate(state: Scalars, s: float, q: float, similar: bool, weight: float) -> None:
    """Take one Newton step, given the probability q that was predicted from s."""
    curvature = weight * q * (1 - q)
    state.h_ss = _DECAY * state.h_ss + curvature * s * s
    state.h_s1 = _DECAY * state.h_s1 + curvature * s
    state.h_11 = _DECAY * state.h_11 + curvature
    h_ss, h_s1, h_11 = state.h_ss + _RIDGE, state.h_s1, state.h_11 + _RIDGE
    error = weight * (similar - q)
    change = error * (h_11 * s - h_s1) / (h_ss * h_11 - h_s1 * h_s1)
    change = max(change, _LEAST_SLOPE - state.slope)
    state.slope += change
    state.intercept += (error - h_s1 * change) / h_11
