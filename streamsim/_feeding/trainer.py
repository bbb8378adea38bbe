"""The trainer: the inside of a learner, which a window, an index and the engine work with."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, cast

import numpy as np

from .._base import checks
from .._base.types import Array, Floats, Ints, Item, State
from .._inputs.encoders import Encoded, Encoder
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.records import Columns, Rows
from .._models.matrices.neighbors import Neighbors
from .._models.model import Model, PairModel
from .admission import Admitted, admit
from .challenger import Challenger
from .choices import Choices

MOST_CLASSES = 100_000


class Trainer:
    """A model, with the encoder and the guard that records pass on their way to it.

    When learning starts again, or a challenger takes over, the model is replaced. So keep the
    trainer, and not its model.
    """

    sides: int  # Items in one record.

    def __init__(self, kind: Any, model: Model, encoder: type[Encoder] = Encoder) -> None:
        """`kind` is the name that it is saved under or, if it has none, its learner's class."""
        self.kind, self.model, self.guard, self.restarts = kind, model, NewNameGuard(), 0
        self.encoder = encoder(self.guard, model.params)

    @property
    def classes(self) -> list[Hashable]:
        """Those of labelled items, in the order of their codes."""
        return []

    def check_label(self, label: Any) -> None:
        raise NotImplementedError

    def are_new(self, labels: Sequence[Any] | Array) -> Any:
        """Which labels have no code yet."""
        return False

    def codes(self, labels: Array) -> Array:
        """Valid labels, as `learn` takes them."""
        raise NotImplementedError

    def encode(self, items: Sequence[Item], known: Features | None = None) -> Encoded:
        """Validate a record's items, by default against the model's features. Nothing changes."""
        return self.encoder.encode(items, known or self.model.features)

    def takes_columns(self, names: Sequence[Hashable]) -> bool:
        return self.encoder.takes_columns(names, self.model.features)

    def admit(self, items: Sequence[Item], check: Callable[[int], None]) -> Admitted:
        return admit(self.encoder, items, self.guard, self.model.features, check)

    def make_room(self, admitted: Admitted, item: Item) -> None:
        """Make the model ready for a record that was admitted, of which this is the first item."""
        if admitted.restarts:
            self.restart()
        if (features := admitted.encoded.features) is not self.model.features:
            self.note_order(features, item)
            self.model.grow(features)

    def note_order(self, features: Features, item: Item) -> None:
        """Note whether an item that brings new features has them all in their order."""
        if features.width > self.model.features.width:
            self.guard.is_reordered |= not features.is_order_of(item)

    def prepared(self, items: Sequence[Item]) -> Encoded:
        """Admit a labelled record, and make room for it."""
        known = self.model.features
        try:  # Most records bring nothing new.
            encoded = self.encoder.encode(items, known)
            if encoded.features is known and self.guard.counts(known, encoded.packed):
                return encoded
        except checks.WrongLength:
            pass
        self.make_room(admitted := self.admit(items, self.model.check_width), items[0])
        return admitted.encoded

    def learn(self, rows: Rows, codes: Array) -> Array:
        return self.model.learn(rows, codes)

    def takeovers(self) -> list[int]:
        """After which records of the last batch a challenger replaced the model."""
        return []

    def restart(self) -> None:
        self.model, self.restarts = type(self.model)(self.model.params), self.restarts + 1

    def warnings(self) -> list[str]:
        return [*self.guard.reports.values(), *self.model.warnings()]

    def recipe(self) -> State:
        """What makes a new learner like its own."""
        return {"kind": self.kind, "params": self.model.params}

    def state(self) -> State:
        return self.recipe() | {"gate": self.guard.state()} | self.model.state()

    def restore(self, state: State) -> None:
        self.model.restore(state)
        self.guard.restore(state.get("gate") or {"records": self.model.seen})


class PairTrainer(Trainer):
    """The trainer of a model of pairs."""

    sides = 2
    model: PairModel
    choices: Choices | None = None  # What it remembers of rankings, once it has had one.
    dissimilar: int = False  # Or -1: the label that it was last taught, and so predicts.
    labelled: Any = None  # The pairs that its state folder kept, if it was loaded from one.

    def __init__(self, kind: Any, model: PairModel, encoder: type[Encoder] = Encoder) -> None:
        super().__init__(kind, model, encoder)
        self.challenger = Challenger()

    def check_label(self, label: Any) -> None:
        checks.pair_label(label)

    def note_label(self, label: Any) -> None:
        """Of a valid label that means dissimilar."""
        self.dissimilar = -1 if label else False

    def codes(self, labels: Array) -> Array:
        """True for similar. Pairs that have weights have `signed` codes instead."""
        return labels > 0

    def learn(self, rows: Rows, codes: Array) -> Floats:
        self.model, scores = self.challenger.learn(self.model, rows, codes)
        return scores

    def takeovers(self) -> list[int]:
        return self.challenger.winners

    def restart(self) -> None:
        super().restart()
        self.choices, self.challenger = None, Challenger()

    def state(self) -> State:
        choices = {"choices": self.choices.state()} if self.choices else {}
        label = {"dissimilar": -1} if self.dissimilar else {}
        return super().state() | choices | label | {"challenger": self.challenger.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.choices = Choices.from_state(state["choices"]) if "choices" in state else None
        self.note_label(state.get("dissimilar"))
        if "challenger" in state:
            self.challenger.restore(state["challenger"], self.model)


class ItemTrainer(Trainer):
    """The trainer of a model of labelled items."""

    sides = 1
    model: Neighbors

    @property
    def classes(self) -> list[Hashable]:
        return list(self.model.classes)

    def check_label(self, label: Any) -> None:
        try:
            if label in self.model.classes:
                return
        except TypeError:
            raise ValueError(f"a class must be hashable, not {checks.brief(label)}") from None
        if label is None or label != label:
            raise ValueError(f"an item's class cannot be {label}")
        if len(self.model.classes) >= MOST_CLASSES:
            raise ValueError(f"class {checks.brief(label)} is over the limit of {MOST_CLASSES:,}")

    def are_new(self, labels: Sequence[Any] | Array) -> Any:
        return [label not in self.model.classes for label in labels]

    def codes(self, labels: Array) -> Ints:
        known = self.model.classes
        return np.array([known.setdefault(label, len(known)) for label in labels], np.int64)

    def learn_beside(self, other: Trainer, records: Columns) -> Ints:
        """Learn the records that another has just learned, with its features and its classes."""
        if self.model.seen > other.model.seen - len(records):  # The other has started again.
            self.restart()
        if self.model.features.width < other.model.features.width:
            self.model.grow(other.model.features)
        self.model.classes = cast(Neighbors, other.model).classes
        return self.model.learn(records.rows, records.labels)
