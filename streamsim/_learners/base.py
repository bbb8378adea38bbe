"""The base classes of the learners, and the way from a learner to its model and back."""

import copy
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from river import base

from .._base import archive, checks
from .._base.errors import warn
from .._base.exports import find
from .._base.locking import OwnLock, locked
from .._base.pickling import Pickled
from .._base.settings import SCALES
from .._base.types import Floats, Item, State
from .._feeding.admission import BLANK, blank_records
from .._feeding.batches import item_rows
from .._feeding.ranking import Choices
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import SIMILARITY
from .._kernels.learning.scalars import AVERAGES, LEARNED
from .._models.composite import NO_VECTORS, pair_scores
from .._models.matrices.affine_map import AffineMap
from .._models.matrices.matrix import MatrixModel
from .._models.model import Embedding, Model, PairModel, model_state
from .wrapping import parts_of

# The public class of each kind of model.
LEARNERS = {
    "gcosla": "GCosLA",
    "factored": "FactoredGCosLA",
    "kernel": "KernelGCosLA",
    "text": "TextGCosLA",
    "matcher": "Matcher",
    "knn": "KNNClassifier",
    "embedder": "Embedder",
}
# Format 3 and those before it had these as constants, and so did not store them.
_FORMER_SETTINGS = {
    "embedder": {"unit_length": True},
    "kernel": {"margin": 0.3, "scale": "standard"},
    "matcher": {"margin": 0.3, "scale": "standard", "parse_numbers": False},
}


def new_model(kind: str, params: dict[str, Any]) -> Model:
    """The learners hold the defaults and the checks."""
    return model_of(find(LEARNERS[kind])(**params))


def model_of(learner: Any) -> Model:
    """What a learner, or the learner in an `RSWindow`, has learned."""
    model: Model = parts_of(learner)[1]._model  # noqa: SLF001
    return model


def model_from_state(state: State) -> Model:
    model = new_model(state["kind"], _FORMER_SETTINGS.get(state["kind"], {}) | state["params"])
    model.restore(state)
    if "gate" in state:  # Format 1 has none.
        model.name_guard = NewNameGuard.from_state(state["gate"])
    if "choices" in state and isinstance(model, PairModel):
        model.choices = Choices.from_state(state["choices"])
    if "dissimilar" in state and isinstance(model, PairModel):
        model.note_label(state["dissimilar"])
    return model


def embedding_from_state(state: State) -> Embedding:
    return model_from_state(state).embedding() if "kind" in state else AffineMap.from_state(state)


def learner_of(model: Model, blank: Any = None) -> Any:
    """The public face of a model: a new learner, or a `blank` one that is given."""
    learner = blank or find(LEARNERS[model.kind])(**model.params)
    learner._model = model  # noqa: SLF001
    return learner


