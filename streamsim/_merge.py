"""Merging learners that were trained apart. A mean of PSD matrices is PSD."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._errors import SettingsError
from ._features import Features
from ._kernels.scaling import COUNT, MEAN, VARIANCE
from ._names import natural_key
from ._pair_learner import PairLearner
from ._types import Floats, Ints

_AVERAGED = ("b", "positive_rate", "slope", "intercept", "h_ss", "h_s1", "h_11")
_SUMMED = ("seen", "updates", "averaged")


def merge(models: Iterable[Any]) -> Any:
    """One learner from several, each weighted by the pairs that it has seen.

    The learners may differ in their features, the order of those, and their scaling. The result has
    the first one's class and settings, and can go on learning. The inputs are left unchanged.

    Parameters
    ----------
    models
        `GCosLA` or `FactoredGCosLA` learners with full matrices, or `RSWindow`s around them.

    Examples
    --------
    >>> from streamsim import GCosLA, merge
    >>> north, south = GCosLA(), GCosLA()
    >>> north.learn_one(({"a": 1, "b": 0}, {"a": 1, "b": 2}), True)
    >>> south.learn_one(({"c": 1, "b": 0}, {"c": 1, "b": 2}), False)
    >>> merge([north, south]).features
    ('a', 'b', 'c')

    """
    given = [_mergeable(model) for model in models]
    if not given:
        raise SettingsError("there are no models to merge")
    shards = [shard for shard in given if shard._get("seen")]
    if not shards:
        return given[0].clone()
    scaled = any(shard.scale == "standard" for shard in shards)
    merged = given[0].clone({"scale": "standard" if scaled else "none"})
    merged._grow(_all_features(shards))
    columns = [np.array([merged._features.column[n] for n in s.features], int) for s in shards]
    if scaled:
        merged._scaler = _pooled_scaler(shards, columns, len(merged.features))

    weights = np.array([shard._get("seen") for shard in shards], float)
    size = len(merged.features) + scaled
    total, support = np.zeros((size, size)), np.zeros(size)
    for shard, own, weight in zip(shards, columns, weights, strict=True):
        T = _change_of_coordinates(shard, own, merged)
        A, known = T.T @ shard.matrix @ T, T.any(axis=0)
        if known.any():  # A cosine ignores its matrix's scale, so each shard is given the same.
            total += weight * known.sum() / np.trace(A) * A
            support += weight * known
    # A shard has no say on a feature that it never saw vary.
    total[support == 0, support == 0] = 1
    root = np.sqrt(np.where(support > 0, support, 1))
    merged._set_matrix(total / np.outer(root, root))
    merged._set(**{name: sum(shard._get(name) for shard in shards) for name in _SUMMED})
    for name in _AVERAGED:
        merged._set(**{name: np.average([shard._get(name) for shard in shards], weights=weights)})
    merged._cached_map = None
    return merged


def _mergeable(model: Any) -> PairLearner:
    learner = getattr(model, "learner", model)
    if not issubclass(type(learner), PairLearner):
        raise SettingsError(f"cannot merge {learner}: only GCosLA and FactoredGCosLA can be merged")
    if getattr(learner, "rank", None):
        raise SettingsError(
            "cannot merge low-rank models: the mean of their matrices is not of low rank. "
            "Train the shards without a rank"
        )
    mergeable: PairLearner = learner
    return mergeable


def _all_features(shards: Sequence[PairLearner]) -> Features:
    if len({len(s.features) for s in shards if s.features == tuple(range(len(s.features)))}) > 1:
        raise SettingsError("cannot merge models that learned from vectors of different lengths")
    first = shards[0].features
    others = {name for shard in shards for name in shard.features} - set(first)
    return Features([*first, *sorted(others, key=natural_key)])


def _pooled_scaler(shards: Sequence[PairLearner], columns: Sequence[Ints], width: int) -> Floats:
    """The scaler of all the shards' items together, by the update of Chan et al."""
    pooled = np.zeros((3, width))
    for shard, own in zip(shards, columns, strict=True):
        before, scaler = pooled[:, own], shard._scaler
        count = before[COUNT] + scaler[COUNT]
        share, gap = scaler[COUNT] / np.maximum(count, 1), scaler[MEAN] - before[MEAN]
        within = (1 - share) * before[VARIANCE] + share * scaler[VARIANCE]
        pooled[:, own] = count, before[MEAN] + share * gap, within + share * gap * (1 - share) * gap
    pooled[:, pooled[COUNT] == 0] = [[1], [0], [1]]  # Known only to shards that don't scale.
    return pooled


def _change_of_coordinates(shard: PairLearner, own: Ints, merged: PairLearner) -> Floats:
    """T, such that T times an item in the merged coordinates is that item in the shard's."""
    (centre, gain, constant), p = shard._scaling(), len(own)
    common_centre, common_gain, common_constant = merged._scaling()
    T = np.zeros((p + (constant is not None), len(common_gain) + (common_constant is not None)))
    T[range(p), own] = gain / np.where(common_gain[own] > 0, common_gain[own], math.inf)
    if common_constant:
        T[:p, -1] = (common_centre[own] - centre) * gain / common_constant
        T[p:, -1] = (constant or 0) / common_constant
    return T
