"""From a batch to runs of valid rows, each of which takes one kernel call."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._base.types import Array
from .._inputs.encoders import Encoded
from .._inputs.features import Features
from .._inputs.records import Columns, Part, Record, Rows, size
from .admission import Admitted, are_ignored
from .trainer import Trainer

NO_TIME = "the record has no event time, which a window by time needs"


class Run(NamedTuple):
    """Consecutive valid records that are all learned, or all scored."""

    indices: list[int]  # Each record's place in the batch.
    records: Columns
    teaches: bool
    features: Features


class Limits(Protocol):
    """What a window asks of the records that it is to keep."""

    needs_time: bool

    def check_width(self, width: int) -> None: ...


class Feeder:
    """Checks a batch, and lines its records up in runs that each take one kernel call.

    Each run must be learned before the next is asked for, since the model grows between them.

    A feature joins the model with the first labelled record that has it, and no sooner.
    """

    def __init__(self, trainer: Trainer, learn: bool = True, window: Limits | None = None) -> None:
        self._trainer, self._learn, self._window = trainer, learn, window
        self._needs_time = bool(window and window.needs_time)
        self.rejected: list[tuple[int, str]] = []
        self._features, self._teaches = trainer.model.features, False  # Those of the run in hand.
        self._indices: list[int] = []
        self._parts: list[Columns] = []
        self._singles: list[tuple[Encoded, Record]] = []

    def check_width(self, width: int) -> None:
        self._trainer.model.check_width(width)
        if self._window:
            self._window.check_width(width)

    def runs(self, parts: Iterable[Part], index: int = 0) -> Iterator[Run]:
        for part in parts:
            if isinstance(part, str):
                self.rejected.append((index, part))
            elif isinstance(part, Columns):
                yield from self._columns(part, index)
            else:
                yield from self._record(part, index)
            index += size(part)
        yield from self._flush()

    def _record(self, record: Record, index: int) -> Iterator[Run]:
        trainer, teaches = self._trainer, self._learn and record.label is not None
        try:
            if len(record.items) != trainer.sides:
                kinds = ("a pair", "items") if trainer.sides == 1 else ("a single item", "pairs")
                raise ValueError(
                    "the record is {}, but this model learns from labelled {}".format(*kinds)
                )
            if teaches:
                if self._needs_time and record.time is None:
                    raise ValueError(NO_TIME)
                trainer.check_label(record.label)
                admitted = trainer.admit(record.items, self.check_width)
            else:
                admitted = Admitted(trainer.encode(record.items), False)
        except ValueError as error:
            self.rejected.append((index, str(error)))
            return
        if teaches != self._teaches or admitted.encoded.features is not self._features:
            yield from self._switch(admitted.encoded.features, teaches)
        if teaches:
            trainer.make_room(admitted, record.items[0])
        self._indices.append(index)
        self._singles.append((admitted.encoded, record))
        if teaches and trainer.sides == 1 and any(trainer.are_new([record.label])):
            yield from self._flush()

    def _columns(self, columns: Columns, index: int) -> Iterator[Run]:
        """Records that would change more than the model's numbers go one at a time."""
        start, span = 0, len(columns)
        while start < len(columns):
            ahead = columns[start : start + span]
            teaching = np.full(len(ahead), self._learn)
            if self._learn and ahead.labels.dtype == object:
                teaching = np.not_equal(ahead.labels, np.array(None))
            features, values, plain = self._arranged(ahead, teaching)
            count = len(ahead) if plain.all() else int(plain.argmin())
            changes = np.flatnonzero(np.diff(teaching[:count])) + 1
            for first, stop in zip([0, *changes], [*changes, count], strict=True) if count else ():
                teaches = bool(teaching[first])
                own = self._trainer.model.features if teaches else features
                yield from self._switch(own, teaches)
                part = ahead[first:stop]
                part.names = own.names
                part.rows.values = np.ascontiguousarray(values[first:stop, :, : own.width])
                if teaches:
                    self._trainer.guard.saw(own, part.rows.values)
                self._gather()
                self._parts.append(part)
                self._indices += range(index + start + first, index + start + stop)
            start, span = start + count, 2 * count + 8
            if count < len(ahead):
                yield from self._record(columns.record(start), index + start)
                start += 1

    def _arranged(self, columns: Columns, teaching: Array) -> tuple[Features, Array, Array]:
        """The rows in the model's order, and which of them it takes as they are."""
        trainer, model, values = self._trainer, self._trainer.model, columns.rows.values
        try:
            if values.shape[1] != trainer.sides or not trainer.takes_columns(columns.names):
                raise ValueError
            features, values = model.features.arranged(columns.names, values)
        except ValueError:  # Taken singly, each gets its reason.
            return model.features, values, np.zeros(len(columns), bool)
        unusual: Any = ~np.isnan(values[:, :, model.features.width :]).all(axis=(1, 2))
        unusual |= trainer.guard.takes_singly()
        unusual |= trainer.are_new(columns.labels)
        if self._needs_time:
            unusual |= np.isnan(columns.times)
        if are_ignored(model, features.names[model.features.width :]):
            features = model.features
        return features, values, ~(teaching & unusual)

    def _switch(self, features: Features, teaches: bool) -> Iterator[Run]:
        if teaches != self._teaches or features is not self._features:
            yield from self._flush()
            self._features, self._teaches = features, teaches

    def _gather(self) -> None:
        """Turn the single records in hand into columns."""
        if not self._singles:
            return
        encoded, records = zip(*self._singles, strict=True)
        shape = len(records), self._trainer.sides, self._features.width
        rows = Rows.numeric(np.ndarray(shape, buffer=bytearray().join(e.packed for e in encoded)))
        _, labels, ids, times, *_ = zip(*records, strict=True)
        part = Columns.anonymous(self._features.names, rows, np.fromiter(labels, object))
        blank: Any = (None,) * shape[1]
        if any(e.texts for e in encoded):
            rows.texts[:] = [e.texts or blank for e in encoded]
        if any(ids):
            part.ids[:] = [names or blank for names in ids]
        part.times[:] = [math.nan if time is None else time for time in times]
        self._parts.append(part)
        self._singles = []

    def _flush(self) -> Iterator[Run]:
        self._gather()
        if self._parts:
            records, indices = Columns.joined(self._parts), self._indices
            self._parts, self._indices = [], []
            if self._teaches:
                records.labels = self._trainer.codes(records.labels)
            yield Run(indices, records, self._teaches, self._features)
