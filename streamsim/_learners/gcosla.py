from .._base import checks
from .._models.matrices.pair_rules import Projected
from .pair_base import PairMatrixLearner


class GCosLA(PairMatrixLearner):
    """The generalized cosine learning algorithm.

    Learns s(x, z) = xᵀAz / √(xᵀAx · zᵀAz) from pairs labelled similar or dissimilar. A pair on the
    wrong side of the margin moves A, which is then projected back onto the positive semi-definite
    cone in O(p²). Predictions use a running average of A.

    Parameters
    ----------
    margin
        How far from the threshold a pair's similarity should be: the paper's γ. `"auto"` follows
        the spread of the pairs' plain cosines, so that near-matches get a small one.
    slack
        How much of the margin a step may leave unmet, for inseparable data: the paper's γ₁.
    max_step
        The largest step, which bounds what one mislabelled pair can do.
    threshold_rate
        How fast the threshold moves, relative to the matrix.
    half_life
        The number of pairs after which an iterate's weight in the average has halved.
    average
        `"recent"` favours late iterates, `"uniform"` is the paper's mean, `"none"` uses the last.
    scale
        `"standard"` standardises features online and appends a constant coordinate. `"auto"` does
        too, but not to sparse features such as a bag's words. `"none"` takes values as they are.
    rule
        `"published"` follows the paper to the letter, for comparison. It ignores `max_step` and
        `threshold_rate`, costs O(p³) an update, and may raise `OverflowError`.

    Examples
    --------
    Here only the first feature decides whether two items are alike.

    >>> import numpy as np
    >>> from streamsim import GCosLA
    >>> left, right = np.random.default_rng(0).normal(size=(2, 2000, 3))
    >>> model = GCosLA()
    >>> round(model.similarity([1, 1, 1], [1, -1, -1]), 2)
    -0.33
    >>> model.learn_many((left, right), left[:, 0] * right[:, 0] > 0)
    >>> model.predict_one(([1, 1, 1], [1, -1, -1]))
    True

    References
    ----------
    Qamar and Gaussier, "Online and Batch Learning of Generalized Cosine Similarities", 2009.

    """

    def __init__(
        self,
        margin: float | str = "auto",
        slack: float = 0.0,
        max_step: float = 0.1,
        threshold_rate: float = 0.1,
        half_life: float = 2000,
        *,
        average: str = "recent",
        scale: str = "auto",
        rule: str = "corrected",
    ) -> None:
        checks.choice("rule", rule, ("corrected", "published"))
        params = self._keep(
            margin=margin,
            slack=slack,
            max_step=max_step,
            threshold_rate=threshold_rate,
            half_life=half_life,
            average=average,
            scale=scale,
            rule=rule,
        )
        self._start(Projected(params))
