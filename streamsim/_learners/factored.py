from .._base import checks
from .._models.matrices.pair_rules import Factored, LowRank
from .pair_base import PairMatrixLearner


class FactoredGCosLA(PairMatrixLearner):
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
        margin: float | str = "auto",
        slack: float = 0.0,
        max_step: float = 0.3,
        threshold_rate: float = 0.1,
        half_life: float = 2000,
        *,
        average: str = "recent",
        scale: str = "auto",
        rank: int | None = None,
    ) -> None:
        if rank is not None:
            checks.whole("rank", rank, 2, 1024)
        checks.number("max_step", max_step, 0, 4, "()")  # At 4 a step can erase a direction.
        params = self._keep(
            margin=margin,
            slack=slack,
            max_step=max_step,
            threshold_rate=threshold_rate,
            half_life=half_life,
            average=average,
            scale=scale,
            rank=rank,
        )
        self._start(LowRank(params) if rank else Factored(params))
