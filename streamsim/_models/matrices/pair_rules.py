"""The matrices that learn from pairs. Each names its kernel, and says what that needs kept."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy import special

from ..._base import checks
from ..._base.blas_threads import one_thread
from ..._base.types import Array, Floats, State
from ..._inputs.encoders import Encoded
from ..._inputs.features import Features
from ..._inputs.records import Rows
from ..._kernels.jit import threaded_twin
from ..._kernels.learning import factored, gcosla, low_rank
from ..._kernels.learning.full_matrix import INVERSE
from ..._kernels.learning.pair_loop import (
    COSINE,
    GUARDED,
    OVERFLOWED,
    SIMILARITY,
    score_dense,
)
from ..model import ONE_LABEL, Model, PairModel, signed
from .matrix import MatrixModel
from .merging import merge_matrices

TUNABLE = ("margin", "slack", "max_step", "threshold_rate")

_SHARPNESS = 20.0
_UNTHREADED_SIZE = 3 * 32 * 32  # BLAS does not split such small matrices between threads.
_THREE: Callable[[Any], Sequence[float]] = struct.Struct("3d").unpack


class PairRule(MatrixModel, PairModel):
    _learn_kernel: Callable[..., int]
    _score_kernel: Any = staticmethod(score_dense)
    _calls_lapack = False

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params, constant=0.0 if params["scale"] == "none" else 0.5)
        self.tune({name: params[name] for name in TUNABLE})
        self._make_room_for_a_pair()

    def tune(self, values: dict[str, Any]) -> None:
        self.params = self.params | values
        self.set(**{name: value for name, value in values.items() if value != "auto"})
        self.set(fits_margin=self.params["margin"] == "auto")

    def grow(self, features: Features) -> None:
        super().grow(features)
        self._make_room_for_a_pair()

    def _make_room_for_a_pair(self) -> None:
        """Making an array for each pair would take a tenth of the time to learn it."""
        self.spare = Encoded(self.features, packed := bytearray(16 * self.features.width))
        self._packed, self._scores = packed, np.empty((1, 3))
        self._pair: Any = np.ndarray((1, 2, self.features.width), buffer=packed)

    def learn_record(self, encoded: Encoded, is_similar: bool) -> Sequence[float]:
        if encoded is not self.spare:
            self._packed[:] = encoded.packed
        self._run(self._learn_kernel, self._pair, ONE_LABEL[is_similar], self._scores)
        return _THREE(self._scores)

    def score_record(self, encoded: Encoded) -> Sequence[float] | None:
        pair, scores = self._pair, self._scores
        if encoded is not self.spare:
            self._packed[:] = encoded.packed
            if not encoded.packed or math.isnan(pair.item(0) + pair.item(self.features.width)):
                return None
        self._score_kernel(self.scalars, self.scaler, self.matrices, pair, scores)
        return _THREE(scores)

    def learn(self, rows: Rows, codes: Array) -> Floats:
        """It releases the GIL, so that a daemon's fetches and heartbeats go on meanwhile."""
        scores = np.empty((len(rows), 3))
        self._run(threaded_twin(self._learn_kernel), rows.values, signed(codes), scores)
        return scores

    def _run(self, learn: Callable[..., int], pairs: Floats, codes: Array, scores: Floats) -> None:
        if self._calls_lapack and self.matrices.size > _UNTHREADED_SIZE:
            with one_thread:
                outcome = learn(self.scalars, self.scaler, self.matrices, pairs, codes, scores)
        else:
            outcome = learn(self.scalars, self.scaler, self.matrices, pairs, codes, scores)
        if outcome == GUARDED:
            self._guard_acted()
        elif outcome == OVERFLOWED:
            raise OverflowError("the published rule's matrix overflowed; use the corrected rule")

    def score(self, rows: Rows) -> Floats:
        scores = np.empty((len(rows), 3))
        self._score_kernel(self.scalars, self.scaler, self.matrices, rows.values, scores)
        return scores

    def calibration(self) -> dict[str, Any]:
        return {name: self.get(name) for name in ("slope", "intercept")}

    def absorb(self, shards: Sequence[Self]) -> None:
        merge_matrices(self, shards)


class Projected(PairRule):
    """gCosLA's rule: the paper's step, projected back onto the PSD cone."""

    _layers = 3  # The projection keeps (A + σI)⁻¹ too.
    _calls_lapack = True

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        published = params["rule"] == "published"
        self.set(published=published)
        self._learn_kernel = gcosla.learn_published if published else gcosla.learn_corrected

    def _identity(self, size: int) -> Floats:
        matrices = super()._identity(size)
        np.fill_diagonal(matrices[INVERSE], 1 / (1 + self.get("sigma")))
        return matrices

    def set_matrix(self, A: Floats) -> None:
        super().set_matrix(A)
        shifted = self.iterate() + self.get("sigma") * np.eye(len(A))
        self.matrices[INVERSE] = np.tril(np.linalg.inv(shifted))


class Factored(PairRule):
    _learn_kernel: Any = staticmethod(factored.learn)

    def learn_ranking(self, pairs: Rows) -> None:
        self.rank(pairs)

    def rank(self, pairs: Rows) -> Floats:
        """Step by how likely each negative is to outrank the match. Return the earlier scores."""
        scores = self.score(pairs)
        s = scores[:, SIMILARITY]
        pulls = special.expit(_SHARPNESS * (s[1:] - s[0]))
        self.set(ranks=True)
        self.learn(pairs, np.append(pulls.sum(), -pulls))
        self.set(ranks=False)
        return scores


class LowRank(Factored):
    """The factored rule on L = I + UᵀV. `matrices` holds U and V, and there is no average."""

    _learn_kernel = staticmethod(low_rank.learn)
    _score_kernel = staticmethod(low_rank.score)
    _calls_lapack = True

    def iterate(self) -> Floats:
        U, V = self.matrices
        L: Floats = np.eye(U.shape[1]) + U.T @ V
        return L.T @ L

    average = iterate

    def _identity(self, size: int) -> Floats:
        return np.zeros((2, 2 * self.params["rank"], size))

    def _carry_over(self, matrices: Floats, moves: Sequence[tuple[slice, slice]]) -> None:
        for old, new in moves:
            matrices[:, :, new] = self.matrices[:, :, old]

    check_width = Model.check_width

    def _diagonal(self) -> Floats:
        U, V = self.matrices
        diagonal: Floats = 1 + (V * (2 * U + (U @ U.T) @ V)).sum(axis=0)
        return diagonal

    def _factor(self) -> tuple[Floats, Floats]:
        U, V = self.matrices[:, : self.get("rows")].copy()
        return U, V

    def restore(self, state: State) -> None:
        super().restore(state)
        checks.whole("rows", self.get("rows"), 0, 2 * self.params["rank"])


def inner_rule(
    scale: str, margin: float | str, max_step: float = 0.3, rank: int | None = None
) -> Factored:
    """The factored rule as a part of another model."""
    params: dict[str, Any] = {"scale": scale, "max_step": max_step, "rank": rank}
    params |= {"margin": margin, "slack": 0.0, "threshold_rate": 0.1, "half_life": 2000}
    return LowRank(params) if rank else Factored(params)


def plain_cosines(pairs: Floats) -> Floats:
    return _UNTRAINED.score(Rows.numeric(np.ascontiguousarray(pairs)))[:, COSINE]


_UNTRAINED = inner_rule("none", "auto")
