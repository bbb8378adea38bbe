"""Slow, dense reference for the learners. NumPy only, float64.

A pair is (x, z, y) with y = +1 or -1.
"""

import numpy as np


def unit(x):
    """x at length 1, safe at any finite scale; a zero vector stays zero."""
    if not np.isfinite(x).all():
        raise ValueError("non-finite value")
    if not x.any():
        return x
    x = x / np.abs(x).max()
    return x / np.linalg.norm(x)


def similarity(A, x, z):
    """The generalized cosine; 0 where either side has no length under A."""
    x, z = unit(x), unit(z)
    scale = (x @ A @ x) * (z @ A @ z)
    return float(x @ A @ z / np.sqrt(scale)) if scale > 0 else 0.0


def project_psd(A):
    """The nearest positive semi-definite matrix in Frobenius norm."""
    values, vectors = np.linalg.eigh((A + A.T) / 2)
    return (vectors * np.maximum(values, 0)) @ vectors.T


def loss(A, b, x, z, y, margin):
    """The hinge loss; 0 for a pair with no direction to learn from."""
    has_length = x @ A @ x > 0 and z @ A @ z > 0
    return max(0.0, y * (b - similarity(A, x, z)) + margin) if has_length else 0.0


def step_size(A, b, x, z, y, beta):
    """The paper's a, with beta = margin - slack."""
    lengths = x @ A @ x, z @ A @ z
    R = 1 / (max(lengths) if y > 0 else min(lengths))
    return (beta - y * R * (x @ A @ z) + y * b) / (R * (x @ x) * (z @ z))


def published_step(A, b, x, z, y, margin, slack=0.0):
    """The pseudo-code of Qamar and Gaussier (2009), to the letter. Returns the next (A, b)."""
    if loss(A, b, x, z, y, margin) == 0:
        return A, b
    a = step_size(A, b, x, z, y, margin - slack)
    return project_psd(A + y * a * np.outer(x, z)), float(
        np.clip(b + y * a, margin - 1, 1 - margin)
    )


class Corrected:
    """gCosLA as we run it. `A` is the iterate and `mean` the running average."""

    def __init__(self, p, margin=0.3, slack=0.0, max_step=0.1, threshold_rate=0.1, half_life=2000):
        self.margin, self.slack, self.max_step = margin, slack, max_step
        self.threshold_rate, self.half_life = threshold_rate, half_life
        self.A, self.mean, self.b = np.eye(p), np.eye(p), 0.0
        self.pairs, self.updates, self.positive_rate = 0, 0, 0.5

    def learn(self, x, z, y):
        x, z = unit(x), unit(z)
        self.pairs += 1
        self.positive_rate += ((y > 0) - self.positive_rate) * max(1 / (self.pairs + 2), 0.001)
        parallel = abs(x @ z) > 1 - 1e-12  # no matrix changes their similarity
        if not parallel and loss(self.A, self.b, x, z, y, self.margin) > 0:
            own = self.positive_rate if y > 0 else 1 - self.positive_rate
            a = self.move(x, z, y, cap=self.max_step * min(1, 10 * (1 - own) / own))
            self.b = float(
                np.clip(self.b - y * a * self.threshold_rate, self.margin - 1, 1 - self.margin)
            )
            self.A *= len(x) / np.trace(self.A)
            self.updates += 1
            if self.updates % 100 == 0:
                self.A = 0.99 * self.A + 0.01 * np.eye(len(x))
        weight = max(3 / (self.pairs + 3), 1 - 2 ** (-1 / self.half_life))
        self.mean += weight * (self.A - self.mean)

    def move(self, x, z, y, cap):
        a = np.clip(step_size(self.A, self.b, x, z, y, self.margin - self.slack), 0, cap)
        self.A = project_psd(self.A + y * a * np.outer(x, z))
        return a


class Factored(Corrected):
    """The multiplicative rule, written on A = L'L. Any square root L gives the same A."""

    def __init__(self, p, max_step=0.3, **settings):
        super().__init__(p, max_step=max_step, **settings)

    def move(self, x, z, y, cap):
        L = np.linalg.cholesky(self.A).T
        u, v = unit(L @ x), unit(L @ z)
        s = u @ v
        a = min(
            cap, (y * (self.b - s) + self.margin) / ((1 - s * s) ** 2 / 2 + self.threshold_rate)
        )
        L = L + y * a / 4 * (np.outer(u, (v - s * u) @ L) + np.outer(v, (u - s * v) @ L))
        self.A = L.T @ L
        return a
