"""From raw items to landmark coordinates. One item at a time, so that no bit depends on a batch."""

import math

import numpy as np

from ..._base.types import Array, Floats
from ..jit import threaded_simd_kernel

REACH = 10.0  # Spreads. A value further out counts as if it lay there.
LINEAR, CONSTANT = 0.5, 0.3  # The lengths of those parts, where the curved part's is about 1.


@threaded_simd_kernel
def coordinates(
    items: Floats, centre: Floats, gain: Floats, columns: Array, width: float, whitener: Array
) -> Floats:
    """Whitened kernel values, the scaled features, and a constant.

    `columns` are the landmarks, transposed. `whitener` is lower triangular, with a last column
    to add.
    """
    p, m = columns.shape
    mapped, values = np.empty((len(items), m + p + 1)), np.empty(m, np.float32)
    for i in range(len(items)):
        values[:] = 0.0
        for j in range(p):
            z = (items[i, j] - centre[j]) * gain[j]
            z = 0.0 if math.isnan(z) else min(REACH, max(-REACH, z))
            mapped[i, m + j] = LINEAR * z / math.sqrt(p)
            for k in range(m):
                values[k] += (np.float32(z) - columns[j, k]) ** 2
        for k in range(m):
            values[k] = math.exp(np.float32(max(-30.0, values[k] * (-1 / width))))
        for k in range(m):
            total = whitener[k, m]
            for j in range(min(m, (k | 31) + 1)):  # Whole vectors of zeros are quicker than a tail.
                total += whitener[k, j] * values[j]
            mapped[i, k] = total
        mapped[i, m + p] = CONSTANT
    return mapped
