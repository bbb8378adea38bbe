"""Slow, dense reference for Relative Similarity (RS). numpy + scipy only, float64.

Every function is the definition written out; use it for n up to about 1,000.

    nbrs = neighbours(X, k)              k nearest other points
    W    = weights(X, nbrs)              rows on the probability simplex
    S    = symmetrise(W)                 (W + W') / 2
    P    = path_similarity(S)            best bottleneck over all paths
    y    = spectral_clusters(S or P, c)
    F    = propagate(S, labels)
"""

import numpy as np
from scipy.linalg import eigh, qr, solve, svd
from scipy.optimize import nnls
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

REG = 0.1  # ridge, as a fraction of the trace of the local Gram matrix


def neighbours(X, k):
    """(n, k) indices, nearest first; self excluded by index; ties to the lower index."""
    if not 1 <= k < len(X):
        raise ValueError("need 1 <= k < n")
    D = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(D, np.inf)
    return np.argsort(D, axis=1, kind="stable")[:, :k]


def local_gram(x, neighbour_rows, reg=REG):
    """G / trace(G) + reg I, with G_jl = (x_j - x).(x_l - x); G = 0 leaves reg I."""
    Z = np.asarray(neighbour_rows, float) - np.asarray(x, float)
    G = Z @ Z.T
    if np.trace(G) > 0:
        G = G / np.trace(G)
    return G + reg * np.eye(len(G))


def simplex_qp(A):
    """argmin w'Aw over w >= 0, sum(w) = 1, for positive definite A. Exact.

    With A = R'R minimise |Ru|^2 + (1 - sum u)^2 over u >= 0. Put u = t w with w on
    the simplex and q = w'Aw: the best t leaves q / (1 + q), increasing in q.
    So u / sum(u) is the minimiser; this is not a penalty approximation.
    """
    k = len(A)
    R = np.linalg.cholesky(A).T
    u, _ = nnls(np.vstack([R, np.ones(k)]), np.r_[np.zeros(k), 1.0], maxiter=100 * k)
    return u / u.sum()


def weights(X, nbrs, reg=REG):
    """Dense W: row i reconstructs X[i] from its neighbours."""
    if reg <= 0:
        raise ValueError("reg must be positive, or the weights need not be unique")
    W = np.zeros((len(X), len(X)))
    for i, js in enumerate(nbrs):
        W[i, js] = simplex_qp(local_gram(X[i], X[js], reg))
    return W


def symmetrise(W):
    return (W + W.T) / 2


def density_weighted(S, X, nbrs):
    """rho_i s_ij rho_j, rho_i = 1 / (1 + mean squared neighbour distance / sigma^2).

    Not in the paper. RS weights ignore scale, so a bridge of noise looks as strong
    as a cluster's core; this puts density back, after Chang & Yeung (2008).
    sigma^2 is the median of the positive squared distances to the k-th neighbour.
    """
    d2 = np.take_along_axis(cdist(X, X, "sqeuclidean"), nbrs, axis=1)
    reach = d2.max(axis=1)
    sigma2 = np.median(reach[reach > 0]) if reach.any() else 1.0
    rho = 1 / (1 + d2.mean(axis=1) / sigma2)
    return S * np.outer(rho, rho)


def with_pairs(S, must_link=(), cannot_link=()):
    """A copy of S with must-link edges set to 1 and cannot-link edges removed."""
    S = S.copy()
    for pairs, value in (must_link, 1.0), (cannot_link, 0.0):
        for i, j in pairs:
            S[i, j] = S[j, i] = value
    return S


def path_similarity(S):
    """P_ij = max over paths of the smallest edge (Floyd-Warshall; uses no tree).

    0 between components; the diagonal is 0, as for any affinity matrix here.
    """
    P = np.array(S, float)
    for m in range(len(P)):
        P = np.maximum(P, np.minimum(P[:, [m]], P[[m], :]))
    np.fill_diagonal(P, 0)
    return P


def maximum_spanning_forest(S):
    """Kruskal: [(i, j, s)] with i < j, strongest first, ties by (i, j)."""
    group = np.arange(len(S))
    edges = [(i, j, S[i, j]) for i, j in zip(*np.nonzero(np.triu(S, 1)), strict=True)]
    forest = []
    for i, j, s in sorted(edges, key=lambda e: (-e[2], e[0], e[1])):
        if group[i] != group[j]:
            group[group == group[j]] = group[i]
            forest.append((int(i), int(j), float(s)))
    return forest


def normalise(A):
    """D^-1/2 A D^-1/2. RS degrees are at least 1/2 unless with_pairs removed edges."""
    if not (A.sum(axis=1) > 0).all():
        raise ValueError("isolated point")
    r = A.sum(axis=1) ** -0.5
    return r[:, None] * A * r[None, :]


def spectral_embedding(A, c):
    """The c largest eigenvalues (descending) and eigenvectors of normalise(A)."""
    n = len(A)
    values, vectors = eigh(normalise(A), subset_by_index=[n - c, n - 1])
    return values[::-1], vectors[:, ::-1]


def assign(V):
    """Eigenvectors to labels without randomness.

    Start from the pivoted-QR assignment (Damle, Minden & Ying 2019), then run
    Lloyd's k-means on the unit-length rows until nothing moves.
    """
    c = V.shape[1]
    pivots = qr(V.T, pivoting=True, mode="economic")[2][:c]
    u, _, vt = svd(V[pivots].T)
    labels = np.abs(V @ (u @ vt)).argmax(axis=1)
    U = V / np.maximum(np.linalg.norm(V, axis=1, keepdims=True), 1e-300)
    for _ in range(300):
        centres = np.array([U[labels == g].mean(axis=0) for g in np.unique(labels)])
        labels, previous = cdist(U, centres).argmin(axis=1), labels
        if (labels == previous).all():
            break
    return labels


def spectral_clusters(A, c):
    """c clusters. With more than c components the answer is not defined: refused."""
    if connected_components(A > 0, directed=False)[0] > c:
        raise ValueError("more components than clusters")
    return assign(spectral_embedding(A, c)[1])


def propagate(S, labels, alpha=0.9):
    """Label spreading, F = (1 - alpha) (I - alpha normalise(S))^-1 Y.

    labels: 0..c-1, or -1 for unknown. Returns (predicted labels, F). Given labels
    are kept; a point whose component holds no label gets -1.
    """
    labels = np.asarray(labels)
    Y = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    F = (1 - alpha) * solve(np.eye(len(S)) - alpha * normalise(S), Y)
    component = connected_components(S > 0, directed=False)[1]
    reached = np.isin(component, component[labels >= 0])
    return np.where(labels >= 0, labels, np.where(reached, F.argmax(axis=1), -1)), F
