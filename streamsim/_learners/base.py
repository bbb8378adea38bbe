"""The base classes of the learners, and the way from a learner to its model and back."""

import copy
from collections.abc import Hashable
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from river import base

from .._base import checks
from .._base.errors import warn
from .._base.locking import OwnLock, locked
from .._base.pickling import Pickled
from .._base.settings import LEARNERS, SCALES
from .._base.types import Floats, Item, State
from .._base.upgrade import VERSION, learner_of_format_1, upgrade
from .._feeding.admission import BLANK, blank_records
from .._feeding.batches import item_rows
from .._feeding.trainer import Trainer
from .._inputs.features import Features
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import SIMILARITY
from .._kernels.learning.scalars import AVERAGES
from .._models.composite import NO_VECTORS, pair_scores
from .wrapping import parts_of


def _saved_classes() -> dict[str, str]:
    return LEARNERS | {"embedder": "streamsim:Embedder"}


def learner_class(kind: Any) -> Any:
    return resolve_name(_saved_classes()[kind]) if isinstance(kind, str) else kind


def kind_of(learner: Any) -> Any:
    """The name that a learner is saved under. One that has none is known by its class."""
    for own in type(learner).__mro__:
        for kind, path in _saved_classes().items():
            if path.endswith(f":{own.__name__}") and resolve_name(path) is own:
                return kind
    return type(learner)


def trainer_of(learner: Any) -> Trainer:
    """That of a learner, or of the learner in an `RSWindow` or a pipeline."""
    trainer: Trainer = parts_of(learner)[1]._trainer  # noqa: SLF001
    return trainer


def learner_from_state(state: State) -> "Learner":
    learner: Learner = learner_class(state["kind"])(**state["params"])
    trainer_of(learner).restore(state)
    return learner


class Learner(Pickled, base.Estimator):
    """A similarity that is learned."""

    _trainer: Trainer
    _lock = OwnLock()

    @property
    def _model(self) -> Any:
        return self._trainer.model

    def _keep(self, **params: Any) -> dict[str, Any]:
        """Check the constructor's arguments, and make them attributes, as River expects."""
        vars(self).update(params)
        return params

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting that is assigned takes effect, or is refused."""
        is_setting = "_trainer" in vars(self) and name in self._model.params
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
        return tuple(self._model.features.names)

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
        features, rows = item_rows(self._trainer, X)
        if not self._model.has_vectors() or rows.texts.astype(bool).any():
            raise ValueError(NO_VECTORS)
        return self._points(rows, features)

    def _points(self, rows: Rows, features: Features) -> Floats:
        model = self._trainer.model
        points = model.points(rows, features)
        if (blank := blank_records(model, features, rows[:, None])).any():
            warn(BLANK)
            points[blank] *= model.counts_unknown
        return points

    @locked
    def similarities(self, query: Item, candidates: Any) -> Floats:
        """The similarity of one item to each of many, as for re-ranking search results."""
        features, rows = item_rows(self._trainer, candidates)
        features, own = item_rows(self._trainer, [query], features)
        rows, model = rows.widened(features.width), self._model
        if not self._trainer.encoder.reads_text:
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
        saved = {"__model__": copy.deepcopy(self._trainer.state()), "format": VERSION}
        return {n: own for n, own in vars(self).items() if n not in ("_trainer", "_lock")} | saved

    def __setstate__(self, pickled: State) -> None:
        own = dict(pickled)
        if "__model__" not in own:
            kind = kind_of(self)
            own = learner_of_format_1(own, kind, learner_class(kind)()._get_params())
        state = upgrade({"learner": own.pop("__model__")}, own.pop("format"))["learner"]
        trainer = trainer_of(learner_from_state(state))
        vars(self).update(trainer.model.params | own, _trainer=trainer)


class MatrixLearner(Learner):
    """A generalized cosine similarity, s(x, z) = xᵀAz / √(xᵀAx · zᵀAz), with A learned."""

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
        return np.asarray(self._model.average())

    @property
    @locked
    def current_matrix(self) -> Floats:
        """The last iterate of A."""
        return np.asarray(self._model.iterate())
