"""A Gaussian kernel map on landmarks (Nyström), fitted to a sample of raw items."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy import linalg

from ..._base.archive import restored
from ..._base.types import Array, Floats, State
from ..._kernels.learning.landmarks import CONSTANT, LINEAR, REACH, coordinates
from ..._kernels.learning.scaling import UNIT, new_scaler
from ..._kernels.learning.sparsity import survey

_LEAST_POOLED = 3  # Distinct items, of which a landmark is the mean.


def _squared_distances(A: Floats, B: Floats) -> Floats:
    squares: Floats = A @ (-2 * B.T)
    squares += (A * A).sum(1)[:, None]
    squares += (B * B).sum(1)
    return np.maximum(squares, 0, out=squares)


def _k_means(Z: Floats, k: int) -> Floats:
    centres = Z[np.random.default_rng(0).permutation(len(Z))[:k]]
    for _ in range(5):
        nearest = ((centres * centres).sum(1) - Z @ (2 * centres.T)).argmin(1)
        sums, counts = np.zeros(centres.shape), np.bincount(nearest, minlength=len(centres))
        np.add.at(sums, nearest, Z)
        centres[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
    return centres


def _anonymous(Z: Floats, centres: Floats) -> Floats:
    """A centre of too few items becomes the mean of those nearest, so that none is a record."""
    squares = _squared_distances(Z, centres)
    are_small = np.bincount(squares.argmin(axis=1), minlength=len(centres)) < _LEAST_POOLED
    for j in np.flatnonzero(are_small).tolist():
        centres[j] = Z[np.argsort(squares[:, j], kind="stable")[:_LEAST_POOLED]].mean(axis=0)
    return centres


def robust_scaling(sample: Floats) -> tuple[Floats, Floats]:
    """Each feature's centre and gain, with the outermost 1% of its values drawn in."""
    known = np.where(np.isnan(sample).all(axis=0), 0, sample)
    quantile = np.nanquantile if np.isnan(known).any() else np.quantile  # Which is quicker.
    tame = np.clip(known, *quantile(known, [0.005, 0.995], axis=0, method="nearest"))
    with np.errstate(over="ignore"):
        centre, spread = np.nanmean(tame, axis=0), np.nanstd(tame, axis=0)
    varies = spread > 1e-13 * abs(centre)  # The mean of equal values may be off in its last bit.
    return centre, np.divide(1, spread, out=np.zeros(len(spread)), where=varies)


def auto_scaling(sample: Floats) -> tuple[Floats, Floats]:
    """As `robust_scaling`, but a sparse feature is not centred, and is only divided by its unit."""
    centre, gain = robust_scaling(sample)
    survey(scaler := new_scaler(len(gain), finds_sparse=True), np.ascontiguousarray(sample))
    is_sparse = scaler[UNIT] > 0
    centre[is_sparse], gain[is_sparse] = 0, 1 / scaler[UNIT, is_sparse]
    return centre, gain


def scaled(items: Floats, centre: Floats, gain: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.clip(np.nan_to_num((items[:, : len(gain)] - centre) * gain), -REACH, REACH)


@dataclass(frozen=True)
class Landmarks:
    centre: Floats
    gain: Floats
    columns: Array  # The landmarks, in scaled features, one to a column.
    width: float
    whitener: Array  # It also centres the result and sets its typical length.
    are_means: bool = True  # Up to format 3, a landmark could be one item.

    @classmethod
    def fit(cls, sample: Floats, count: int, centre: Floats, gain: Floats, curve: float) -> Self:
        """`curve` is the typical length that the kernel's coordinates are to have."""
        Z = scaled(np.unique(np.where(np.isnan(sample), centre, sample), axis=0), centre, gain)
        points = _anonymous(Z, _k_means(Z, count))
        squares = _squared_distances(Z, points)
        width = float(0.35 * np.median(squares)) or 1.0
        gram = np.exp(-_squared_distances(points, points) / width) + 0.01 * np.eye(len(points))
        # Any root of the inverse gives the same similarities, and this one is half the work.
        root = linalg.solve_triangular(np.linalg.cholesky(gram), np.eye(len(gram)), lower=True)
        P = np.exp(-squares / width) @ root.T
        length = (np.sqrt(P.var(axis=0).sum()) or 1.0) / curve
        whitener = np.ascontiguousarray(
            np.column_stack([root, -P.mean(axis=0)]) / length, np.float32
        )
        return cls(centre, gain, np.ascontiguousarray(points.T, np.float32), width, whitener)

    @property
    def size(self) -> int:
        return sum(self.columns.shape) + 1

    @property
    def linear(self) -> slice:
        """Where the scaled features lie among the coordinates."""
        return slice(len(self.whitener), -1)

    def __call__(self, items: Floats) -> Floats:
        """The coordinates of items in an array of any shape. Later features are ignored."""
        rows = np.array(items.reshape(-1, items.shape[-1]), order="C")
        mapped = coordinates(rows, self.centre, self.gain, self.columns, self.width, self.whitener)
        return mapped.reshape(*items.shape[:-1], self.size)

    def misfit(self, sample: Floats) -> float:
        """How far a typical item lies from its nearest landmark."""
        squares = _squared_distances(scaled(sample, self.centre, self.gain), self.columns.T)
        return float(np.median(squares.min(axis=1))) + 0.02 * self.width

    def after(self, L: Floats) -> tuple[Floats, Floats]:
        """L times the coordinates, as `weight @ [kernel values, scaled features] + bias`."""
        curved = L[:, : len(self.whitener)] @ self.whitener
        linear = L[:, self.linear] * LINEAR / np.sqrt(len(self.gain))
        return np.hstack([curved[:, :-1], linear]), curved[:, -1] + CONSTANT * L[:, -1]

    def state(self) -> State:
        return {name: own for name, own in asdict(self).items() if own is not False}

    @classmethod
    def from_state(cls, state: State) -> Self:
        p, m = state["columns"].shape
        return cls(
            restored(state["centre"], like=np.empty(p)),
            restored(state["gain"], like=np.empty(p)),
            restored(state["columns"], like=np.empty((p, m), np.float32)),
            float(state["width"]),
            restored(state["whitener"], like=np.empty((m, m + 1), np.float32)),
            "are_means" in state,
        )
