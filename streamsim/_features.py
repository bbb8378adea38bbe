"""From items to rows of floats, in a learner's column order."""

import math
import struct
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import Struct

from . import _checks
from ._checks import LARGEST
from ._names import natural_key
from ._one_hot import categories_among, one_hot
from ._types import Floats, Item


class Packed(Struct, gc=False):
    """A record's items as the bytes of their rows, from a decoder that has checked every value.

    A learner with just these features takes the bytes as they are. Others see the items.
    """

    names: tuple[str, ...] | range  # A range stands for vectors.
    rows: bytes

    def __len__(self) -> int:
        return len(self.rows) // (8 * len(self.names))

    def __iter__(self) -> Iterator[Any]:
        for row in struct.iter_unpack(f"{len(self.names)}d", self.rows):
            yield (
                list(row) if type(self.names) is range else dict(zip(self.names, row, strict=True))
            )


def _numbered(item: Any) -> Any:
    if not isinstance(item, Mapping):
        return item
    return {int(k) if isinstance(k, str) and k.isdecimal() else k: v for k, v in item.items()}


class Features:
    """An immutable order of feature names. In the rows that it makes, NaN means missing."""

    def __init__(self, names: Iterable[Hashable] = ()) -> None:
        self.names = tuple(names)
        self.width = len(self.names)
        self.column = {name: j for j, name in enumerate(self.names)}
        self._values = itemgetter(*self.names) if self.width > 1 else None
        self.pair = np.empty((1, 2, self.width))  # Where `learn_one` stages its rows.
        self.pair_bytes = self.pair.reshape(-1).view(np.uint8).data
        self._orders = self.names, range(self.width)
        self._pack = struct.Struct(f"{self.width}d").pack

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.names,)

    def encode(self, items: Sequence[Item] | Packed) -> tuple["Features", bytes]:
        """Validate one record's items. Return these features plus any new ones, and the rows."""
        if isinstance(items, Packed):
            return (self, items.rows) if items.names in self._orders else self.encode(list(items))
        try:
            if len(items) == 2:
                return self, self._pack_complete(items[0]) + self._pack_complete(items[1])
            return self, b"".join(map(self._pack_complete, items))
        except (TypeError, KeyError, OverflowError, struct.error):
            pass
        items = list(map(self.respelled, items))
        features = self.extended(items)
        return features, b"".join(map(features._pack_any, items))

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        return categories_among(self.names)

    def respelled(self, item: Any) -> Any:
        """An item under the names that these features have for what it holds."""
        item = item.to_dict() if hasattr(item, "to_dict") else item
        if self.names[:1] == (0,):  # A table calls the entries of vectors "0", "1" and so on.
            return _numbered(item)
        return one_hot(item, self.categories) if self.categories else item

    def _pack_complete(self, item: Any) -> bytes:
        """The common case, quickly: every known feature, no other, and every value usable."""
        kind = type(item)
        if kind is dict and len(item) == self.width and self._values:
            values = self._values(item)
        elif kind is list:
            values = item
        elif kind is np.ndarray:
            values = item.tolist()
        else:
            raise TypeError
        if not (values and math.hypot(*values) <= LARGEST):
            raise OverflowError
        return self._pack(*values)

    def extended(self, items: Sequence[Any]) -> "Features":
        new: set[Hashable] = set()
        for item in items:
            if isinstance(item, Mapping):
                new |= item.keys() - self.column.keys()
            elif not self.width and not new:
                new.update(range(len(_checks.vector(item))))
        return Features([*self.names, *sorted(new, key=natural_key)]) if new else self

    def _pack_any(self, item: Any) -> bytes:
        if not isinstance(item, Mapping):
            row = _checks.vector(item)
            _checks.length(len(row), self.width)
        else:
            row = [math.nan] * self.width
            for name, value in item.items():
                plain = type(value) is float and -LARGEST <= value <= LARGEST
                row[self.column[name]] = value if plain else _checks.feature_value(name, value)
        return self._pack(*row)

    def respelled_table(self, X: Any) -> Any:
        if hasattr(X, "columns") and not self.categories.keys().isdisjoint(X.columns):
            X = frame_items(X)
        return list(map(self.respelled, X)) if isinstance(X, list | tuple) else X

    def table(self, X: Any) -> tuple["Features", Floats]:
        """Validate many items: a 2-D array, a data frame, or a sequence of items."""
        return self.rows_of(self.respelled_table(X))

    def rows_of(self, X: Any) -> tuple["Features", Floats]:
        """As `table`, for what `respelled_table` returned."""
        if hasattr(X, "columns"):
            return self.columns(list(X.columns), _checks.matrix(X.to_numpy()))
        if isinstance(X, list) and (not X or any(isinstance(x, Mapping) for x in X)):
            features = self.extended(X)
            packed = bytearray().join(features.encode([item])[1] for item in X)
            return features, np.frombuffer(packed).reshape(len(X), features.width)
        rows = _checks.matrix(X)
        features = self if self.width else Features(range(rows.shape[1]))
        _checks.length(rows.shape[1], features.width)
        return features, rows

    def columns(self, names: Sequence[Hashable], values: Floats) -> tuple["Features", Floats]:
        """Put named columns in order."""
        if len(set(names)) < len(names):
            raise ValueError("two columns have the same name")
        features = self.extended([dict.fromkeys(names)])
        rows = np.full((len(values), features.width), np.nan)
        rows[:, [features.column[name] for name in names]] = values
        return features, rows


def frame_items(frame: Any) -> list[dict[Hashable, Any]]:
    return [dict(zip(frame.columns, row, strict=True)) for row in frame.to_numpy().tolist()]


def widen(rows: Floats, width: int) -> Floats:
    """Add missing features at the end of each row."""
    if rows.shape[-1] == width:
        return rows
    wider = np.full((*rows.shape[:-1], width), np.nan)
    wider[..., : rows.shape[-1]] = rows
    return wider
