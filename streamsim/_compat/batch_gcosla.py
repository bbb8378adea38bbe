import math
from typing import Any, Self, cast

import numpy as np

from .._learners.base import trainer_of
from .._models.matrices.matrix import MatrixModel

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("BatchGCosLA needs the sklearn extra: pip install scikit-learn") from error

from .._base import checks
from .._base.pickling import Pickled
from .._base.types import Floats, Ints
from .._learners.factored import FactoredGCosLA
from .._learners.gcosla import GCosLA
from .._learners.pair_base import PairMatrixLearner
from .._metrics.ranking import exact_area
from .._models.matrices.affine_map import unit_rows
from .._models.matrices.landmarks import auto_scaling
from .batch_neighbors import mine, vote

_SLACKS = (0.0, 0.5, 0.9)  # Shares of the margin.
_STEPS = 30_000  # What the default number of epochs aims for.


class BatchGCosLA(Pickled, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Batch gCosLA as a scikit-learn estimator: a learned cosine, and k-NN on it.

    Fitted on labelled rows, it pairs each with its nearest of the same class and of other classes,
    learns from those pairs for some epochs, and averages the last matrices. Fitted on pairs, an
    array of shape (n, 2, p) with labels 0/1 or ±1, it classifies pairs.

    Parameters
    ----------
    n_neighbors, rule
        As for `KNNClassifier`.
    step
        `"corrected"` or `"published"` gCosLA, or `"factored"`.
    margin
        By default 0.05 for mined pairs, whose cosines are all near 1, and 0.3 for given ones.
    slack
        `"auto"` tries 0, half and nine tenths of the margin on a validation split.
    max_step
        By default that of the learner.
    epochs
        Passes over the pairs. By default enough for 30,000 steps, up to 50.
    average_last
        The paper's q: a number of final matrices to average, or as a float their share.
    n_pairs
        The neighbours of each kind that a row is paired with.
    multi_class
        `"joint"` learns one matrix, and `"ovr"` one for each class against the rest.
    validation_fraction
        The share held out to choose the slack. The final fit uses every row.
    scale
        `"auto"` scales as `GCosLA` does, but once, from the first rows, and appends a constant
        coordinate. `"none"` takes values as they are, as the paper does.
    random_state
        Seeds the split and the order of pairs.

    Attributes
    ----------
    learners_
        The streaming learners underneath, one for each matrix.
    slack_
        The slack that was used.

    Examples
    --------
    >>> from sklearn import datasets, model_selection
    >>> from streamsim import BatchGCosLA
    >>> X, y = datasets.load_wine(return_X_y=True)
    >>> scores = model_selection.cross_val_score(BatchGCosLA(), X, y)
    >>> bool(scores.mean() > 0.95)
    True

    """

    _on_pairs: bool

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        rule: str = "standard",
        step: str = "corrected",
        margin: float | None = None,
        slack: float | str = "auto",
        max_step: float | None = None,
        epochs: int | None = None,
        average_last: float = 0.5,
        n_pairs: int = 5,
        multi_class: str = "joint",
        validation_fraction: float = 0.3,
        scale: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors, self.rule, self.step, self.margin = n_neighbors, rule, step, margin
        self.slack, self.max_step, self.epochs = slack, max_step, epochs
        self.average_last, self.n_pairs, self.multi_class = average_last, n_pairs, multi_class
        self.validation_fraction, self.random_state = validation_fraction, random_state
        self.scale = scale

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"scale": "none", "_scaling": None} | state)  # Format 3 has neither.

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labelled rows, or from labelled pairs of rows."""
        X, y = self._training_data(X, y, first=True)
        self.classes_, codes = np.unique(y, return_inverse=True)
        seed = check_random_state(self.random_state).randint(2**31)
        self.slack_ = self._chosen_slack(X, codes, seed) if self.slack == "auto" else self.slack
        self.learners_ = self._trained(X, self._problems(X, codes), self.slack_, seed)
        self._rows, self._codes = (X[:0, 0], codes[:0]) if X.ndim == 3 else (X.copy(), codes)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Make one pass over more rows or pairs. Rows are kept, to be mined and to vote."""
        first = not hasattr(self, "learners_")
        X, y = self._training_data(X, y, first)
        known = np.unique(y if classes is None else classes) if first else self.classes_
        if first and classes is None and X.ndim == 3:
            known = np.unique(np.append(y, np.array([0 if 0 in y else -1, 1], y.dtype)))
        if len(unknown := np.setdiff1d(y, known)):
            raise ValueError(f"class {unknown[0]!r} is not among the classes of the first call")
        codes = np.searchsorted(known, y)
        if first:
            self.classes_, self.slack_ = known, 0.0 if self.slack == "auto" else self.slack
            self.learners_ = [self._learner(self.slack_, "recent") for _ in self._targets(codes)]
            self._rows, self._codes = np.empty((0, X.shape[-1])), codes[:0]
        before = len(self._rows)
        if X.ndim == 2:
            X = self._rows = np.vstack([self._rows, X])
            codes = self._codes = np.append(self._codes, codes)
        random = check_random_state(self.random_state)
        for learner, pairs in zip(self.learners_, self._problems(X, codes, before), strict=True):
            _learn(learner, X, pairs[random.permutation(len(pairs))])
        return self

    def transform(self, X: Any) -> Floats:
        """Unit rows whose dot products are the similarities (for `"ovr"`, the classes' mean)."""
        rows = self._query(X, pairs=False)
        return np.hstack([learner.embed(rows) for learner in self.learners_]) / math.sqrt(
            len(self.learners_)
        )

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote or, for pairs, calibrated probabilities."""
        check_is_fitted(self)
        return self._probabilities(
            self.learners_, self._query(X, self._on_pairs), self._rows, self._codes
        )

    def predict(self, X: Any) -> Any:
        """The class of each row, or the label of each pair."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of `transform`'s columns. Any that are given must be those it was fitted on."""
        check_is_fitted(self)
        if input_features is not None:
            fitted = getattr(self, "feature_names_in_", input_features)
            if list(input_features) != list(fitted):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
                )
        count = self._rows.shape[1] * len(self.learners_)
        return np.array([f"batchgcosla{j}" for j in range(count)], object)

    def _training_data(self, X: Any, y: Any, first: bool) -> tuple[Any, Any]:
        checks.whole("n_neighbors", self.n_neighbors, 1)
        checks.whole("n_pairs", self.n_pairs, 1)
        checks.whole("epochs", 1 if self.epochs is None else self.epochs, 1)
        checks.number("average_last", self.average_last, 0, ends="()")
        checks.number("validation_fraction", self.validation_fraction, 0, 1, "()")
        checks.choice("rule", self.rule, ("standard", "symmetric"))
        checks.choice("step", self.step, ("corrected", "published", "factored"))
        checks.choice("multi_class", self.multi_class, ("joint", "ovr"))
        checks.choice("scale", self.scale, ("auto", "none"))
        dimensions = getattr(X, "ndim", None) or np.asarray(X).ndim
        on_pairs = dimensions == 3 if first else self._on_pairs
        if on_pairs:
            X = _pair_array(X)
            y = validate_data(self, X[:, 0], y, reset=first)[1]
            if len(set(checks.pair_labels(y, len(X)) > 0)) < len(np.unique(y)):
                raise ValueError("label dissimilar pairs with either 0 or -1, not both")
        else:
            X, y = validate_data(self, X, y, reset=first, dtype=np.float64)
        check_classification_targets(y)
        self._on_pairs = on_pairs
        if first:
            items = X.reshape(-1, X.shape[-1])
            self._scaling = auto_scaling(items) if self.scale == "auto" else None
        return self._scaled(X), y

    def _scaled(self, X: Floats) -> Floats:
        if self._scaling is None:
            return X
        centre, gain = self._scaling
        constant = np.full((*X.shape[:-1], 1), math.sqrt(np.count_nonzero(centre)))
        return np.concatenate([(X - centre) * gain, constant], axis=-1)

    def _query(self, X: Any, pairs: bool) -> Any:
        check_is_fitted(self)
        if pairs:
            validate_data(self, (X := _pair_array(X))[:, 0], reset=False)
        else:
            X = validate_data(self, X, reset=False, dtype=np.float64)
        return self._scaled(X)

    def _targets(self, codes: Ints) -> list[Ints]:
        """The labels that each matrix learns from."""
        if self.multi_class == "joint" or len(self.classes_) < 3:
            return [codes]
        return [(codes == code).astype(np.int64) for code in range(len(self.classes_))]

    def _problems(self, X: Floats, codes: Ints, first: int = 0) -> list[Ints]:
        """For each matrix, rows of (left, right, label) that index the items in X."""
        if self._on_pairs:
            items = np.arange(2 * len(X)).reshape(-1, 2)
            return [np.column_stack([items, self.classes_[codes] > 0])]
        return [mine(unit_rows(X), target, self.n_pairs, first) for target in self._targets(codes)]

    @property
    def _margin(self) -> float:
        return self.margin if self.margin is not None else 0.3 if self._on_pairs else 0.05

    def _learner(self, slack: Any, average: str) -> PairMatrixLearner:
        settings: dict[str, Any] = {"margin": self._margin, "slack": slack, "average": average}
        settings["scale"] = "none"
        settings |= {} if self.max_step is None else {"max_step": self.max_step}
        return (
            FactoredGCosLA(**settings)
            if self.step == "factored"
            else GCosLA(rule=self.step, **settings)
        )

    def _trained(
        self, X: Floats, problems: list[Ints], slack: Any, seed: int
    ) -> list[PairMatrixLearner]:
        learners = [self._learner(slack, "uniform") for _ in problems]
        for learner, pairs in zip(learners, problems, strict=True):
            random = np.random.default_rng(seed)
            epochs = self.epochs or min(50, math.ceil(_STEPS / max(1, len(pairs))))
            order = np.concatenate([random.permutation(len(pairs)) for _ in range(epochs)])
            last = self.average_last
            skipped = max(
                0, len(order) - math.ceil(last * len(order) if isinstance(last, float) else last)
            )
            _learn(learner, X, pairs[order[:skipped]])
            cast(MatrixModel, trainer_of(learner).model).set(
                averaged=0
            )  # The average starts again.
            _learn(learner, X, pairs[order[skipped:]])
        return learners

    def _chosen_slack(self, X: Floats, codes: Ints, seed: int) -> float:
        order = np.random.default_rng(seed).permutation(len(X))
        held, rest = np.split(order, [int(self.validation_fraction * len(X))])
        if len(held) < 5:
            return 0.0
        problems = self._problems(X[rest], codes[rest])

        def quality(share: float) -> tuple[float, float]:
            try:
                learners = self._trained(X[rest], problems, share * self._margin, seed)
            except OverflowError:
                return -1.0, 0.0
            shares = self._probabilities(learners, X[held], X[rest], codes[rest])
            if self._on_pairs:
                return float(np.nan_to_num(exact_area(codes[held] > 0, shares[:, -1]))), 0.0
            return (shares.argmax(axis=1) == codes[held]).mean(), shares[
                range(len(held)), codes[held]
            ].mean()

        return max(_SLACKS, key=quality) * self._margin

    def _probabilities(
        self, learners: list[PairMatrixLearner], X: Floats, rows: Floats, codes: Ints
    ) -> Floats:
        if self._on_pairs:
            q = learners[0].predict_proba_many(X)[True]
            return np.column_stack([1 - q, q]) if len(self.classes_) > 1 else np.ones((len(q), 1))
        classes = len(self.classes_) if len(learners) == 1 else 2
        votes = [
            vote(
                learner.embed(X),
                learner.embed(rows),
                target,
                classes,
                self.n_neighbors,
                self.rule == "symmetric",
            )
            for learner, target in zip(learners, self._targets(codes), strict=True)
        ]
        if len(votes) == 1:
            return votes[0]
        # Where no class wins its own vote, the symmetric rule still says which comes closest.
        closeness = [
            vote(learner.embed(X), learner.embed(rows), target, 2, self.n_neighbors, True)
            for learner, target in zip(learners, self._targets(codes), strict=True)
        ]
        shares: Floats = (np.array(votes) + 1e-3 * np.array(closeness))[:, :, 1].T
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


def _pair_array(X: Any) -> Any:
    pairs = check_array(X, dtype=np.float64, allow_nd=True)
    if pairs.ndim != 3 or pairs.shape[1] != 2:
        raise ValueError(f"pairs have shape (n, 2, features), not {pairs.shape}")
    return pairs


def _learn(learner: PairMatrixLearner, X: Floats, pairs: Ints) -> None:
    items = X.reshape(-1, X.shape[-1])
    for start in range(0, len(pairs), 10_000):
        left, right, labels = pairs[start : start + 10_000].T
        learner.learn_many((items[left], items[right]), labels)
