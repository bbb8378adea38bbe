"""Exact nearest neighbours, at the speed of float32 matrix products."""

import numpy as np

from .._base.types import Floats, Ints
from .._kernels.top_k import scan_tile

_TILE = 512


def neighborhoods(points: Floats, k: int) -> tuple[Floats, Ints, Floats]:
    """The points, and up to k neighbours of each with their squared distances.

    The points are scaled by a power of two, so exactly, until squares can't overflow or vanish.
    """
    exponent = np.frexp(max(points.max(initial=0), -points.min(initial=0)))[1]
    points = np.ascontiguousarray(points if abs(exponent) < 8 else np.ldexp(points, -exponent))
    return points, *nearest_neighbors(points, max(0, min(k, len(points) - 1)))


def nearest_neighbors(points: Floats, k: int) -> tuple[Ints, Floats]:
    """Each point's k nearest others, nearest first, and their squared distances. k < n."""
    n, d = points.shape
    indices, distances = np.full((n, k), n), np.full((n, k), np.inf)
    if k == 0:
        return indices, distances
    # Centring keeps float32 useful when all the points are close together.
    centred = np.subtract(points, points.mean(axis=0), out=np.empty((n, d), np.float32))
    # Understating the norms by the worst rounding error turns each product into a lower bound.
    norms = np.einsum("ij,ij->i", centred, centred)[:, None] * (1 - (d + 8) * 2.0**-22) - 1e-30
    ones = np.ones_like(norms)
    others = np.hstack([-2 * centred, ones, norms])
    reach = np.full(n, np.inf, np.float32)
    for row in range(0, n, _TILE):
        rows = slice(row, row + _TILE)
        own = np.hstack([centred[rows], norms[rows], ones[rows]])
        for column in range(0, row + 1, _TILE):
            bounds = own @ others[column : column + _TILE].T
            scan_tile(points, bounds, row, column, reach, distances, indices)
    return indices, distances
