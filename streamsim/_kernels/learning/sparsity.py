"""Finding the sparse features, such as the words of a bag, for which absent means 0.

Standardising would read an absent one as its mean, and so lose all that it says. A sparse feature
is not centred, and is only divided by its unit. The features of a bag share one unit, so that their
values keep any weights that they came with.
"""

import math

from ..._base.types import Floats
from ..jit import kernel
from .scaling import ITEMS, LOG_SIZE, LOWEST, NONZERO, UNIT, VARIANCE, observe

_RARE, _SPARSE = 1 / 3, 2 / 3  # Shares of the items that have a feature.
_LEAST_WORDS, _LEAST_ALIKE = 8, 0.8  # The rare features of a bag, and the share that are alike.
_ALIKE = math.log(5)  # Their sizes lie within this factor of the common one.
_MEMORY = 100  # Values behind a feature's size.


@kernel
def count_nonzero(scaler: Floats, raw: Floats) -> None:
    for j in range(len(raw)):
        scaler[ITEMS, j] += 1
        if abs(raw[j]) > 0:
            count = scaler[NONZERO, j] = scaler[NONZERO, j] + 1
            if count <= _MEMORY or count < _SPARSE * scaler[ITEMS, j]:  # A logarithm is slow.
                gap = math.log(abs(raw[j])) - scaler[LOG_SIZE, j]
                scaler[LOG_SIZE, j] += gap / min(count, _MEMORY)


@kernel
def _bag_size(scaler: Floats) -> float:
    """The logarithm of the size that the rare features share, or NaN if they are no bag.

    In a bag most features are rare. So are measurements with many gaps, but each has its own unit.
    """
    rare, total = 0, 0.0
    for j in range(scaler.shape[1]):
        if 0 < scaler[NONZERO, j] < _RARE * scaler[ITEMS, j]:
            rare, total = rare + 1, total + scaler[LOG_SIZE, j]
    if rare < max(_LEAST_WORDS, scaler.shape[1] / 2):
        return math.nan
    alike = 0
    for j in range(scaler.shape[1]):
        if 0 < scaler[NONZERO, j] < _RARE * scaler[ITEMS, j]:
            alike += abs(scaler[LOG_SIZE, j] - total / rare) < _ALIKE
    return total / rare if alike >= _LEAST_ALIKE * rare else math.nan


@kernel
def choose_units(scaler: Floats) -> float:
    """Give each sparse feature its unit, and the others 0. Return the bag's, or 0 with no bag."""
    size = _bag_size(scaler)
    unit = 0.0 if math.isnan(size) else math.exp(size)
    for j in range(scaler.shape[1]):
        count, items, own_size = scaler[NONZERO, j], scaler[ITEMS, j], scaler[LOG_SIZE, j]
        is_word = unit > 0 and (count == 0 or abs(own_size - size) < _ALIKE)
        is_flag = scaler[VARIANCE, j] == 0 and 0 < count < items
        is_count = scaler[LOWEST, j] == 1 and count < _SPARSE * items
        if is_word and count < _SPARSE * (items + 2):  # A word that is new is in every item so far.
            scaler[UNIT, j] = unit
        elif is_flag or is_count:
            scaler[UNIT, j] = math.exp(own_size)
        else:
            scaler[UNIT, j] = 0.0
    return unit


@kernel
def survey(scaler: Floats, items: Floats) -> float:
    """Count many items. Return the bag's unit, or 0 with no bag."""
    for i in range(len(items)):
        observe(scaler, items[i])
        count_nonzero(scaler, items[i])
    return choose_units(scaler)
