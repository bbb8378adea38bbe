"""Spectral clustering of an affinity that is known only by its products with vectors."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from .._base.types import Floats, Ints
from .._kernels.graph.k_means import lloyd

_DENSE_BELOW = 200


def leading_eigenvectors(
    multiply: Callable[[Floats], Floats], component: Ints, count: int, tolerance: float
) -> Floats:
    """The leading eigenvectors of D^-½·A·D^-½, at least one for each component.

    Lanczos misses repeated eigenvalues, and each component has one at 1. Those vectors are known,
    so they come first and are deflated.
    """
    n, known = len(component), int(component.max()) + 1
    degree = multiply(np.ones(n))
    known_vectors = np.zeros((n, known))
    known_vectors[np.arange(n), component] = np.sqrt(
        degree / np.bincount(component, degree)[component]
    )
    wanted, scale = count - known, degree**-0.5
    if wanted <= 0:
        return known_vectors

    def deflated(x: Floats) -> Floats:
        return scale * multiply(scale * x) - known_vectors @ (3 * (x @ known_vectors))

    if n < max(_DENSE_BELOW, 3 * wanted):
        vectors = linalg.eigh(np.array([deflated(x) for x in np.eye(n)]))[1][:, -wanted:]
    else:
        vectors = _lanczos(LinearOperator((n, n), deflated, dtype=float), wanted, tolerance)
    return np.hstack([known_vectors, vectors[:, ::-1]])


def _lanczos(operator: LinearOperator, count: int, finest: float) -> Floats:
    n = operator.shape[0]
    start = np.random.default_rng(0).normal(size=n)
    # Where eigenvalues crowd together, any vector among them cuts about as well as the best.
    for tolerance, restarts in (finest, 30), (max(finest, 1e-3), 60), (1e-2, None):
        try:
            basis = min(n, max(30, 2 * count + 10))
            vectors: Floats = eigsh(
                operator, count, which="LA", v0=start, ncv=basis, tol=tolerance, maxiter=restarts
            )[1]
            break
        except ArpackNoConvergence:
            if restarts is None:
                raise
    return vectors


def means(rows: Floats, groups: Ints) -> Floats:
    """The mean row of each group, where groups are numbered from 0 with no gaps."""
    members = sparse.csc_array((np.ones(len(rows)), groups, np.arange(len(rows) + 1)))
    result: Floats = (members @ rows) / np.bincount(groups)[:, None]
    return result


def nearest_centre(rows: Floats, centres: Floats) -> Ints:
    nearest: Ints = (rows @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2).argmax(axis=1)
    return nearest


def k_means(rows: Floats, groups: Ints, weights: Floats) -> Ints:
    """Improve a first grouping, and number the groups that remain from 0."""
    lloyd(np.ascontiguousarray(rows.T), weights, groups, int(groups.max()) + 1)
    renumbered: Ints = (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
    return renumbered


def assign(vectors: Floats) -> Ints:
    """Eigenvectors to clusters with no randomness: pivoted QR (Damle et al. 2019), and k-means."""
    pivots = linalg.qr(vectors.T, pivoting=True, mode="r", check_finite=False)[1]
    u, _, vt = np.linalg.svd(vectors[pivots[: vectors.shape[1]]].T)
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    return k_means(
        vectors / lengths, np.abs(vectors @ (u @ vt)).argmax(axis=1), np.ones(len(vectors))
    )
