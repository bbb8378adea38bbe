"""Logistic regression with an offset and a prior."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._base.types import Array, Floats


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
