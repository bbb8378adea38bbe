"""Encoders: each checks a record's items, and turns them into the rows that a model takes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from .._base import checks
from .._base.types import Item
from .features import Features
from .mixed_items import has_only_numbers, numbers_among, split, text_of
from .name_guard import NewNameGuard
from .names import spelling_key
from .records import Rows, Text

_ARRAYS = list, tuple, np.ndarray


class Encoded(msgspec.Struct):
    """One record's valid items. A Struct is several times as quick to make as a NamedTuple."""

    features: Features  # Those that were known, and then any new ones.
    packed: bytes | bytearray
    texts: Sequence[Text] = ()

    def rows(self, sides: int) -> Rows:
        shape = 1, sides, self.features.width
        rows = Rows.numeric(np.ndarray(shape, float, bytearray(self.packed)))
        if self.texts:
            rows.texts[0] = self.texts
        return rows


class Encoder:
    """The encoder of items that are numbers. It changes nothing."""

    reads_text = False

    def __init__(self, guard: NewNameGuard, params: dict[str, Any]) -> None:
        self._guard, self._params = guard, params

    def encode(self, items: Sequence[Item], known: Features) -> Encoded:
        if type(items[0]) is not dict or type(items[-1]) is not dict:
            self._check_order(items, known)
        offered, packed = known.encode(items)
        return Encoded(offered, packed)

    def takes_columns(self, names: Sequence[Hashable], known: Features) -> bool:
        """Whether `encode` would leave numbers under these names as they are."""
        if isinstance(names, range):
            return self._takes_arrays(known)
        categories = {*map(spelling_key, known.categories)}
        return not categories or categories.isdisjoint(map(spelling_key, names))

    def _takes_arrays(self, known: Features) -> bool:
        """Not if the features' names came in one order, and are kept in another."""
        return not (known.are_named and self._guard.is_reordered) or known.are_numbered

    def _check_order(self, items: Sequence[Item], known: Features) -> None:
        if any(isinstance(item, _ARRAYS) for item in items) and not self._takes_arrays(known):
            raise ValueError(
                f"the model has named features ({checks.listed(map(str, known.names))}), "
                "and an array does not say which value is which; give a dict or a data frame"
            )


class TextEncoder(Encoder):
    """The encoder that takes all of an item as text."""

    reads_text = True

    def encode(self, items: Sequence[Item], known: Features) -> Encoded:
        return Encoded(known, b"", list(map(text_of, items)))

    def takes_columns(self, names: Sequence[Hashable], known: Features) -> bool:
        return False


class MixedEncoder(Encoder):
    """The encoder of items that mix text, numbers and vectors."""

    reads_text = True

    def encode(self, items: Sequence[Item], known: Features) -> Encoded:
        if all(map(has_only_numbers, items)):
            return Encoded(*known.encode(items))
        numbers, texts = zip(*(split(self._parsed(item, known)) for item in items), strict=True)
        self._check_order(numbers, known)
        for item, own, text in zip(items, numbers, texts, strict=True):
            if own is not item and not text and isinstance(item, _ARRAYS):
                known = known.encode([[0.0] * len(item)])[0]  # A vector with gaps.
                self._check_order([item], known)
        return Encoded(*known.encode(numbers), texts if any(texts) else ())

    def takes_columns(self, names: Sequence[Hashable], known: Features) -> bool:
        return not isinstance(names, range) or self._takes_arrays(known)

    def _parsed(self, item: Any, known: Features) -> Any:
        """With numbers in place of the strings that stand for some."""
        item = item.to_dict() if hasattr(item, "to_dict") else item
        if not isinstance(item, Mapping):
            return item
        names = numbers_among(item) if self._params["parse_numbers"] else []
        for name, value in item.items() if known.width else ():
            is_number = type(value) is str and checks.shows_number(value)
            if is_number and spelling_key(name) in known.spellings:
                names.append(name)
        return {**item, **{name: float(item[name]) for name in names}} if names else item
