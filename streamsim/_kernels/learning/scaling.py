"""Online standardisation, with River's recurrence. In a raw row, NaN marks a missing feature."""

import math

from ..._base.types import Floats
from ..jit import kernel

COUNT, MEAN, VARIANCE = range(3)  # The rows of a scaler.


@kernel
def observe(scaler: Floats, raw: Floats) -> None:
    for j in range(len(raw)):
        if not math.isnan(raw[j]):
            count = scaler[COUNT, j] + 1
            delta = raw[j] - scaler[MEAN, j]
            mean = scaler[MEAN, j] + delta / count
            scaler[VARIANCE, j] += (delta * (raw[j] - mean) - scaler[VARIANCE, j]) / count
            scaler[COUNT, j], scaler[MEAN, j] = count, mean


@kernel
def prepare(scaler: Floats, standardise: bool, constant: float, raw: Floats, x: Floats) -> None:
    """Write the coordinates that the matrix acts on: the features, then any constant.

    `raw` may end in features that were never learned. Unscaled, they count as they are.
    """
    p = scaler.shape[1]
    if standardise:
        for j in range(p):
            value = (raw[j] - scaler[MEAN, j]) / math.sqrt(scaler[VARIANCE, j])
            known = scaler[VARIANCE, j] > 0 and not math.isnan(value)
            x[j] = min(1e300, max(-1e300, value)) if known else 0.0
    else:
        for j in range(len(raw)):
            x[j] = 0.0 if math.isnan(raw[j]) else raw[j]
    if constant > 0:
        x[len(x) - 1] = constant * math.sqrt(p)
