"""From a batch to runs of valid rows, each of which takes one kernel call."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array
from .._inputs.features import Features
from .._inputs.records import Columns, Part, Record, Rows, size
from .._models.matrices.neighbors import Neighbors
from .._models.model import Encoded, Model
from .admission import admit, are_ignored, note_order

NO_TIME = "the record has no event time, which a window by time needs"


class Run(NamedTuple):
    """Consecutive valid records that are all learned, or all scored."""

    indices: list[int]  # Each record's place in the batch.
    records: Columns
    teaches: bool
    features: Features


class Feeder:
    """Checks a batch, and lines its records up in runs that each take one kernel call.

    Each run must be learned before the next is asked for, since the model grows between them.

    A feature joins the model with the first labelled record that has it, and no sooner.
    """

    def __init__(
        self,
        model: Model,
        learn: bool = True,
        needs_time: bool = False,
        check_width: Callable[[int], None] | None = None,
    ) -> None:
        self._check_width = check_width or model.check_width
        self._model, self._learn, self._needs_time = model, learn, needs_time
        self.rejected: list[tuple[int, str]] = []
        self._features, self._teaches = model.features, False  # Those of the run in hand.
        self._indices: list[int] = []
        self._parts: list[Columns] = []
        self._singles: list[tuple[Encoded, Record]] = []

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
        model, teaches = self._model, self._learn and record.label is not None
        try:
            if len(record.items) != model.sides:
                kinds = ("a pair", "items") if model.sides == 1 else ("a single item", "pairs")
                raise ValueError(
                    "the record is {}, but this model learns from labelled {}".format(*kinds)
                )
            if teaches:
                if self._needs_time and record.time is None:
                    raise ValueError(NO_TIME)
                model.check_label(record.label)
                encoded, restarts = admit(
                    model, record.items, model.name_guard, model.features, self._check_width
                )
            else:
                encoded, restarts = model.encode(record.items), False
        except ValueError as error:
            self.rejected.append((index, str(error)))
            return
        if teaches != self._teaches or encoded.features is not self._features:
            yield from self._switch(encoded.features, teaches)
        if restarts:
            model.restart()
        if teaches and encoded.features is not model.features:
            note_order(model, model.features, encoded.features, record.items[0])
            model.grow(encoded.features)
        self._indices.append(index)
        self._singles.append((encoded, record))
        if teaches and isinstance(model, Neighbors) and record.label not in model.classes:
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
                own = self._model.features if teaches else features
                yield from self._switch(own, teaches)
                part = ahead[first:stop]
                part.names = own.names
                part.rows.values = np.ascontiguousarray(values[first:stop, :, : own.width])
                if teaches:
                    self._model.name_guard.saw(own, part.rows.values)
                self._gather()
                self._parts.append(part)
                self._indices += range(index + start + first, index + start + stop)
            start, span = start + count, 2 * count + 8
            if count < len(ahead):
                yield from self._record(columns.record(start), index + start)
                start += 1

    def _arranged(self, columns: Columns, teaching: Array) -> tuple[Features, Array, Array]:
        """The rows in the model's order, and which of them it takes as they are."""
        model, values = self._model, columns.rows.values
        try:
            if values.shape[1] != model.sides or not model.takes_columns(columns.names):
                raise ValueError
            features, values = model.features.arranged(columns.names, values)
        except ValueError:  # Taken singly, each gets its reason.
            return model.features, values, np.zeros(len(columns), bool)
        unusual: Any = ~np.isnan(values[:, :, model.features.width :]).all(axis=(1, 2))
        unusual |= model.name_guard.takes_singly()
        if self._needs_time:
            unusual |= np.isnan(columns.times)
        if isinstance(model, Neighbors):
            unusual |= [label not in model.classes for label in columns.labels]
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
        shape = len(records), self._model.sides, self._features.width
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
                records.labels = self._model.codes(records.labels)
            yield Run(indices, records, self._teaches, self._features)
