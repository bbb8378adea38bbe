"""Records on their way to a model: one at a time, as columns, and once they are valid."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple, Self, TypeAlias

import msgspec
import numpy as np

from .._base.types import Array, Floats, Ints, State

Text: TypeAlias = dict[str, str] | None  # An item's fields that hold text.


class Kind(Enum):
    """What a record is."""

    PAIR, ITEM, RANKING, LATE_LABEL = range(4)


_BY_LENGTH = Kind.LATE_LABEL, Kind.ITEM, Kind.PAIR


class Record(NamedTuple):
    """One entry of a stream: its items, and its label if it has one.

    A ranking's items are the query, the chosen item, those `skipped`, and any other candidates.
    """

    items: tuple[Any, ...]
    label: Any = None
    ids: tuple[str | None, ...] | None = None
    time: float | None = None
    key: str | None = None  # What joins a pair to its label.
    kept: dict[str, Any] | None = None  # Fields to copy to its score.
    skipped: int | None = None  # Only a ranking has a count of them.

    @property
    def kind(self) -> Kind:
        return _BY_LENGTH[len(self.items)] if self.skipped is None else Kind.RANKING

    @property
    def is_lesson(self) -> bool:
        """Whether it can be learned as it is: it has a label, and the items that go with it."""
        return self.label is not None and bool(self.items)

    @property
    def sides(self) -> int:
        return len(self.items) if self.skipped is None else 2


class Rows(msgspec.Struct):
    """Valid items, in an array of any shape."""

    values: Floats  # That shape × features, with NaN for a missing one.
    texts: Array  # A `Text` for each item.

    @classmethod
    def numeric(cls, values: Floats) -> Self:
        return cls(values, np.empty(values.shape[:-1], object))

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> Self:
        """The features of each part begin with those of any narrower one."""
        width = max(part.values.shape[-1] for part in parts)
        values = np.concatenate([widen(part.values, width) for part in parts])
        return cls(values, np.concatenate([part.texts for part in parts]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.values[index], self.texts[index])

    def widened(self, width: int) -> "Rows":
        return Rows(widen(self.values, width), self.texts)


def row_keys(rows: Floats) -> list[bytes]:
    if not rows.size:
        return [b""] * len(rows)
    signless = np.ascontiguousarray(rows + 0.0)  # Adding 0 turns -0.0 into 0.0.
    return list(signless.view(f"V{8 * rows.shape[1]}").ravel().tolist())


def item_keys(items: Rows) -> list[bytes]:
    return [
        key + repr(sorted(text.items())).encode() if text else key
        for key, text in zip(row_keys(items.values), items.texts, strict=True)
    ]


def rows_state(rows: Rows) -> State:
    texts = rows.texts.ravel().tolist()
    return {"rows": rows.values} | ({"texts": texts} if any(texts) else {})


def rows_from_state(state: State) -> Rows:
    rows = Rows.numeric(state["rows"])
    if "texts" in state:
        rows.texts.flat[:] = state["texts"]
    return rows


def widen(values: Floats, width: int) -> Floats:
    """Add missing features at the end of each row, or drop any past the width."""
    if values.shape[-1] >= width:
        return values[..., :width]
    wider = np.full((*values.shape[:-1], width), np.nan)
    wider[..., : values.shape[-1]] = values
    return wider


@dataclass(slots=True)
class Columns:
    """Consecutive valid records with the same features, as parallel arrays."""

    names: Sequence[Hashable]  # A range stands for vectors.
    rows: Rows  # n × sides.
    labels: Array  # None where there is none. Once a model has admitted them, its codes.
    ids: Array  # n × sides, each text or None.
    times: Floats  # Seconds, or NaN.

    @classmethod
    def anonymous(cls, names: Sequence[Hashable], rows: Rows, labels: Array) -> Self:
        ids = np.empty(rows.texts.shape, object)
        return cls(names, rows, labels, ids, np.full(len(rows), np.nan))

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        """The names of each part begin with those of the one before."""
        if len(parts) == 1:
            return parts[0]
        rest = zip(*((part.labels, part.ids, part.times) for part in parts), strict=True)
        rows = Rows.stacked([part.rows for part in parts])
        return cls(parts[-1].names, rows, *map(np.concatenate, rest))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | Array) -> "Columns":
        rest = self.labels[index], self.ids[index], self.times[index]
        return Columns(self.names, self.rows[index], *rest)

    def record(self, i: int) -> Record:
        items: list[Any] = self.rows.values[i].tolist()
        if not isinstance(self.names, range):
            items = [
                {name: v for name, v in zip(self.names, row, strict=True) if v == v} | (text or {})
                for row, text in zip(items, self.rows.texts[i], strict=True)
            ]
        ids, time = tuple(self.ids[i]), self.times.item(i)
        return Record(
            tuple(items),
            self.labels.item(i),
            ids if any(ids) else None,
            None if math.isnan(time) else time,
        )


# A batch is a sequence of these. Text in place of a record is the reason that it can't be used.
Part: TypeAlias = Columns | Record | str


def size(part: Part) -> int:
    return len(part) if type(part) is Columns else 1


def singly(parts: Iterable[Part]) -> Iterator[Record | str]:
    for part in parts:
        if isinstance(part, Columns):
            yield from map(part.record, range(len(part)))
        else:
            yield part


def event_times(parts: Iterable[Part]) -> Floats:
    """Each record's seconds, or NaN."""
    times = (
        part.times.tolist() if isinstance(part, Columns) else [getattr(part, "time", None)]
        for part in parts
    )
    return np.array(list(chain.from_iterable(times)), float)


def cut(parts: Sequence[Part], count: int) -> tuple[list[Part], list[Part]]:
    """The first so many records, and the rest."""
    for index, part in enumerate(parts):
        if count < size(part):
            if count and isinstance(part, Columns):
                return [*parts[:index], part[:count]], [part[count:], *parts[index + 1 :]]
            return list(parts[:index]), list(parts[index:])
        count -= size(part)
    return list(parts), []


def reordered(parts: Sequence[Part], order: Ints) -> list[Part]:
    """The records at these places. Those that are in columns stay so, if their features agree."""
    regular = [part for part in parts if isinstance(part, Columns)]
    if not regular or any(part.names != regular[0].names for part in regular):
        records = list(singly(parts))
        return [records[place] for place in order.tolist()]
    others = [part for part in parts if not isinstance(part, Columns)]
    is_regular = np.repeat([isinstance(part, Columns) for part in parts], list(map(size, parts)))
    ranks = np.where(is_regular, is_regular.cumsum(), (~is_regular).cumsum())[order] - 1
    columns, start = Columns.joined(regular), 0
    found: list[Part] = []
    for stop in [*np.flatnonzero(~is_regular[order]).tolist(), len(order)]:
        found += [columns[ranks[start:stop]]] if start < stop else []
        found += [others[ranks[stop]]] if stop < len(order) else []
        start = stop + 1
    return found
