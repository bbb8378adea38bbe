"""The projection of A + uuᵀ − wwᵀ onto the PSD cone, exact in O(p²).

At most one eigenvalue, −μ, is negative, so projecting adds μvvᵀ. With B = A + uuᵀ, μ solves
wᵀ(B + μI)⁻¹w = 1, and v lies along (B + μI)⁻¹w. Lanczos on (B + σI)⁻¹ gives both in a few
iterations, from a cached M = (A + σI)⁻¹. The indefinite matrix is never inverted.
"""

import math

import numpy as np

from ..._base.types import Floats
from ..jit import kernel
from ..linalg import add_outers, add_scaled, dot, fold, normalise, product, products, unfold
from .full_matrix import INVERSE, ITERATE, move
from .scalars import LEARNED, Scalars

SIGMA = LEARNED["sigma"]
_TAU = 1e-10  # An eigenvalue above −τ counts as 0.
_MOST_ITERATIONS = 40
_UNDECIDED = -1.0


@kernel
def refresh_inverse(state: Scalars, matrices: Floats) -> None:
    shifted = unfold(matrices[ITERATE])
    for i in range(len(shifted)):
        shifted[i, i] += SIGMA
    fold(np.linalg.inv(shifted), matrices[INVERSE])
    state.sigma = SIGMA


@kernel
def _solve(alpha: Floats, beta: Floats, k: int, shift: float, t: Floats, scratch: Floats) -> bool:
    """t = T[k+1, k]·(I + shift·T[k, k])⁻¹e₁. False if that matrix is not positive definite."""
    pivot, y = scratch[0], scratch[1]
    pivot[0], y[0] = 1 + shift * alpha[0], 1.0
    for i in range(1, k):
        ratio = shift * beta[i - 1] / pivot[i - 1]
        pivot[i] = 1 + shift * alpha[i] - ratio * shift * beta[i - 1]
        y[i] = -ratio * y[i - 1]
    y[k] = 0.0
    for i in range(k - 1, -1, -1):
        if not pivot[i] > 0:
            return False
        y[i] = (y[i] - shift * beta[i] * y[i + 1]) / pivot[i]
    for i in range(k):
        t[i] = alpha[i] * y[i] + beta[i] * y[i + 1] + (beta[i - 1] * y[i - 1] if i else 0.0)
    t[k] = beta[k - 1] * y[k - 1]
    return True


@kernel
def _lanczos(
    M: Floats, sigma: float, Mu: Floats, u_weight: float, w: Floats, Kw: Floats, v: Floats
) -> float:
    """Return μ and write v, where K = M + u_weight·Mu·Muᵀ is (B + σI)⁻¹."""
    rho = dot(w, w)
    if rho <= _TAU:
        return 0.0
    most = min(len(w), _MOST_ITERATIONS)
    Q, small = np.empty((most + 1, len(w))), np.empty((5, most + 1))
    alpha, beta, t, scratch = small[0], small[1], small[2], small[3:]
    length = math.sqrt(rho)
    for j in range(len(w)):
        Q[0, j], Q[1, j] = w[j] / length, Kw[j] / length
    mu = _TAU
    for k in range(1, most + 1):
        q = Q[k]
        if k > 1:
            product(M, Q[k - 1], q)
            add_scaled(q, u_weight * dot(Mu, Q[k - 1]), Mu)
        alpha[k - 1] = dot(q, Q[k - 1])
        for i in range(k - 1, -1, -1):
            add_scaled(q, -dot(q, Q[i]), Q[i])
        beta[k - 1] = math.sqrt(dot(q, q))
        normalise(q)

        for _ in range(50):  # Newton's method, from the last iteration's μ.
            if not _solve(alpha, beta, k, mu - sigma, t, scratch):
                return _UNDECIDED
            previous, mu = mu, max(_TAU, mu + (rho * t[0] - 1) * t[0] / dot(t[:k], t[:k]))
            if abs(mu - previous) <= 1e-15 + 1e-13 * mu:
                break
        if mu == _TAU:
            if rho * (t[0] + (t[k] * sigma) ** 2 / _TAU) <= 1:  # A bound that holds for any k.
                return 0.0
        elif abs((mu - sigma) * t[k]) < 1e-10 * math.sqrt(dot(t[: k + 1], t[: k + 1])):
            v[:] = 0.0
            for i in range(k + 1):
                add_scaled(v, t[i], Q[i])
            normalise(v)
            return mu
    return _UNDECIDED


@kernel
def _residual(A: Floats, u: Floats, w: Floats, mu: float, v: Floats) -> float:
    r = np.empty(len(v))
    product(A, v, r)
    add_scaled(r, dot(u, v), u)
    add_scaled(r, -dot(w, v), w)
    add_scaled(r, mu, v)
    return math.sqrt(dot(r, r))


@kernel
def project_densely(A: Floats) -> None:
    """Project by a full eigendecomposition, in O(p³)."""
    values, vectors = np.linalg.eigh(unfold(A))
    v = np.empty(len(A))
    for i in range(len(A)):
        if values[i] < 0:
            for j in range(len(A)):
                v[j] = vectors[j, i]
            add_outers(A, -values[i], v, 0.0, v, 1.0)


@kernel
def move_and_project(state: Scalars, matrices: Floats, u: Floats, w: Floats) -> None:
    """A ← the projection of A + uuᵀ − wwᵀ, with its trace rescaled to p. M follows."""
    A, M = matrices[ITERATE], matrices[INVERSE]
    vectors = np.empty((4, len(u)))
    Mu, Kw, v, Kv = vectors[0], vectors[1], vectors[2], vectors[3]
    products(M, u, w, Mu, Kw)
    u_weight = -1 / (1 + dot(u, Mu))
    add_scaled(Kw, u_weight * dot(Mu, w), Mu)

    mu = _lanczos(M, state.sigma, Mu, u_weight, w, Kw, v)
    if mu == _UNDECIDED or (mu > 0 and not _residual(A, u, w, mu, v) <= 1e-9):
        add_outers(A, 1.0, u, -1.0, w, 1.0)
        project_densely(A)
        move(A, 0.0, u, 0.0, w)
        refresh_inverse(state, matrices)
        return

    # Sherman–Morrison in the order +uuᵀ, +μvvᵀ, −wwᵀ keeps each intermediate positive definite.
    if mu > 0:
        product(M, v, Kv)
        add_scaled(Kv, u_weight * dot(Mu, v), Mu)
        v_weight = -mu / (1 + mu * dot(v, Kv))
        add_scaled(Kw, v_weight * dot(Kv, w), Kv)
        add_outers(M, v_weight, Kv, 0.0, Kv, 1.0)
        add_outers(A, mu, v, 0.0, v, 1.0)
    c = move(A, 1.0, u, -1.0, w)
    add_outers(M, u_weight, Mu, 1 / (1 - dot(w, Kw)), Kw, 1 / c)
    state.sigma *= c
    if not SIGMA / 2 < state.sigma < 2 * SIGMA:
        refresh_inverse(state, matrices)
