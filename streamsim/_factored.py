from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from . import _checks
from ._kernels import factored, low_rank
from ._pair_learner import PairLearner
from ._settings import MOST_LOW_RANK_FEATURES
from ._types import Floats, State


class FactoredGCosLA(PairLearner):
    """A generalized cosine similarity, learned by multiplicative steps.

    The loss is that of `GCosLA`, but each step follows the exact gradient in the learned space and
    keeps the matrix positive semi-definite with no projection. It is faster, and usually more
    accurate.

    Parameters
    ----------
    margin, slack, max_step, threshold_rate, half_life, average, scale
        As for `GCosLA`.
    rank
        Learn a correction of this rank to plain cosine, in O(rank · p) time and memory, for wide
        embeddings. Such a model keeps no average. `None` learns a full matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from streamsim import FactoredGCosLA
    >>> left, right = np.random.default_rng(0).normal(size=(2, 2000, 3))
    >>> model = FactoredGCosLA()
    >>> model.learn_many((left, right), left[:, 0] * right[:, 0] > 0)
    >>> model.similarities([1, 1, 1], [[1, -1, -1], [-1, 1, 1]]).round(1)
    array([ 1., -1.])

    """

    def __init__(
        self,
        margin: float = 0.3,
        slack: float = 0.0,
        max_step: float = 0.3,
        threshold_rate: float = 0.1,
        half_life: float = 2000,
        *,
        average: str = "recent",
        scale: str = "none",
        rank: int | None = None,
    ) -> None:
        if rank is not None:
            _checks.whole("rank", rank, 2, 1024)
        _checks.number("max_step", max_step, 0, 4, "()")  # At 4 a step can erase a direction.
        self.rank = rank
        self._calls_lapack = rank is not None
        super().__init__(margin, slack, max_step, threshold_rate, half_life, average, scale)

    @property
    def matrix(self) -> Floats:
        """The matrix that predictions use. With a rank, reading it allocates p × p floats."""
        return self.current_matrix if self.rank else super().matrix

    @property
    def current_matrix(self) -> Floats:
        """The last iterate of A."""
        if not self.rank:
            return super().current_matrix
        U, V = self._matrices
        L: Floats = np.eye(U.shape[1]) + U.T @ V
        return L.T @ L

    def _learn_kernel(self) -> Callable[..., bool]:
        return low_rank.learn if self.rank else factored.learn

    def _score_kernel(self) -> Callable[..., None]:
        return low_rank.score if self.rank else super()._score_kernel()

    def _identity(self, size: int) -> Floats:
        return np.zeros((2, 2 * self.rank, size)) if self.rank else super()._identity(size)

    def _carry_over(self, matrices: Floats, moves: Sequence[tuple[slice, slice]]) -> None:
        if not self.rank:
            return super()._carry_over(matrices, moves)
        for old, new in moves:
            matrices[:, :, new] = self._matrices[:, :, old]

    def _check_width(self, width: int) -> None:
        if not self.rank:
            super()._check_width(width)
        elif width > MOST_LOW_RANK_FEATURES:
            raise ValueError(f"{width:,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}")

    def _diagonal(self) -> Floats:
        if not self.rank:
            return super()._diagonal()
        U, V = self._matrices
        diagonal: Floats = 1 + (V * (2 * U + (U @ U.T) @ V)).sum(axis=0)
        return diagonal

    def _factor(self) -> Floats | tuple[Floats, Floats]:
        if not self.rank:
            return super()._factor()
        U, V = self._matrices[:, : self._get("rows")].copy()
        return U, V

    @classmethod
    def _from_state(cls, state: State) -> Self:
        learner = super()._from_state(state)
        _checks.whole("rows", learner._get("rows"), 0, 2 * (learner.rank or 0))
        return learner
