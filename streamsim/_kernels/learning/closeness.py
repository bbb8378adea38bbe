"""How close two numbers are, on the scale on which their field varies."""

import math

from ..._base.types import Floats
from ..jit import threaded_kernel
from .scaling import VARIANCE, observe


@threaded_kernel
def closeness(scaler: Floats, pairs: Floats, learns: bool, found: Floats) -> None:
    """exp(−|Δ| / (σ/2)) in log(1 + |x|), which replaces x in `pairs`. NaN if a side is missing."""
    for i in range(len(pairs)):
        for side in range(2):
            row = pairs[i, side]
            for j in range(len(row)):
                row[j] = math.copysign(math.log1p(abs(row[j])), row[j])
            if learns:
                observe(scaler, row)
        for j in range(pairs.shape[2]):
            gap = abs(pairs[i, 0, j] - pairs[i, 1, j])
            found[i, j] = math.exp(-2 * gap / (math.sqrt(scaler[VARIANCE, j]) + 1e-300))