class Learner(Pickled, base.Estimator):
    """A similarity that is learned."""

    _model: Model
    _lock = OwnLock()

    def _keep(self, **params: Any) -> dict[str, Any]:
        """Check the constructor's arguments, and make them attributes, as River expects."""
        vars(self).update(params)
        return params

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting that is assigned takes effect, or is refused."""
        is_setting = "_model" in vars(self) and name in self._model.params
        if not is_setting or value == getattr(self, name):
            super().__setattr__(name, value)
        elif name in self._mutable_attributes:
            self.mutate({name: value})
        else:
            raise AttributeError(f"{name} cannot change; make a new model, as `clone` does")

    @property
    @locked
    def features(self) -> tuple[Hashable, ...]:
        """The numeric features' names, in the order of the matrix and of items given as arrays."""
        return self._model.features.names

    @property
    @locked
    def fields(self) -> list[str]:
        """The keys of the dicts that it has learned from, whether they held text or numbers."""
        return sorted(self._model.field_names())

    @locked
    def embed(self, X: Any) -> Floats:
        """Unit rows whose dot products are the similarities.

        Parameters
        ----------
        X
            Raw items: a 2-D array, a data frame or a list of items. An item with no length under
            the matrix gives a zero row. Text has no dense vector, and raises `ValueError`.

        """
        features, rows = item_rows(self._model, X)
        if not self._model.has_vectors() or rows.texts.astype(bool).any():
            raise ValueError(NO_VECTORS)
        return self._points(rows, features)

    def _points(self, rows: Rows, features: Features) -> Floats:
        model = self._model
        points = model.points(rows, features)
        if (blank := blank_records(model, features, rows[:, None])).any():
            warn(BLANK)
            points[blank] *= model.counts_unknown
        return points

    @locked
    def similarities(self, query: Item, candidates: Any) -> Floats:
        """The similarity of one item to each of many, as for re-ranking search results."""
        features, rows = item_rows(self._model, candidates)
        features, own = item_rows(self._model, [query], features)
        rows, model = rows.widened(features.width), self._model
        if not model.reads_text:
            dots: Floats = self._points(rows, features) @ self._points(own, features)[0]
            return dots.clip(-1, 1)
        pairs = np.column_stack([np.zeros(len(rows), int), 1 + np.arange(len(rows))])
        both = Rows.stacked([own, rows])
        blank = blank_records(model, features, both[:, None])[pairs].any(axis=1)
        return np.where(blank, 0, pair_scores(model, both, pairs)[:, SIMILARITY])

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """As River's. A copy that keeps what was learned may change only what `mutate` can."""
        if not include_attributes:
            return super().clone(new_params)
        copied = copy.deepcopy(self)
        changes = {n: v for n, v in (new_params or {}).items() if getattr(self, n, object()) != v}
        if fixed := changes.keys() - self._mutable_attributes:
            raise ValueError(
                f"{min(fixed)} cannot change in a model that keeps what it has learned"
            )
        copied.mutate(changes)
        return copied

    @locked
    def __getstate__(self) -> State:
        public = {
            name: value for name, value in vars(self).items() if name not in ("_model", "_lock")
        }
        return public | {
            "__model__": copy.deepcopy(model_state(self._model)),
            "format": archive.VERSION,
        }

    def __setstate__(self, pickled: State) -> None:
        attributes = dict(pickled) if "__model__" in pickled else self._from_format_1(pickled)
        archive.check_version(attributes.pop("format"), "the pickle")
        self._model = model_from_state(attributes.pop("__model__"))
        vars(self).update(self._model.params | attributes)

    def _from_format_1(self, old: State) -> State:
        """Its pickles hold the state as attributes."""
        kind, made = next((k, find(n)) for k, n in LEARNERS.items() if isinstance(self, find(n)))
        saved = {name.lstrip("_"): value for name, value in old.items() if name.startswith("_")}
        saved["features"] = saved["features"].names
        saved["scalars"] = {name: saved["scalars"][name].item() for name in LEARNED}
        params = {name: old[name] for name in made()._get_params() if name in old}
        public = {name: value for name, value in old.items() if not name.startswith("_")}
        return public | {"__model__": saved | {"kind": kind, "params": params}, "format": 1}


class MatrixLearner(Learner):
    """A generalized cosine similarity, s(x, z) = xᵀAz / √(xᵀAx · zᵀAz), with A learned."""

    _model: MatrixModel

    def _keep(self, **params: Any) -> dict[str, Any]:
        checks.choice("scale", params["scale"], SCALES)
        checks.choice("average", params.get("average", "recent"), AVERAGES)
        checks.number("half_life", params["half_life"], 0, ends="(]")
        return super()._keep(**params)

    @property
    @locked
    def matrix(self) -> Floats:
        """The running average of A, which all predictions use. Any constant coordinate is last.

        With a rank there is no average, and reading it allocates p × p floats.
        """
        return self._model.average()

    @property
    @locked
    def current_matrix(self) -> Floats:
        """The last iterate of A."""
        return self._model.iterate()
