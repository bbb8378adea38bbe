"""The learned map from raw features to the space where plain cosine is the learned similarity."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.types import Floats, State
from ..._inputs.records import Rows
from ..model import Embedding


def unit_rows(rows: Floats) -> Floats:
    """Rows at length 1, at any finite scale. A zero row stays zero."""
    with np.errstate(over="ignore"):
        squares = np.einsum("ij,ij->i", rows, rows)
    if not ((squares > 1e-200) & (squares < 1e200)).all():
        largest = np.abs(rows).max(axis=1, keepdims=True, initial=0.0)
        rows = rows / np.where(largest > 0, largest, 1)
        squares = np.where(largest[:, 0] > 0, np.einsum("ij,ij->i", rows, rows), 1)
    units: Floats = rows / np.sqrt(squares)[:, None]
    return units


def square_root(A: Floats) -> Floats:
    """The symmetric root. Unlike other factors, it moves little when A moves little."""
    values, vectors = np.linalg.eigh(A)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return root


@dataclass(frozen=True)
class AffineMap(Embedding):
    """The map x ↦ L·[(x − centre)·gain, constant], with L a full matrix or I + UᵀV."""

    centre: Floats
    gain: Floats
    constant: float | None
    factor: Floats | tuple[Floats, Floats]

    def state(self) -> State:
        factor = np.array(self.factor)
        return {"centre": self.centre, "gain": self.gain, "constant": self.constant, "L": factor}

    @classmethod
    def from_state(cls, state: State) -> Self:
        factor = state["L"] if state["L"].ndim == 2 else (state["L"][0], state["L"][1])
        return cls(state["centre"], state["gain"], state["constant"], factor)

    def embed(self, items: Rows) -> Floats:
        with np.errstate(over="ignore"):
            scaled = (items.values[:, : len(self.gain)] - self.centre) * self.gain
        if not np.isfinite(scaled).all():
            np.nan_to_num(scaled, copy=False, posinf=1e300, neginf=-1e300)
        if self.constant is not None:
            scaled = np.column_stack([scaled, np.full(len(items), self.constant)])
        return unit_rows(self._apply(unit_rows(scaled)))

    def _apply(self, scaled: Floats) -> Floats:
        if isinstance(self.factor, tuple):
            U, V = self.factor
            return scaled + (scaled @ V.T) @ U
        return scaled @ self.factor.T

    def _matrix(self) -> Floats:
        return self._apply(np.eye(len(self.gain) + (self.constant is not None))).T

    def spread(self) -> Floats:
        """LLᵀ: the covariance of the images of white noise."""
        L = self._matrix()
        return L @ L.T

    def weight_and_bias(self) -> tuple[Floats, Floats]:
        """The same map as `weight @ x + bias`."""
        p, L = len(self.gain), self._matrix()
        weight = L[:, :p] * self.gain
        bias = -weight @ self.centre
        return weight, bias if self.constant is None else bias + L[:, p] * self.constant
