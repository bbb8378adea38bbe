"""What every learner has: features, a scaler, a matrix with its running average, and a state."""

import abc
import copy
import hashlib
import itertools
import math
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from river import base

from . import _checks
from ._affine import AffineMap, square_root
from ._features import Features, widen
from ._format import restored
from ._kernels.dense import AVERAGE, ITERATE
from ._kernels.linalg import unfold
from ._kernels.scaling import MEAN, VARIANCE
from ._kernels.state import AVERAGES, DTYPE, LEARNED
from ._names import from_saved, to_saved
from ._types import Floats, Item, State

MOST_FEATURES = 4096


class Learner(base.Estimator):
    """A generalized cosine similarity, s(x, z) = xᵀAz / √(xᵀAx · zᵀAz), with A learned."""

    _sides: int  # Items in one record.
    _layers = 2  # The iterate and the average.
    _unshared = False  # No other thread uses this learner, so learning may release the GIL.

    def __init__(self, scale: str, average: str, half_life: float, constant: float) -> None:
        _checks.choice("scale", scale, ("none", "standard"))
        _checks.choice("average", average, AVERAGES)
        _checks.number("half_life", half_life, 0, ends="(]")
        self.scale, self.half_life = scale, half_life
        self._scalars = np.zeros(1, DTYPE)
        self._set(
            **LEARNED,
            standardise=scale == "standard",
            constant=constant,
            average=AVERAGES.index(average),
            least_weight=1 - 2 ** (-1 / half_life),
        )
        self._features = Features()
        self._scaler = np.zeros((3, 0))
        self._matrices = self._identity(1 if constant else 0)
        self._cached_map: tuple[int, AffineMap] | None = None

    @property
    def features(self) -> tuple[Hashable, ...]:
        """The features' names, in the order of the matrix and of items given as arrays."""
        return self._features.names

    @property
    def matrix(self) -> Floats:
        """The running average of A, which all predictions use. Any constant coordinate is last."""
        share: float = self._get("stored_share")
        return unfold(share * self._matrices[AVERAGE] + (1 - share) * self._matrices[ITERATE])

    @property
    def current_matrix(self) -> Floats:
        """The last iterate of A."""
        return unfold(self._matrices[ITERATE])

    def embed(self, X: Any) -> Floats:
        """Unit rows whose dot products are the similarities.

        Parameters
        ----------
        X
            Raw items: a 2-D array, a data frame or a list of items. An item with no length under
            the matrix gives a zero row.

        """
        return self._embed(*self._features.table(X))

    def similarities(self, query: Item, candidates: Any) -> Floats:
        """The similarity of one item to each of many, as for re-ranking search results."""
        features, rows = self._features.table(candidates)
        features, packed = features.encode([query])
        points = self._embed(
            features, np.vstack([np.frombuffer(packed), widen(rows, features.width)])
        )
        scores: Floats = np.clip(points[1:] @ points[0], -1, 1)
        return scores

    def _embed(self, features: Features, rows: Floats) -> Floats:
        if features is self._features or self.scale == "standard":
            return self._map().embed(rows)
        wider = copy.copy(self)  # Features never learned count as in plain cosine.
        wider._grow(features)
        return wider._map().embed(rows)

    def _get(self, name: str) -> Any:
        return self._scalars[name].item()

    def _set(self, **values: float) -> None:
        for name, value in values.items():
            self._scalars[name] = value

    def _identity(self, size: int) -> Floats:
        """The `matrices` of a learner that has learned nothing."""
        matrices = np.zeros((self._layers, size, size))
        matrices[:, range(size), range(size)] = 1
        return matrices

    def _carry_over(self, matrices: Floats, moves: Sequence[tuple[slice, slice]]) -> None:
        """Copy what was learned into larger `matrices`, moving coordinates from old to new."""
        for (old_rows, rows), (old_columns, columns) in itertools.product(moves, moves):
            matrices[:, rows, columns] = self._matrices[:, old_rows, old_columns]

    def _check_width(self, width: int) -> None:
        if width > MOST_FEATURES:
            raise ValueError(
                f"{width:,} features are over the limit of {MOST_FEATURES:,} for a full matrix; "
                "use the factored learner with a rank, or fewer features"
            )

    def _admit(self, items: Sequence[Item], y: Any) -> tuple[bytes, int]:
        """Validate a record, then make room for it. Return its rows and its label as a number."""
        self._check_label(y)
        features, packed = self._features.encode(items)
        if features is not self._features:
            self._grow(features)
        return packed, self._code(y)

    @abc.abstractmethod
    def _check_label(self, y: Any) -> object:
        """Raise ValueError unless y is a usable label."""

    @abc.abstractmethod
    def _code(self, y: Any) -> int:
        """A usable label, as kernels take it."""

    def _grow(self, features: Features) -> None:
        """Each new feature enters as a row and a column of the identity."""
        self._check_width(features.width)
        old, extra = self._features.width, features.width - self._features.width
        matrices = self._identity(self._matrices.shape[2] + extra)
        constant = slice(old, None), slice(old + extra, None)  # It stays last, if there is one.
        self._carry_over(matrices, [(slice(old), slice(old)), constant])
        self._scaler = np.pad(self._scaler, [(0, 0), (0, extra)])
        self._matrices, self._features, self._cached_map = matrices, features, None

    def _diagonal(self) -> Floats:
        return self.matrix.diagonal()

    def _factor(self) -> Floats | tuple[Floats, Floats]:
        return square_root(self.matrix)

    def _scaling(self) -> tuple[Floats, Floats, float | None]:
        """Each feature's centre and gain, and the constant coordinate if there is one."""
        p = self._features.width
        gain = np.ones(p)
        if self.scale == "standard":
            spread = np.sqrt(self._scaler[VARIANCE])
            gain = np.divide(1, spread, out=np.zeros(p), where=spread > 0)
        constant = self._get("constant") * math.sqrt(p) if self._get("constant") else None
        return self._scaler[MEAN].copy(), gain, constant

    def _set_matrix(self, A: Floats) -> None:
        """Make A both the iterate and the average."""
        self._matrices[[ITERATE, AVERAGE]] = np.tril(A + A.T) / 2

    def _map(self) -> AffineMap:
        """The map as it is now. Later learning leaves it unchanged."""
        cached, seen = self._cached_map, self._get("seen")
        if cached is None or cached[0] != seen:
            cached = seen, AffineMap(*self._scaling(), self._factor())
            self._cached_map = cached
        return cached[1]

    def _sha256(self) -> str:
        """A fingerprint of what was learned. Feature names are no part of it."""
        digest = hashlib.sha256(np.array([self._get(name) for name in LEARNED], float).data)
        digest.update(self._scaler.tobytes())
        digest.update(self._matrices.tobytes())
        return digest.hexdigest()

    def _state(self) -> State:
        return {
            "params": {name: to_saved(value) for name, value in self._get_params().items()},
            "features": [to_saved(name) for name in self.features],
            "scalars": {name: self._get(name) for name in LEARNED},
            "scaler": self._scaler,
            "matrices": self._matrices,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        learner = cls(**state["params"])
        learner._grow(Features(map(from_saved, state["features"])))
        learner._set(**{name: state["scalars"][name] for name in LEARNED})
        learner._scaler = restored(state["scaler"], like=learner._scaler)
        learner._matrices = restored(state["matrices"], like=learner._matrices)
        return learner
