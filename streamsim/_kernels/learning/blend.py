"""Weighing views: online Newton steps on the log-loss, with no view's weight below zero.

A fit is one array. Its first row is the weights, intercept first, and the rest is the Hessian.
"""

import math

import numpy as np

from ..._base.types import Array, Floats
from ..jit import kernel, threaded_kernel
from ..linalg import add_scaled, dot
from .pair_loop import COSINE, PROBABILITY, SIMILARITY

CLEAR_LEAD = 3.0  # Nats.
_DECAY = 2 ** (-1 / 5000)
_RIDGE = 0.2


@kernel
def _probability(fit: Floats, f: Floats) -> float:
    return 1 / (1 + math.exp(-min(30.0, max(-30.0, dot(fit[0], f)))))


@kernel
def _invert(M: Floats) -> None:
    """Gauss-Jordan, in place. M is positive definite, so it needs no pivoting."""
    for k in range(len(M)):
        pivot, M[k, k] = M[k, k], 1.0
        for j in range(len(M)):
            M[k, j] /= pivot
        for i in range(len(M)):
            if i != k:
                factor, M[i, k] = M[i, k], 0.0
                add_scaled(M[i], -factor, M[k])


@kernel
def _step(fit: Floats, f: Floats, label: float, inverse: Floats) -> float:
    """Return the loss that the fit had before the step."""
    similar, weight = label > 0, abs(label)
    w, H, q = fit[0], fit[1:], _probability(fit, f)
    for i in range(len(f)):
        for j in range(len(f)):
            H[i, j] = _DECAY * H[i, j] + weight * q * (1 - q) * f[i] * f[j]
            inverse[i, j] = H[i, j] + _RIDGE * (i == j)
    _invert(inverse)
    for i in range(len(f)):
        w[i] += weight * (similar - q) * dot(inverse[i], f)
    for _ in range(3 * len(f)):  # Project onto w ≥ 0 in the Hessian's metric.
        worst = 1
        for i in range(2, len(f)):
            worst = i if w[i] < w[worst] else worst
        if w[worst] >= 0:
            break
        add_scaled(w, -w[worst] / inverse[worst, worst], inverse[worst])
    for i in range(1, len(f)):
        w[i] = max(w[i], 0.0)
    return -weight * math.log(q if similar else 1 - q)


@threaded_kernel
def run(
    first: Floats, full: Floats, lead: float, views: Floats, labels: Array, scores: Floats
) -> float:
    """Score each row of `views`, and then learn its label if there are any. Return the new lead.

    The fit of the `first` view alone serves until the `full` one clearly leads it.
    """
    f = np.ones(views.shape[1] + 1)
    small, large = np.empty((2, 2)), np.empty((len(f), len(f)))
    for i in range(len(views)):
        total = weighted = 0.0
        for j in range(1, len(f)):
            f[j] = views[i, j - 1]
            total += full[0, j]
            weighted += full[0, j] * f[j]
        blends = lead > CLEAR_LEAD and total > 0
        scores[i, SIMILARITY], scores[i, COSINE] = weighted / total if blends else f[1], f[1]
        scores[i, PROBABILITY] = _probability(full, f) if blends else _probability(first, f[:2])
        if len(labels):
            gain = _step(first, f[:2], labels[i], small) - _step(full, f, labels[i], large)
            lead = max(-CLEAR_LEAD, _DECAY * lead + gain)
    return lead
