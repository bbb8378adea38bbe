"""The base of the models that are one matrix: features, a scaler, and a running average."""

import copy
import hashlib
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.archive import restored
from ..._base.checks import listed
from ..._base.errors import warn
from ..._base.types import Floats, State
from ..._inputs.features import Features
from ..._inputs.names import from_saved
from ..._kernels.learning.full_matrix import AVERAGE, ITERATE
from ..._kernels.learning.scalars import ADAPTED, AVERAGES, DTYPE, LEARNED
from ..._kernels.learning.scaling import (
    ITEMS,
    LAST_WILD,
    MEAN,
    RENEWALS,
    UNIT,
    VARIANCE,
    WILD,
    YOUNG,
    new_scaler,
    with_guard,
)
from ..._kernels.learning.sparsity import survey
from ..model import Model
from .affine_map import AffineMap, square_root

MOST_FEATURES = 4096


def _unfolded(lower: Floats) -> Floats:
    """A symmetric matrix, from its lower triangle."""
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T).astype(float, order="C")


class MatrixModel(Model):
    """A generalized cosine similarity, s(x, z) = xᵀAz / √(xᵀAx · zᵀAz), with A learned."""

    _layers = 2  # The iterate and the average.

    def __init__(self, params: dict[str, Any], constant: float) -> None:
        self.params = params
        self.standardises = params["scale"] != "none"
        self.finds_sparse = params["scale"] == "auto"
        self.scalars = np.zeros(1, DTYPE)
        self.set(
            **LEARNED,
            bag_unit=params["scale"] != "standard",
            standardise=self.standardises,
            finds_sparse=self.finds_sparse,
            constant=constant,
            average=AVERAGES.index(params.get("average", "recent")),
            least_weight=1 - 2 ** (-1 / params["half_life"]),
        )
        self.features = Features()
        self.scaler = new_scaler(0, self.finds_sparse)
        self.matrices = self._identity(1 if constant else 0)
        self._cached_map: tuple[int, AffineMap] | None = None

    def get(self, name: str) -> Any:
        return self.scalars[name].item()

    def set(self, **values: float) -> None:
        for name, value in values.items():
            self.scalars[name] = value

    @property
    def seen(self) -> int:
        return int(self.get("seen"))

    @property
    def counts_unknown(self) -> bool:
        return bool(self.get("bag_unit"))

    def fit_scaling(self, items: Floats) -> None:
        """Learn the scaling from items that have no labels."""
        self.set(bag_unit=survey(self.scaler, np.ascontiguousarray(items)))

    def average(self) -> Floats:
        share: float = self.get("stored_share")
        return _unfolded(share * self.matrices[AVERAGE] + (1 - share) * self.matrices[ITERATE])

    def iterate(self) -> Floats:
        return _unfolded(self.matrices[ITERATE])

    def set_matrix(self, A: Floats) -> None:
        """Make A both the iterate and the average."""
        self.matrices[[ITERATE, AVERAGE]] = np.tril(A + A.T) / 2
        self._cached_map = None

    def _identity(self, size: int) -> Floats:
        """The `matrices` of a model that has learned nothing."""
        matrices = np.zeros((self._layers, size, size))
        matrices[:, range(size), range(size)] = 1
        return matrices

    def _carry_over(self, matrices: Floats, moves: Sequence[tuple[slice, slice]]) -> None:
        """Copy what was learned into larger `matrices`, moving coordinates from old to new."""
        for (old_rows, rows), (old_columns, columns) in itertools.product(moves, moves):
            matrices[:, rows, columns] = self.matrices[:, old_rows, old_columns]

    def check_width(self, width: int) -> None:
        if width > MOST_FEATURES:
            raise ValueError(
                f"{width:,} features are over the limit of {MOST_FEATURES:,} for a full matrix; "
                "use the factored learner with a rank, or fewer features"
            )

    def grow(self, features: Features) -> None:
        """Each new feature enters as a row and a column of the identity."""
        self.check_width(features.width)
        old, extra = self.features.width, features.width - self.features.width
        matrices = self._identity(self.matrices.shape[2] + extra)
        constant = slice(old, None), slice(old + extra, None)  # It stays last, if there is one.
        self._carry_over(matrices, [(slice(old), slice(old)), constant])
        self.scaler = np.pad(self.scaler, [(0, 0), (0, extra)])
        self.scaler[UNIT:, old:] = self.get("bag_unit")
        self.matrices, self.features, self._cached_map = matrices, features, None

    def scaling(self) -> tuple[Floats, Floats, float | None]:
        """Each feature's centre and gain, and the constant coordinate if there is one."""
        p = self.features.width
        units = self.scaler[UNIT] if self.finds_sparse else np.zeros(p)
        spread = np.sqrt(self.scaler[VARIANCE]) if self.standardises else np.ones(p)
        spread = np.where(units > 0, units, spread)
        gain = np.divide(1, spread, out=np.zeros(p), where=spread > 0)
        constant = self.get("constant") * math.sqrt(p - np.count_nonzero(units))
        centre = np.where(units > 0, 0, self.scaler[MEAN])
        return centre, gain, constant if self.get("constant") else None

    def _factor(self) -> Floats | tuple[Floats, Floats]:
        return square_root(self.average())

    def embedding(self, features: Features | None = None) -> AffineMap:
        if features and features is not self.features and self.counts_unknown:
            wider = copy.copy(self)  # Features never learned count as in plain cosine.
            wider.grow(features)
            return wider.embedding()
        cached, seen = self._cached_map, self.seen
        if cached is None or cached[0] != seen:
            cached = self._cached_map = seen, AffineMap(*self.scaling(), self._factor())
        return cached[1]

    def _diagonal(self) -> Floats:
        return self.average().diagonal()

    def weights(self) -> dict[str, float]:
        """The matrix's diagonal. Plain cosine gives each feature 1."""
        return dict(zip(map(str, self.features.names), self._diagonal().tolist(), strict=False))

    def _guard_acted(self) -> None:
        acted = np.flatnonzero(self.scaler[[WILD, RENEWALS]].any(axis=0))
        names = listed(str(self.features.names[j]) for j in acted[:3])
        warn(f"wild values, or a change of units, were kept from spoiling the scaling of {names}")

    def warnings(self) -> list[str]:
        reports, names = [], self.features.names
        wild, last = self.scaler[WILD].astype(int), self.scaler[LAST_WILD]
        if wild.any():
            each = listed(
                f"{names[j]} ({wild[j]:,}, last {last[j]:g})" for j in np.flatnonzero(wild)
            )
            reports.append(f"the scaling left out {wild.sum():,} wild values: {each}")
        if (renewed := np.flatnonzero(self.scaler[RENEWALS])).size:
            each = listed(str(names[j]) for j in renewed)
            reports.append(f"features shifted or changed units, and were scaled afresh: {each}")
        return reports

    def fingerprint(self) -> str:
        """Feature names are no part of it."""
        digest = hashlib.sha256(np.array([self.get(name) for name in LEARNED], float).data)
        digest.update(self.scaler[:YOUNG].tobytes())
        digest.update(self.scaler[ITEMS:].tobytes())
        digest.update(self.matrices.tobytes())
        return digest.hexdigest()

    def state(self) -> State:
        adapted = {name: self.get(name) for name in ADAPTED}
        return {
            "features": list(self.features.names),
            "scalars": {name: self.get(name) for name in LEARNED},
            "scaler": self.scaler[:YOUNG],
            "guard": self.scaler[YOUNG:],
            "matrices": self.matrices,
        } | ({"adapted": adapted} if "auto" in self.params.values() else {})

    def restore(self, state: State) -> None:
        precision = self.matrices.dtype
        self.grow(Features(map(from_saved, state["features"])))
        self.set(**{name: state["scalars"][name] for name in LEARNED})
        self.set(**{name: state["adapted"][name] for name in ADAPTED if "adapted" in state})
        statistics = restored(state["scaler"], like=self.scaler[:YOUNG])
        self.scaler = with_guard(statistics, self.finds_sparse)
        if "guard" in state:  # Format 1 has none.
            self.scaler[YOUNG:] = restored(state["guard"], like=self.scaler[YOUNG:])
        self.matrices = restored(state["matrices"], like=self.matrices.astype(precision))
        self._cached_map = None
