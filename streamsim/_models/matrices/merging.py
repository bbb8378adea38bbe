"""Merging matrices that were learned apart. A mean of PSD matrices is PSD."""

import math
from collections.abc import Sequence

import numpy as np

from ..._base.errors import SettingsError
from ..._base.types import Floats, Ints
from ..._inputs.features import Features
from ..._inputs.names import natural_key
from ..._kernels.learning.scaling import (
    COUNT,
    ITEMS,
    LOG_SIZE,
    MEAN,
    NONZERO,
    VARIANCE,
    YOUNG,
    with_guard,
)
from ..._kernels.learning.sparsity import choose_units
from ..model import Model
from .matrix import MatrixModel

_CALIBRATION = ("positive_rate", "slope", "intercept", "h_ss", "h_s1", "h_11")
_AVERAGED = ("b", *_CALIBRATION, "cosine_mean", "cosine_variance")
_SUMMED = ("seen", "updates", "averaged")


def merge_matrices(merged: MatrixModel, shards: Sequence[MatrixModel]) -> None:
    scaled = merged.standardises
    merged.grow(all_features([merged, *shards]))
    columns = [np.array([merged.features.column[n] for n in s.features.names], int) for s in shards]
    if scaled:
        pooled = pooled_scaler([s.scaler for s in shards], columns, merged.features.width)
        merged.scaler[:ITEMS] = pooled
    if merged.finds_sparse:
        _pool_sparsity(merged, shards, columns)

    weights = np.array([shard.seen for shard in shards], float)
    size = merged.features.width + scaled
    total, support = np.zeros((size, size)), np.zeros(size)
    for shard, own, weight in zip(shards, columns, weights, strict=True):
        T = _change_of_coordinates(shard, own, merged)
        A, known = T.T @ shard.average() @ T, T.any(axis=0)
        if known.any():  # A cosine ignores its matrix's scale, so each shard is given the same.
            total += weight * known.sum() / np.trace(A) * A
            support += weight * known
    # A shard has no say on a feature that it never saw vary.
    total[support == 0, support == 0] = 1
    root = np.sqrt(np.where(support > 0, support, 1))
    merged.set_matrix(total / np.outer(root, root))
    merge_scalars(merged, shards)


def merge_scalars(merged: MatrixModel, shards: Sequence[MatrixModel]) -> None:
    weights = np.array([shard.seen for shard in shards], float)
    merged.set(**{name: sum(shard.get(name) for shard in shards) for name in _SUMMED})
    for name in _AVERAGED:
        merged.set(**{name: np.average([shard.get(name) for shard in shards], weights=weights)})


def all_features(shards: Sequence[Model]) -> Features:
    names = [shard.features.names for shard in shards if shard.features.names]
    if len({len(own) for own in names if own == tuple(range(len(own)))}) > 1:
        raise SettingsError("cannot merge models that learned from vectors of different lengths")
    first = names[0] if names else ()
    others = {name for own in names for name in own} - set(first)
    return Features([*first, *sorted(others, key=natural_key)])


def pooled_scaler(scalers: Sequence[Floats], columns: Sequence[Ints], width: int) -> Floats:
    """The scaler of all the shards' items together, by the update of Chan et al."""
    pooled = np.zeros((YOUNG, width))
    for scaler, own in zip(scalers, columns, strict=True):
        before = pooled[:, own]
        count = before[COUNT] + scaler[COUNT]
        share, gap = scaler[COUNT] / np.maximum(count, 1), scaler[MEAN] - before[MEAN]
        within = (1 - share) * before[VARIANCE] + share * scaler[VARIANCE]
        pooled[:, own] = count, before[MEAN] + share * gap, within + share * gap * (1 - share) * gap
    pooled[:, pooled[COUNT] == 0] = [[1], [0], [1]]  # Known only to shards that don't scale.
    return with_guard(pooled)


def _pool_sparsity(
    merged: MatrixModel, shards: Sequence[MatrixModel], columns: Sequence[Ints]
) -> None:
    pooled = merged.scaler
    for shard, own in zip(shards, columns, strict=True):
        if shard.finds_sparse:
            counts = shard.scaler[NONZERO]
            pooled[ITEMS, own] += shard.scaler[ITEMS]
            pooled[NONZERO, own] += counts
            pooled[LOG_SIZE, own] += counts * shard.scaler[LOG_SIZE]
    pooled[LOG_SIZE] /= np.maximum(pooled[NONZERO], 1)
    merged.set(bag_unit=choose_units(pooled))


def _change_of_coordinates(shard: MatrixModel, own: Ints, merged: MatrixModel) -> Floats:
    """T, such that T times an item in the merged coordinates is that item in the shard's."""
    (centre, gain, constant), p = shard.scaling(), len(own)
    common_centre, common_gain, common_constant = merged.scaling()
    T = np.zeros((p + (constant is not None), len(common_gain) + (common_constant is not None)))
    T[range(p), own] = gain / np.where(common_gain[own] > 0, common_gain[own], math.inf)
    if common_constant:
        T[:p, -1] = (common_centre[own] - centre) * gain / common_constant
        T[p:, -1] = (constant or 0) / common_constant
    return T
