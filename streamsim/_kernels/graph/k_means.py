"""Lloyd's algorithm."""

import numpy as np

from ..._base.types import Floats, Ints
from ..jit import threaded_simd_kernel


@threaded_simd_kernel
def lloyd(columns: Floats, weights: Floats, groups: Ints, count: int) -> None:
    """Move each point to its nearest centre until none moves. A group that empties stays empty."""
    d, n = columns.shape
    sums, mass = np.empty((count, d)), np.empty(count)
    distances, least, nearest = np.empty(n), np.empty(n), np.empty(n, np.int64)
    for _ in range(300):
        sums[:], mass[:], least[:], nearest[:] = 0.0, 0.0, np.inf, 0
        for i in range(n):
            mass[groups[i]] += weights[i]
            for j in range(d):
                sums[groups[i], j] += weights[i] * columns[j, i]
        for group in range(count):
            distances[:] = 0.0 if mass[group] else np.inf
            for j in range(d):
                centre = sums[group, j] / max(mass[group], 1e-300)
                for i in range(n):
                    distances[i] += (columns[j, i] - centre) ** 2
            for i in range(n):
                nearest[i] = group if distances[i] < least[i] else nearest[i]
                least[i] = min(least[i], distances[i])
        moved = False
        for i in range(n):
            moved |= nearest[i] != groups[i]
            groups[i] = nearest[i]
        if not moved:
            return
