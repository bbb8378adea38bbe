import abc
from functools import cached_property

from .._base.types import Floats
from .._feeding.trainer import PairTrainer
from .._models.custom import CustomModel
from .base import kind_of
from .pair_base import PairLearner


class CustomLearner(PairLearner, abc.ABC):
    """The base of a pair learner of your own, which needs only three methods.

    Its similarity is the cosine of two items once they are standardised and projected. All that it
    learns is one array of weights. As in River, the constructor only stores its arguments.

    Examples
    --------
    >>> import numpy as np
    >>> from streamsim import CustomLearner
    >>> class Diagonal(CustomLearner):
    ...     def initial_weights(self, width):
    ...         return np.ones(width)
    ...     def project(self, weights, X):
    ...         return X * weights
    ...     def update(self, weights, x, z, is_similar, w):
    ...         weights *= np.exp(0.01 * w * np.sign(x * z) * (1 if is_similar else -1))
    >>> left, right = np.random.default_rng(0).normal(size=(2, 500, 3))
    >>> model = Diagonal()
    >>> model.learn_many((left, right), left[:, 0] * right[:, 0] > 0)
    >>> model.predict_one(([1, 1, 1], [1, -1, -1]))
    True

    """

    @abc.abstractmethod
    def initial_weights(self, width: int) -> Floats:
        """The weights of so many features. Those that were learned are copied over their start."""

    @abc.abstractmethod
    def project(self, weights: Floats, X: Floats) -> Floats:
        """A row for each row of items."""

    @abc.abstractmethod
    def update(self, weights: Floats, x: Floats, z: Floats, is_similar: bool, w: float) -> None:
        """Change the weights in place, to learn from one pair of weight `w`."""

    @cached_property
    def _trainer(self) -> PairTrainer:  # type: ignore[override]
        model_class = type("Model", (CustomModel,), {"rule": self})
        names = self._get_params().keys() - {"_POSITIONAL_ARGS"}
        return PairTrainer(kind_of(self), model_class({n: getattr(self, n) for n in sorted(names)}))
