"""The contract between models and the estimators, the window and the engine that use them."""

import math
import re
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Protocol, Self, runtime_checkable

import msgspec
import numpy as np

from .._base import checks
from .._base.settings import MOST_LOW_RANK_FEATURES
from .._base.types import Array, Floats, Ints, Item, State
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.names import spelling_key
from .._inputs.records import Rows, Text

ONE_LABEL = np.array([-1.0]), np.array([1.0])  # The codes of one pair, dissimilar and similar.


class Embedding(Protocol):
    """A fixed map from items to points. It need not be affine."""

    def embed(self, items: Rows) -> Floats:
        """Unit rows whose dot products are the similarities. Later features are ignored."""

    def ranked(self, items: Rows, points: Floats, neighbors: Ints) -> tuple[Ints, Floats]:
        """The neighbours that the items' points have, best first, and the similarity to each."""
        similarities = np.empty(neighbors.shape)
        for rank, neighbor in enumerate(neighbors.T):
            similarities[:, rank] = np.einsum("ij,ij->i", points, points[neighbor])
        return neighbors, similarities

    def state(self) -> State: ...


class Encoded(msgspec.Struct):
    """One record's valid items. A Struct is several times as quick to make as a NamedTuple."""

    features: Features  # The model's own, or those followed by new ones.
    packed: bytes
    texts: Sequence[Text] = ()

    def rows(self, sides: int) -> Rows:
        shape = 1, sides, self.features.width
        rows = Rows.numeric(np.ndarray(shape, float, bytearray(self.packed)))
        if self.texts:
            rows.texts[0] = self.texts
        return rows


class Model(Protocol):
    """Something that learns from valid rows, scores them, and maps items to points.

    Its state depends on the records alone, never on how they were batched.
    """

    kind: str  # The name that it is saved under.
    params: dict[str, Any]  # Its estimator's arguments.
    features: Features
    sides: int  # Items in one record.
    restarts: int = 0
    reads_text: bool = False
    unshared: bool = False  # No other thread uses it, so learning may release the GIL.

    @cached_property
    def name_guard(self) -> NewNameGuard:
        return NewNameGuard(records=self.seen)

    @property
    def seen(self) -> int:
        """The records learned."""

    @property
    def counts_unknown(self) -> bool:
        """Whether features that it never learned count in a score, as they do in plain cosine."""
        return False

    def encode(self, items: Sequence[Item], features: Features | None = None) -> Encoded:
        """Validate a record's items, by default against its own features. Nothing changes."""
        if type(items[0]) is not dict or type(items[-1]) is not dict:
            self._check_order(items)
        offered, packed = (features or self.features).encode(items)
        return Encoded(offered, packed)

    def _takes_arrays(self) -> bool:
        """Not if it was given its features' names in one order, and keeps them in another."""
        features = self.features
        return not (features.are_named and self.name_guard.is_reordered) or features.are_numbered

    def _check_order(self, items: Sequence[Item]) -> None:
        has_array = any(isinstance(item, list | tuple | np.ndarray) for item in items)
        if has_array and not self._takes_arrays():
            raise ValueError(
                f"the model has named features ({checks.listed(map(str, self.features.names))}), "
                "and an array does not say which value is which; give a dict or a data frame"
            )

    def takes_columns(self, names: Sequence[Hashable]) -> bool:
        """Whether `encode` would leave numbers under these names as they are."""
        if isinstance(names, range):
            return self._takes_arrays()
        categories = self.features.categories
        return not categories or {*map(spelling_key, categories)}.isdisjoint(
            map(spelling_key, names)
        )

    def field_names(self) -> set[str]:
        """The columns of a table that it has learned from."""
        names = [name for name in self.features.names if isinstance(name, str)]
        return {*names, *(re.split("[.=]", name)[0] for name in names)}

    def check_label(self, label: Any) -> None: ...

    def check_width(self, width: int) -> None:
        if width > MOST_LOW_RANK_FEATURES:
            raise ValueError(f"{width:,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}")

    def grow(self, features: Features) -> None:
        """Make room for features that follow its own."""
        self.features = features

    def codes(self, labels: Array) -> Array:
        """Valid labels, as `learn` takes them."""

    def learn(self, rows: Rows, codes: Array) -> Array:
        """Learn from n × sides rows. Return the scores that each had before its label was seen."""

    def restart(self) -> None:
        """Forget all that it has learned."""

    def score(self, rows: Rows) -> Floats:
        """Each pair's similarity, probability and untrained similarity, or each class's share."""

    def embedding(self, features: Features | None = None) -> Embedding:
        """The map as it is now, for its own features or for more. Learning leaves it unchanged."""

    def has_vectors(self) -> bool:
        """Whether the similarities are exactly dot products of dense `points`."""
        return True

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        return self.embedding(features).embed(items)

    def fingerprint(self) -> str:
        """A SHA-256 of what was learned."""

    def state(self) -> State:
        """What it has learned. The arrays are its own, and not copies."""

    def restore(self, state: State) -> None:
        """Take a copy of a state, as a new model with the same arguments."""


