"""What the estimators, the window and the engine need from whatever learns."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Protocol, Self

import msgspec
import numpy as np

from .._base import checks
from .._base.errors import SettingsError
from .._base.types import Array, Floats, Ints, Item, State
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.records import Rows, Text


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
    """Its state depends on the records alone, never on how they were batched.

    The methods with a body suit a model of pairs of numbers.
    """

    kind: str  # The name that it is saved under.
    params: dict[str, Any]  # Its estimator's arguments.
    features: Features
    sides: int = 2  # Items in one record.
    classes: dict[Hashable, int]  # For single items, each class's code.
    restarts: int = 0
    choices: Any = None  # What it remembers of rankings, once it has had one.
    reads_text: bool = False
    unshared: bool = False  # No other thread uses it, so learning may release the GIL.

    @cached_property
    def name_guard(self) -> NewNameGuard:
        return NewNameGuard(records=self.seen)

    @property
    def seen(self) -> int:
        """The records learned."""

    def encode(self, items: Sequence[Item], features: Features | None = None) -> Encoded:
        """Validate a record's items, by default against its own features. Nothing changes."""
        offered, packed = (features or self.features).encode(items)
        return Encoded(offered, packed)

    def takes_columns(self, names: Sequence[Hashable]) -> bool:
        """Whether `encode` would leave numbers under these names as they are."""
        return self.features.categories.keys().isdisjoint(names)

    def check_label(self, label: Any) -> None:
        checks.pair_label(label)

    def check_width(self, width: int) -> None:
        """Raise ValueError if it could not have so many features."""
        return None

    def grow(self, features: Features) -> None:
        """Make room for features that follow its own."""
        self.features = features

    def codes(self, labels: Array) -> Array:
        """Valid labels, as `learn` takes them."""
        return labels > 0

    def learn(self, rows: Rows, codes: Array) -> Array:
        """Learn from n × sides rows. Return the scores that each had before its label was seen.

        Pairs that have weights have `signed` codes.
        """

    def learn_record(self, encoded: Encoded, label: Any) -> None:
        """Learn one record, for which it is ready and whose label is valid."""
        self.learn(encoded.rows(self.sides), self.codes(np.fromiter([label], object)))

    def learn_ranking(self, pairs: Rows) -> None:
        """Learn that the first pair is a match, and that the others, of the same query, are not."""
        self.learn(pairs, np.arange(len(pairs)) == 0)

    def fresh(self) -> Self:
        """One like it that has learned nothing."""
        return type(self)(self.params)  # type: ignore[call-arg]

    def restart(self) -> None:
        vars(self).update(vars(self.fresh()), restarts=self.restarts + 1, choices=None)

    def score(self, rows: Rows) -> Floats:
        """Each pair's similarity, probability and untrained similarity, or each class's share."""

    def embedding(self, features: Features | None = None) -> Embedding:
        """The map as it is now, for its own features or for more. Learning leaves it unchanged."""

    def has_vectors(self) -> bool:
        """Whether the similarities are exactly dot products of dense `points`."""
        return True

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        return self.embedding(features).embed(items)

    def calibration(self) -> dict[str, Any]:
        """The `slope` and `intercept` that turn a pair's similarity into log-odds."""
        return {}

    def weights(self) -> dict[str, float]:
        """How much each feature counts."""
        return {}

    def field_names(self) -> set[str]:
        """The columns of a table that it has learned from."""
        names = [name for name in self.features.names if isinstance(name, str)]
        return {*names, *(re.split("[.=]", name)[0] for name in names)}

    def views(self) -> dict[str, float]:
        """For a blend, each view's share of the similarity."""
        return {}

    def warnings(self) -> list[str]:
        """What is amiss with the items that it has learned from."""
        return []

    def absorb(self, shards: Sequence[Self]) -> None:
        """Become the merger of models that have each learned something."""
        raise SettingsError(f"cannot merge {self.kind} models: only pair learners can be merged")

    def fingerprint(self) -> str:
        """A SHA-256 of what was learned."""

    def state(self) -> State:
        """What it has learned. The arrays are its own, and not copies."""

    def restore(self, state: State) -> None:
        """Take a copy of a state, as a new model with the same arguments."""


def signed(codes: Array) -> Floats:
    """Pairs' labels as kernels take them: each one's weight, made negative for dissimilar."""
    return codes if codes.dtype == np.float64 else np.where(codes, 1.0, -1.0)


def model_state(model: Model) -> State:
    choices = {"choices": model.choices.state()} if model.choices else {}
    own = {"kind": model.kind, "params": model.params, "gate": model.name_guard.state()}
    return own | choices | model.state()
