from .._base import checks
from .._models.matrices.kernel import KernelModel
from .pair_base import PairLearner


class KernelGCosLA(PairLearner):
    """A generalized cosine similarity on a Gaussian kernel map, for what no linear map can say.

    It keeps the last 1,024 pairs. From them it fits its own scaling and its landmarks, early on and
    again whenever the items drift away. Items are numbers, up to 1,024 of them.

    Parameters
    ----------
    landmarks
        The points that items are compared with. A pair costs O((landmarks + features)²).
    margin, scale
        As for `GCosLA`, except that it always scales.

    Examples
    --------
    Here two points are alike when both lie inside a circle, or both outside.

    >>> import numpy as np
    >>> from streamsim import KernelGCosLA
    >>> left, right = np.random.default_rng(0).normal(size=(2, 2000, 2))
    >>> model = KernelGCosLA(landmarks=32)
    >>> model.learn_many((left, right), ((left**2).sum(1) < 1.4) == ((right**2).sum(1) < 1.4))
    >>> model.predict_one(([2, 0], [-2, 0])), model.predict_one(([2, 0], [0.5, 0]))
    (True, False)

    """

    def __init__(
        self, landmarks: int = 256, *, margin: float | str = "auto", scale: str = "auto"
    ) -> None:
        checks.whole("landmarks", landmarks, 1, 2048)
        checks.choice("scale", scale, ("auto", "standard"))
        self._start(KernelModel(self._keep(landmarks=landmarks, margin=margin, scale=scale)))
