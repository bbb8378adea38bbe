"""Logistic regression with an offset and a prior."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._base.types import Array, Floats

_SLIPS, _AS_IF_SEEN_IN = 0.05, 30  # The share of labels taken to be wrong, and in how many.


class Fit(NamedTuple):
    weights: Floats
    curvature: Floats  # The inverse of the weights' covariance.


def logistic(x: Array, y: Array, offset: Array, counts: Array | float = 1.0) -> Fit:
    """Newton's method, under a standard normal prior on each weight. A label may be a share."""

    def loss(weights: Floats) -> float:
        z = offset + x @ weights
        return float(np.sum(counts * (np.logaddexp(0, z) - y * z)) + weights @ weights / 2)

    weights = np.zeros(x.shape[1])
    for _ in range(30):
        p = expit(offset + x @ weights)
        curvature = (x.T * (counts * p * (1 - p))) @ x + np.eye(len(weights))
        step = np.linalg.solve(curvature, x.T @ (counts * (y - p)) - weights)
        weights = min((weights + step / 2**halvings for halvings in range(8)), key=loss)
        if abs(step).max() < 1e-3:
            break
    return Fit(weights, curvature)


def forgiving_logistic(x: Array, y: Array, offset: Array, counts: Floats, count: int) -> Fit:
    """The same, where some of the first `count` labels may be slips.

    Each of those counts by the chance that it is no slip, as a fit to all the others would see it.
    """
    fit, trust, slips = logistic(x, y, offset, counts), counts.copy(), _SLIPS
    for _ in range(4):
        z = offset + x @ fit.weights
        p, leverage = expit(z), trust * (x * np.linalg.solve(fit.curvature, x.T).T).sum(axis=1)
        without_it = z - leverage * (y - p) / (1 - leverage * p * (1 - p))
        meant = (1 - 2 * slips) * expit(np.where(y, without_it, -without_it)[:count])
        trust[:count] = meant / (meant + slips)
        slips = ((1 - trust[:count]).sum() / 2 + _SLIPS * _AS_IF_SEEN_IN) / (count + _AS_IF_SEEN_IN)
        fit = logistic(x, y, offset, trust)
    return fit
