"""From JSON records that look just like an example, to columns.

Most streams repeat one shape. Told that shape, msgspec checks every name and value as it parses,
and builds no dicts. A record with stray names or missing values is first made to fit.
"""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, filterfalse, starmap
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import astuple

from streamsim._base.types import Floats

from . import json_message
from .fast_decoder import AT_ONCE, Column, FastDecoder
from .stray_keys import StrayKeyReader, Strays

# For each key: the names in its item, the length of its vector, "number", or None for any scalar.
Form: TypeAlias = tuple[tuple[str, tuple[str, ...] | int | str | None], ...]

_Scalar = str | int | float | bool | None


def typical(values: Sequence[Any]) -> Any:
    """The first value that is not null, but in objects the keys that most of them have."""
    objects = [value for value in values if type(value) is dict]
    if 2 * len(objects) <= len(values):
        return next((value for value in values if value is not None), None)
    counts = Counter(chain.from_iterable(objects))
    usual = (key for key, count in counts.items() if 2 * count > len(objects))
    return {key: typical([own[key] for own in objects if key in own]) for key in usual}


def _form_of(example: Mapping[str, Any], fast: FastDecoder) -> Form:
    def inside(index: int, value: Any) -> Any:
        if isinstance(value, dict | list) and (
            index in fast.layout.kept or fast.reads_number(index)
        ):
            return tuple(value) if isinstance(value, dict) else len(value)
        return "number" if fast.reads_number(index) and not isinstance(value, str) else None

    return tuple((key, inside(j, value)) for j, (key, value) in enumerate(example.items()))


def _struct(types: Iterable[tuple[str, Any]], strict: bool) -> Any:
    fields = [(f"field{j}", kind, msgspec.field(name=name)) for j, (name, kind) in enumerate(types)]
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=strict, gc=False)


@lru_cache(64)
def _type(form: Form, strict: bool) -> Any:
    def kind(inside: Any) -> Any:
        if inside == "number":
            return float
        if inside is None:
            return _Scalar
        if isinstance(inside, int):
            return tuple[(float,) * inside]  # type: ignore[misc]
        return _struct(((name, float) for name in inside), strict)

    return _struct(((key, kind(inside)) for key, inside in form), strict)


class Shape:
    """The keys and types of an example record. It raises ValueError if a name has a quote in it."""

    def __init__(
        self, example: Mapping[str, Any], fast: FastDecoder, stray_reader: StrayKeyReader
    ) -> None:
        self.fast, self.form, self._stray_reader = fast, _form_of(example, fast), stray_reader
        self.parse = msgspec.json.Decoder(_type(self.form, True)).decode
        self._lenient = _type(self.form, False)
        self._items = [
            (side, self.form[index][0], frozenset(names))
            for side, index in enumerate(fast.layout.kept)
            if isinstance(index, int) and isinstance(names := self.form[index][1], tuple)
        ]

    def fitted(self, message: bytes) -> tuple[Any, Strays | None]:
        """A message as `parse` would give it, with NaN for what is missing, and its strays."""
        value = json_message.parse_strictly(message)
        if type(value) is not dict or (strays := self._stray_reader.strays(value)) is None:
            raise ValueError
        for side, key, names in self._items:
            if type(item := value[key]) is not dict:
                raise ValueError
            for name in filterfalse(names.__contains__, item):
                strays[side][name] = item[name]
        try:
            parsed = msgspec.convert(value, self._lenient)
        except ValueError:
            parsed = msgspec.convert(self._filled(value), self._lenient)
        if not any(strays):
            return parsed, None
        return parsed, list(map(self.fast.layout.features.stray_numbers, strays))

    def _filled(self, value: dict[str, Any]) -> dict[str, Any]:
        def number(cell: Any) -> Any:
            return math.nan if cell is None else cell

        for _, key, names in self._items:
            value[key] = {name: number(value[key].get(name)) for name in names}
        cells = {key: value.get(key) for key, _ in self.form}
        return cells | {key: number(cells[key]) for key, inside in self.form if inside == "number"}


class Parsed:
    """The messages that have a shape, as columns."""

    def __init__(self, messages: Sequence[Any], shape: Shape, limit: int) -> None:
        parse, form = shape.parse, shape.form
        self._form, self._has_gaps = form, False
        self.places: list[int] = []
        self._columns: list[list[Any]] = [[] for _ in form]
        strays, own = np.empty(len(messages), object), None
        for start in range(0, len(messages), AT_ONCE):
            rows = []
            for place, message in enumerate(messages[start : start + AT_ONCE], start):
                try:
                    if len(message) > limit:
                        continue
                    try:
                        parsed = None if own else parse(message)  # Strays seldom come alone.
                    except ValueError:
                        parsed = None
                    if parsed is None:
                        parsed, own = shape.fitted(message)
                        strays[place], self._has_gaps = own, True
                    rows.append(astuple(parsed))
                    self.places.append(place)
                except (ValueError, TypeError):
                    pass
            for column, cells, (_, inside) in zip(
                self._columns, zip(*rows, strict=True), form, strict=False
            ):
                if isinstance(inside, int | tuple):
                    items = cells if isinstance(inside, int) else map(astuple, cells)
                    cells = tuple(starmap(struct.Struct(f"{_width(inside)}d").pack, items))
                column += cells
        self.strays = strays[self.places] if any(strays) else None

    def column(self, index: int) -> Column:
        cells, inside = self._columns[index], self._form[index][1]
        if inside is None:
            return cells
        if isinstance(inside, str):
            return self._masked(np.array(cells))
        values = np.frombuffer(b"".join(cells)).reshape(len(cells), _width(inside))
        if isinstance(inside, int):
            return values
        return dict(zip(inside, self._masked(np.ascontiguousarray(values.T)), strict=True))

    def _masked(self, values: Floats) -> Floats:
        gaps = self._has_gaps and np.isnan(values)
        return np.ma.masked_array(values, gaps) if np.any(gaps) else values


def _width(inside: int | tuple[str, ...]) -> int:
    return inside if isinstance(inside, int) else len(inside)
