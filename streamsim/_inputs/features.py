"""From items to rows of floats, in a learner's column order."""

import math
import string
import struct
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from .._base import checks
from .._base.checks import LARGEST
from .._base.types import Floats, Item
from .names import natural_key, respelled, spelling_key
from .one_hot import categories_among, one_hot

_MOSTLY_MISSING = 8  # Features for each that an item has.
# The leading byte of each packed float, and those that it has in a number below 1e144.
_EXPONENTS = slice(7 if sys.byteorder == "little" else 0, None, 8)
_MODEST = bytes(byte for byte in range(256) if byte & 0x7F < 0x5E)


def _spelled_alike(items: list[Any], known: Mapping[Hashable, int]) -> list[Any]:
    """A name that is new is spelled as the first item that has it spells it."""
    spellings: dict[Hashable, Hashable] = {}
    for side, item in enumerate(items):
        if isinstance(item, Mapping) and (new := item.keys() - known.keys()):
            items[side] = respelled(item, spellings, known) if spellings else item
            spellings = {spelling_key(name): name for name in item if name in new} | spellings
    return items


def _is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and not value.strip())


def _numbered(item: Mapping[Any, Any]) -> dict[Any, Any]:
    return {int(k) if isinstance(k, str) and k.isdecimal() else k: v for k, v in item.items()}


class Features:
    """An immutable order of feature names. In the rows that it makes, NaN means missing."""

    def __init__(self, names: Iterable[Hashable] = ()) -> None:
        self.names = tuple(names)
        self.width = len(self.names)
        self.column = {name: j for j, name in enumerate(self.names)}
        self.are_named = any(isinstance(name, str) for name in self.names[:1])
        self._values = itemgetter(*self.names) if self.width > 1 else None
        self._pack = struct.Struct(f"{self.width}d").pack
        self._pack_pair = struct.Struct(f"{2 * self.width}d").pack_into
        self._last_extended: Features | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.names,)

    def encode(self, items: Sequence[Item]) -> tuple["Features", bytes]:
        """Validate one record's items. Return these features plus any new ones, and the rows."""
        try:
            if len(items) != 2:
                return self, b"".join(map(self._pack_plain, items))
            x, z = items
            return self, self._pack_plain(x) + self._pack_plain(z)
        except (TypeError, KeyError, OverflowError, struct.error):
            pass
        # Until they are learned, as before a first label, the same new names come again and again.
        if (last := self._last_extended) and all(
            type(item) is dict and item.keys() == last.column.keys() for item in items
        ):
            with suppress(TypeError, OverflowError, struct.error):
                return last, b"".join(map(last._pack_plain, items))  # noqa: SLF001
        items = _spelled_alike(list(map(self.respelled, items)), self.column)
        if (features := self.extended(items)) is not self:
            self._last_extended = features
        return features, b"".join(map(features.pack, items))

    def fill(self, packed: Any, x: Any, z: Any) -> bool:
        """Write the commonest pair in one go: two dicts of just these features, with no gap."""
        if type(x) is dict is type(z) and len(x) == self.width == len(z) and (own := self._values):
            try:
                self._pack_pair(packed, 0, *(own(x) + own(z)))
            except (KeyError, OverflowError, struct.error):
                return False
            return not packed[_EXPONENTS].translate(None, _MODEST)
        return False

    @cached_property
    def _blank(self) -> dict[Hashable, float]:
        return dict.fromkeys(self.names, math.nan)

    @cached_property
    def _known(self) -> frozenset[Hashable]:
        return frozenset(self.names)

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        return categories_among(self.names)

    @cached_property
    def spellings(self) -> dict[Hashable, Hashable]:
        """The name of each feature and of each category, by its `spelling_key`."""
        return {spelling_key(name): name for name in (*self.categories, *reversed(self.names))}

    def respelled(self, item: Any) -> Any:
        """An item under the names that these features have for what it holds."""
        item = item.to_dict() if hasattr(item, "to_dict") else item
        if not isinstance(item, Mapping):
            return item
        if any(map(_is_blank, item.values())):
            item = {name: value for name, value in item.items() if not _is_blank(value)}
        if self.names[:1] == (0,):  # A table calls the entries of vectors "0", "1" and so on.
            return _numbered(item)
        if not self._known.issuperset(item):
            item = respelled(item, self.spellings, self._known)
        return one_hot(item, self.categories) if self.categories else item

    def _pack_plain(self, item: Any) -> bytes:
        """The common case, quickly: no unknown feature, few missing, and every value usable."""
        kind = type(item)
        if kind is dict and len(item) == self.width and self._values:
            values = self._values(item)
        elif kind is dict and len(item) < self.width <= _MOSTLY_MISSING * len(item):
            values = (self._blank | item).values()
            if math.hypot(*item.values()) <= LARGEST:
                return self._pack(*values)
        elif kind is list:
            values = item
        elif kind is np.ndarray:
            values = item.tolist()
        else:
            raise TypeError
        if not (values and math.hypot(*values) <= LARGEST):
            raise OverflowError
        return self._pack(*values)

    def is_order_of(self, item: Any) -> bool:
        """Whether an item has its names in this order, as far as it has them."""
        columns = (
            [self.column[n] for n in item if n in self.column] if isinstance(item, Mapping) else []
        )
        return columns == sorted(columns)

    @cached_property
    def are_numbered(self) -> bool:
        """Whether the names show their own order, as `x1`, `x2` and `x3` do."""
        stems = {str(name).rstrip(string.digits) for name in self.names}
        return len(stems) < 2 and list(self.names) == sorted(self.names, key=natural_key)

    def extended(self, items: Sequence[Any]) -> "Features":
        new: set[Hashable] = set()
        for item in items:
            if isinstance(item, Mapping):
                new |= item.keys() - self.column.keys()
            elif not self.width and not new:
                new.update(range(len(checks.vector(item))))
        return Features([*self.names, *sorted(new, key=natural_key)]) if new else self

    def pack(self, item: Any) -> bytes:
        if not isinstance(item, Mapping):
            row = checks.vector(item)
            checks.length(len(row), self.width)
        else:
            row = [math.nan] * self.width
            for name, value in item.items():
                plain = type(value) is float and -LARGEST <= value <= LARGEST
                row[self.column[name]] = value if plain else checks.feature_value(name, value)
        return self._pack(*row)

    def arranged(self, names: Sequence[Hashable], values: Floats) -> tuple["Features", Floats]:
        """Put named columns in order. Return these features plus any new ones, and the rows."""
        if isinstance(names, range):
            features = self if self.width else Features(names)
            checks.length(len(names), features.width)
            return features, values
        if names == self.names:
            return self, values
        own = self.respelled(dict.fromkeys(names, 0.5))
        features = self.extended([own])
        rows = np.full((*values.shape[:-1], features.width), np.nan)
        rows[..., [features.column[name] for name in own]] = values
        return features, rows