class PairModel(Model):
    """A model of labelled pairs. Only these learn from rankings, give probabilities and merge."""

    sides = 2
    choices: Any = None  # What it remembers of rankings, once it has had one.
    dissimilar: int = False  # Or -1: the label that it was last taught, and so predicts.
    labelled: Any = None  # The pairs that its state folder kept, if it was loaded from one.

    def __init__(self, params: dict[str, Any]) -> None:
        self.params, self.features = params, Features()

    def check_label(self, label: Any) -> None:
        checks.pair_label(label)

    def note_label(self, label: Any) -> None:
        """Of a valid label that means dissimilar."""
        self.dissimilar = -1 if label else False

    def codes(self, labels: Array) -> Array:
        """True for similar. Pairs that have weights have `signed` codes instead."""
        return labels > 0

    def learn_record(self, encoded: Encoded, is_similar: bool) -> None:
        """Learn one pair, for which it has made room."""
        self.learn(encoded.rows(2), ONE_LABEL[is_similar])

    def score_record(self, encoded: Encoded) -> Sequence[float] | None:
        """The scores of one pair of known features, or None if an item of it may be blank."""
        rows = encoded.rows(2)
        if not encoded.packed or math.isnan(rows.values[0, :, 0].sum()):
            return None
        scores: list[float] = self.score(rows)[0].tolist()
        return scores

    def learn_ranking(self, pairs: Rows) -> None:
        """Learn that the first pair is a match, and that the others, of the same query, are not."""
        self.learn(pairs, np.arange(len(pairs)) == 0)

    def restart(self) -> None:
        vars(self).update(vars(type(self)(self.params)), restarts=self.restarts + 1, choices=None)

    @abstractmethod
    def calibration(self) -> dict[str, Any]:
        """The `slope` and `intercept` that turn a pair's similarity into log-odds."""

    @abstractmethod
    def absorb(self, shards: Sequence[Self]) -> None:
        """Become the merger of models that have each learned something."""


@runtime_checkable
class WeighsFeatures(Protocol):
    """A model that can say something of each numeric feature."""

    def weights(self) -> dict[str, float]:
        """How much each feature counts."""

    def warnings(self) -> list[str]:
        """What is amiss with the values that it has learned from."""


def warnings_of(model: Model) -> list[str]:
    return model.warnings() if isinstance(model, WeighsFeatures) else []


def signed(codes: Array) -> Floats:
    """Pairs' labels as kernels take them: each one's weight, made negative for dissimilar."""
    return codes if codes.dtype == np.float64 else np.where(codes, 1.0, -1.0)


def model_state(model: Model) -> State:
    ranked = isinstance(model, PairModel) and model.choices
    choices = {"choices": ranked.state()} if ranked else {}
    own = {"kind": model.kind, "params": model.params, "gate": model.name_guard.state()}
    label = {"dissimilar": -1} if isinstance(model, PairModel) and model.dissimilar else {}
    return own | choices | label | model.state()
