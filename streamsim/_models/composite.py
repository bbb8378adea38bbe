"""The base of the models that are more than one matrix."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base import archive
from .._base.types import Floats, Ints, State
from .._inputs.features import Features
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import SIMILARITY
from .model import Embedding, Model, PairModel

NO_VECTORS = (
    "a similarity learned on text has no dense vector; compare items with `similarities`, "
    "search them with `Index`, or use `streamsim score`, `link` and `dedupe`"
)
_AT_ONCE = 2000  # Pairs.


class Composite(PairModel):
    """A model with several parts. A frozen copy of it serves as its embedding."""

    def embedding(self, features: Features | None = None) -> Embedding:
        return _Frozen(copy.deepcopy(self))

    def fingerprint(self) -> str:
        """The names of numeric features are no part of it, nor the letter case of other names."""
        return archive.fingerprint(_caseless(self.state() | {"features": None}))


def _caseless(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: _caseless(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_caseless, part))
    return part.casefold() if isinstance(part, str) else part


@dataclass(frozen=True)
class _Frozen(Embedding):
    """The embedding of a model that no longer learns."""

    model: Model

    def embed(self, items: Rows) -> Floats:
        return self.model.points(items)

    def ranked(self, items: Rows, points: Floats, neighbors: Ints) -> tuple[Ints, Floats]:
        if self.model.has_vectors():
            return super().ranked(items, points, neighbors)
        pairs = np.stack(np.broadcast_arrays(np.arange(len(items))[:, None], neighbors), axis=-1)
        exact = pair_scores(self.model, items, pairs.reshape(-1, 2))[:, SIMILARITY]
        exact = exact.reshape(neighbors.shape)
        order = np.argsort(-exact, axis=1, kind="stable")
        return np.take_along_axis(neighbors, order, 1), np.take_along_axis(exact, order, 1)

    def state(self) -> State:
        return self.model.state()


def pair_scores(model: Model, items: Rows, pairs: Ints) -> Floats:
    """The scores of rows that start with two indices into `items`."""
    chunks = (pairs[start : start + _AT_ONCE, :2] for start in range(0, len(pairs), _AT_ONCE))
    return np.vstack([np.empty((0, 3)), *(model.score(items[chunk]) for chunk in chunks)])
