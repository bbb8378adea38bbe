"""Clusters of a graph that may be tiny, or in many pieces, with or without a given number."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._base.types import Floats, Ints
from . import spectral
from .paths import Paths
from .supervision import with_links

# The second, coarser round is tried only when the best of the first is among its largest.
_ROUNDS = range(2, 13), (14, 16, 18, 20, 23, 26, 30, 35, 40)
_LEAST_MEAN_SIZE = 5
_LEAST_LINKS = 20
_LOYALTY = 0.02
_EXACT, _ROUGH = 1e-7, 1e-2  # Tolerances of eigenvectors. Among many, the last converge last.


def partitions(
    S: Any, points: Floats, counts: Sequence[int], by_path: bool, tolerance: float
) -> Iterator[Ints]:
    """A partition for each count of clusters, all from one eigendecomposition."""
    linked = np.flatnonzero(np.diff(S.indptr))
    if len(linked) < 2:
        yield from (np.arange(len(points)) % count for count in counts)
        return
    core = S if len(linked) == len(points) else S[linked][:, linked]
    pieces, component = connected_components(core, directed=False)
    most = min(max(counts), len(linked))
    if pieces < most:
        multiply: Callable[[Floats], Floats] = Paths(core).multiply if by_path else core.dot
        vectors = spectral.leading_eigenvectors(multiply, component, most, tolerance)
    for count in counts:
        if pieces >= min(count, most):
            groups = _join_pieces(points[linked], component, count)
        else:
            groups = spectral.assign(vectors[:, :count])
        if len(linked) < len(points):  # A point whose edges were all deleted joins the nearest.
            everyone = spectral.nearest_centre(points, spectral.means(points[linked], groups))
            everyone[linked] = groups
            groups = everyone
        yield groups


def _join_pieces(points: Floats, component: Ints, count: int) -> Ints:
    """Group whole components by their centres, starting from the largest ones."""
    sizes = np.bincount(component)
    if len(sizes) <= count:
        return component.astype(np.int64)
    centres = spectral.means(points, component)
    seeds = np.argsort(-sizes, kind="stable")[:count]
    start = spectral.nearest_centre(centres, centres[seeds])
    return spectral.k_means(centres, start, sizes.astype(float))[component]


def silhouette(points: Floats, groups: Ints) -> float:
    """The mean silhouette on squared distances, which needs only centres and spreads."""
    if groups.max() == 0:
        return 0.0
    centres, norms = spectral.means(points, groups), np.einsum("ij,ij->i", points, points)
    sizes, rows = np.bincount(groups), np.arange(len(points))
    mean_squares = norms[:, None] - 2 * points @ centres.T + np.bincount(groups, norms) / sizes
    own = mean_squares[rows, groups] * (sizes / np.maximum(sizes - 1, 1))[groups]
    mean_squares[rows, groups] = np.inf
    other = mean_squares.min(axis=1)
    scores = (other - own) / np.maximum(np.maximum(own, other), 1e-300)
    return float(np.where(sizes[groups] > 1, scores, 0).mean())


def pair_agreement(must_link: Ints, cannot_link: Ints, groups: Ints) -> float:
    """1 less the shares of must-links cut and of cannot-links joined, which cost more per cluster.

    Must-links in the graph hold together however finely it is cut, so without that cost classes
    that overlap would be cut into as many clusters as were tried.
    """
    kept, joined = ((groups[a] == groups[b]).mean() for a, b in (must_link.T, cannot_link.T))
    return float(1 - (1 - kept + joined) * (1 + 0.05 * (groups.max() + 1)))


def affinity(S: Any, squared_distances: Floats, method: str) -> Any:
    """RS weights ignore scale; "density" puts it back, after Chang and Yeung (2008)."""
    if method != "density" or len(squared_distances) < 2:
        return S
    reach = squared_distances.max(axis=1)
    typical = np.median(reach[reach > 0]) if reach.any() else 1.0
    density = sparse.diags_array(1 / (1 + squared_distances.mean(axis=1) / typical))
    return (density @ S @ density).tocsr()


def cluster(
    S: Any,
    points: Floats,
    count: int | None,
    by_path: bool,
    must_link: Ints,
    cannot_link: Ints,
    usual: int = 0,
) -> Ints:
    """Without a count, take the one that best agrees with the links, or has the best silhouette.

    The `usual` count is kept unless another is clearly better.
    """
    if len(points) < 2:
        return np.zeros(len(points), np.int64)
    S = with_links(S, must_link, cannot_link)
    if count is not None:
        return _by_size(next(partitions(S, points, [count], by_path, _EXACT)))
    if min(len(must_link), len(cannot_link)) >= _LEAST_LINKS:
        quality = partial(pair_agreement, must_link, cannot_link)
    else:
        quality = partial(silhouette, points - points.mean(axis=0))
    best = np.zeros(len(points), np.int64)
    for round_ in _ROUNDS:
        if counts := [c for c in round_ if c * _LEAST_MEAN_SIZE <= len(points)]:
            tried = [
                *([best] if best.any() else []),
                *partitions(S, points, counts, by_path, _ROUGH),
            ]
            best = max(tried, key=lambda g: quality(g) + _LOYALTY * (g.max() + 1 == usual))
        if best.max() + 1 < round_[-2]:
            break
    return _by_size(best)


def _by_size(groups: Ints) -> Ints:
    """Renumber, so that cluster 0 is the largest."""
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
