"""What a model is: something that grows, learns from rows, scores them, and has a state."""

import math
import re
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from .._base.errors import SettingsError
from .._base.settings import MOST_LOW_RANK_FEATURES
from .._base.types import Array, Floats, Ints, State
from .._inputs.encoders import Encoded
from .._inputs.features import Features
from .._inputs.records import Rows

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


class Model(Protocol):
    """A learned similarity. It sees only valid rows, and no others' state is kept on it.

    Its state depends on the records alone, never on how they were batched.
    """

    params: dict[str, Any]  # Its learner's arguments.
    features: Features

    def __init__(self, params: dict[str, Any]) -> None:
        self.params, self.features = params, Features()

    @property
    def seen(self) -> int:
        """The records learned."""

    def check_width(self, width: int) -> None:
        if width > MOST_LOW_RANK_FEATURES:
            raise ValueError(f"{width:,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}")

    def grow(self, features: Features) -> None:
        """Make room for features that follow its own."""
        self.features = features

    def learn(self, rows: Rows, codes: Array) -> Array:
        """Learn from n × sides rows. Return the scores that each had before its label was seen."""

    def score(self, rows: Rows) -> Floats:
        """Each pair's similarity, probability and untrained similarity, or each class's share."""

    def embedding(self, features: Features | None = None) -> Embedding:
        """The map as it is now, for its own features or for more. Learning leaves it unchanged."""

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        return self.embedding(features).embed(items)

    def fingerprint(self) -> str:
        """A SHA-256 of what was learned."""

    def state(self) -> State:
        """What it has learned. The arrays are its own, and not copies."""

    def restore(self, state: State) -> None:
        """Take a copy of a state, as a new model with the same arguments."""

    # The rest describes it, to searches and reports. The defaults suit a model of numbers.

    @property
    def counts_unknown(self) -> bool:
        """Whether features that it never learned count in a score, as they do in plain cosine."""
        return False

    def has_vectors(self) -> bool:
        """Whether the similarities are exactly dot products of dense `points`."""
        return True

    def favours_text(self) -> bool:
        """Whether items that have text are best searched by it."""
        return True

    def field_names(self) -> set[str]:
        """The columns of a table that it has learned from."""
        names = [name for name in self.features.names if isinstance(name, str)]
        return {*names, *(re.split("[.=]", name)[0] for name in names)}

    def weights(self) -> dict[str, float]:
        """How much each numeric feature counts, if it can say."""
        return {}

    def shares(self) -> dict[str, float]:
        """How much each of its views counts, if it has several."""
        return {}

    def warnings(self) -> list[str]:
        """What is amiss with the values that it has learned from."""
        return []


class PairModel(Model):
    """A model of labelled pairs. Only these learn from rankings, give probabilities and merge."""

    spare: Encoded | None = None  # Room for one pair. It reads that with no copy.

    def learn_record(self, encoded: Encoded, is_similar: bool) -> Sequence[float]:
        """Learn one pair, for which it has made room. Return the scores that it had."""
        return list(self.learn(encoded.rows(2), ONE_LABEL[is_similar])[0].tolist())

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

    def survey(self, features: Features, items: Rows) -> None:
        """Before any label, fit itself to the items that it is to search, if it can."""

    def similarities_by_view(self, rows: Rows) -> Floats:
        """A column for each of its `shares`."""
        return np.empty((len(rows), 0))

    def calibration(self) -> dict[str, Any]:
        """The `slope` and `intercept` that turn a pair's similarity into log-odds."""
        return {}

    def absorb(self, shards: Sequence[Self]) -> None:
        """Become the merger of models that have each learned something."""
        raise SettingsError("these models cannot be merged")


def signed(codes: Array) -> Floats:
    """Pairs' labels as kernels take them: each one's weight, made negative for dissimilar."""
    return codes if codes.dtype == np.float64 else np.where(codes, 1.0, -1.0)
