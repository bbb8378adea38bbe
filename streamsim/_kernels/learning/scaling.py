"""Online standardisation, with River's recurrence. In a raw row, NaN marks a missing feature.

Lifetime statistics never recover from one wild value or a change of units. So wild values are left
out, and a young scaler, which starts again and again, replaces the old where they keep differing.
"""

import math

import numpy as np

from ..._base.types import Floats
from ..jit import kernel
from .scalars import Scalars

COUNT, MEAN, VARIANCE = range(3)  # The rows of a scaler. The next nine are its guard's.
YOUNG = 3  # The young scaler's three rows start here.
LOWEST, HIGHEST, STRIKES, WILD, LAST_WILD, RENEWALS = range(6, 12)
ITEMS, NONZERO, LOG_SIZE, UNIT = range(12, 16)  # These find sparse features, with scale="auto".

_SETTLED, _WILD = 30, 100.0  # After so many values, one so many deviations out is wild.
_REVIEW, _VERY_WILD = 200, 1000.0  # Likewise for those first values, in hindsight.
_RANGES = 50.0  # A wild value is also so many ranges out, which spares rare and skewed features.
_PERIOD, _APART = 2000, 3.0


def new_scaler(width: int, finds_sparse: bool = False) -> Floats:
    return np.zeros((UNIT + 1 if finds_sparse else ITEMS, width))


def with_guard(statistics: Floats, finds_sparse: bool = False) -> Floats:
    scaler = new_scaler(statistics.shape[1], finds_sparse)
    scaler[:YOUNG], scaler[[LOWEST, HIGHEST]] = statistics, statistics[MEAN]
    return scaler


@kernel
def _count(scaler: Floats, first: int, j: int, value: float) -> None:
    count = scaler[first + COUNT, j] + 1
    delta = value - scaler[first + MEAN, j]
    mean = scaler[first + MEAN, j] + delta / count
    scaler[first + VARIANCE, j] += (delta * (value - mean) - scaler[first + VARIANCE, j]) / count
    scaler[first + COUNT, j], scaler[first + MEAN, j] = count, mean


@kernel
def _review(scaler: Floats, j: int) -> bool:
    """At the counts where the two scalers are compared. Return whether the young took over."""
    own = scaler[:, j]
    mean = own[YOUNG + MEAN]
    spread = math.sqrt(own[YOUNG + VARIANCE])
    old = math.sqrt(own[VARIANCE])
    over = own[YOUNG + COUNT] >= _PERIOD or own[COUNT] == _SETTLED
    if own[YOUNG + COUNT] >= _PERIOD:
        apart = (
            max(spread, old) > _APART * min(spread, old) or abs(mean - own[MEAN]) > _APART * spread
        )
        own[STRIKES] = own[STRIKES] + 1 if apart and spread > 0 else 0
        renews = own[STRIKES] >= 2
        own[RENEWALS] += renews
    else:
        farthest = own[LOWEST] if mean - own[LOWEST] > own[HIGHEST] - mean else own[HIGHEST]
        renews = not over and abs(farthest - mean) > _VERY_WILD * spread > 0
        if renews:
            own[WILD], own[LAST_WILD] = own[WILD] + 1, farthest
    for row in range(YOUNG):
        own[row] = own[YOUNG + row] if renews else own[row]
        own[YOUNG + row] *= not over
    if renews:
        own[LOWEST], own[HIGHEST], own[STRIKES] = mean, mean, 0
    return bool(renews)


@kernel
def observe(scaler: Floats, raw: Floats) -> bool:
    """Count an item. Return whether the guard acted."""
    is_usual = True
    for j in range(len(raw)):
        in_range = (scaler[LOWEST, j] <= raw[j]) & (raw[j] <= scaler[HIGHEST, j])
        is_usual &= in_range & (scaler[COUNT, j] > _REVIEW) & (scaler[YOUNG, j] < _PERIOD - 1)
    if not is_usual:
        return _observe_warily(scaler, raw)
    for j in range(len(raw)):  # Loops with no branch use vector instructions.
        _count(scaler, 0, j, raw[j])
    for j in range(len(raw)):
        _count(scaler, YOUNG, j, raw[j])
    return False


@kernel
def _observe_warily(scaler: Floats, raw: Floats) -> bool:
    acted = False
    for j in range(len(raw)):
        value = raw[j]
        if math.isnan(value):
            continue
        count, wild = scaler[COUNT, j], False
        if not (count and scaler[LOWEST, j] <= value <= scaler[HIGHEST, j]):
            spread, span = math.sqrt(scaler[VARIANCE, j]), scaler[HIGHEST, j] - scaler[LOWEST, j]
            far = abs(value - scaler[MEAN, j]) > max(_WILD * spread, _RANGES * span)
            if wild := count >= _SETTLED and spread > 0 and far:
                is_sentinel = scaler[WILD, j] > 0 and value == scaler[LAST_WILD, j]
                scaler[WILD, j], scaler[LAST_WILD, j], acted = scaler[WILD, j] + 1, value, True
                if is_sentinel:
                    continue
            else:
                scaler[LOWEST, j] = min(scaler[LOWEST, j], value) if count else value
                scaler[HIGHEST, j] = max(scaler[HIGHEST, j], value) if count else value
        _count(scaler, YOUNG, j, value)
        if not wild:
            _count(scaler, 0, j, value)
        due = not wild and (count + 1 == _SETTLED or count + 1 == _REVIEW)
        if due or scaler[YOUNG + COUNT, j] >= _PERIOD:
            acted |= _review(scaler, j)
    return acted


@kernel
def prepare(state: Scalars, scaler: Floats, raw: Floats, x: Floats) -> None:
    """Write the coordinates that the matrix acts on: the features, and then any constant.

    Features that were never learned follow those, as far as `x` has room for them.
    """
    p = dense = scaler.shape[1]
    if state.standardise:
        for j in range(p):
            value = (raw[j] - scaler[MEAN, j]) / math.sqrt(scaler[VARIANCE, j])
            x[j] = _bounded(value) if scaler[VARIANCE, j] > 0 else 0.0
        for j in range(p if state.finds_sparse else 0):
            if scaler[UNIT, j] > 0:
                x[j], dense = _bounded(raw[j] / scaler[UNIT, j]), dense - 1
        for j in range(p + 1, len(x)):
            x[j] = _bounded(raw[j - 1] / state.bag_unit)
    else:
        for j in range(len(raw)):
            x[j] = 0.0 if math.isnan(raw[j]) else raw[j]
    if state.constant > 0:
        x[p] = state.constant * math.sqrt(dense)


@kernel
def _bounded(value: float) -> float:
    return 0.0 if math.isnan(value) else min(1e300, max(-1e300, value))
