"""Merging learners that were trained apart."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, cast

from .._base.errors import SettingsError
from .._models.model import Model, PairModel
from .base import learner_of, model_of, new_model
from .pair_base import PairLearner


def merge(models: Iterable[Any]) -> Any:
    """One learner from several, each weighted by the pairs that it has seen.

    The learners may differ in their features, the order of those, and their scaling. The result has
    the first one's class and settings, and can go on learning. The inputs are left unchanged.

    Parameters
    ----------
    models
        Pair learners of one kind, or `RSWindow`s around them. `GCosLA` and `FactoredGCosLA` may be
        mixed, but may not have a rank.

    Examples
    --------
    >>> from streamsim import GCosLA, merge
    >>> north, south = GCosLA(), GCosLA()
    >>> north.learn_one(({"a": 1, "b": 0}, {"a": 1, "b": 2}), True)
    >>> south.learn_one(({"c": 1, "b": 0}, {"c": 1, "b": 2}), False)
    >>> merge([north, south]).features
    ('a', 'b', 'c')

    """
    learners = [getattr(model, "learner", model) for model in models]
    for learner in learners:
        if not issubclass(type(learner), PairLearner):
            raise SettingsError(f"cannot merge {learner}: only pair learners can be merged")
    model = merged(
        [model_of(copy.deepcopy(learner)) for learner in learners]
    )  # They may be learning.
    scale = {"scale": model.params["scale"]} if "scale" in model.params else {}
    return learner_of(model, learners[0].clone(scale))


def merged(models: Sequence[Model]) -> Model:
    if not models:
        raise SettingsError("there are no models to merge")
    if any(model.params.get("rank") for model in models):
        raise SettingsError(
            "cannot merge low-rank models: the mean of their matrices is not of low rank. "
            "Train the shards without a rank"
        )
    kinds = sorted({model.kind for model in models})
    if len(kinds) > 1 and kinds != ["factored", "gcosla"]:
        raise SettingsError(f"cannot merge models of different kinds: {', '.join(kinds)}")
    params, shards = dict(models[0].params), [model for model in models if model.seen]
    if shards and "scale" in params:
        scales = {shard.params["scale"] for shard in shards}
        params["scale"] = next(own for own in ("standard", "auto", "none") if own in scales)
    result = new_model(models[0].kind, params)
    if not isinstance(result, PairModel):
        raise SettingsError(f"cannot merge {result.kind} models: only pair learners can be merged")
    if shards:
        result.note_label(cast(PairModel, shards[0]).dissimilar)
        result.name_guard.is_reordered = any(own.name_guard.is_reordered for own in shards)
        result.absorb(cast(list[PairModel], shards))
    return result
