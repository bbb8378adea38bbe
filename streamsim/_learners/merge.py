"""Merging learners that were trained apart."""

import copy
from collections.abc import Iterable
from typing import Any, cast

from .._base.errors import SettingsError
from .._feeding.trainer import PairTrainer
from .base import trainer_of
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
    if not learners:
        raise SettingsError("there are no models to merge")
    if any(getattr(learner, "rank", None) for learner in learners):
        raise SettingsError(
            "cannot merge low-rank models: the mean of their matrices is not of low rank. "
            "Train the shards without a rank"
        )
    trainers: list[Any] = [trainer_of(copy.deepcopy(own)) for own in learners]  # They may learn.
    kinds = sorted({str(trainer.kind) for trainer in trainers})
    if len(kinds) > 1 and kinds != ["factored", "gcosla"]:
        raise SettingsError(f"cannot merge models of different kinds: {', '.join(kinds)}")
    shards = [trainer for trainer in trainers if trainer.model.seen]
    scales = {shard.model.params.get("scale") for shard in shards}
    scale = next((own for own in ("standard", "auto", "none") if own in scales), None)
    result = learners[0].clone({"scale": scale} if scale else {})
    if shards:
        trainer = cast(PairTrainer, trainer_of(result))
        trainer.note_label(shards[0].dissimilar)
        trainer.guard.is_reordered = any(shard.guard.is_reordered for shard in shards)
        trainer.model.absorb([shard.model for shard in shards])
        trainer.guard.records = trainer.model.seen
    return result
