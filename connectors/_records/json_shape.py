"""From JSON records that look just like an example, to columns.

Most streams repeat one shape. Told that shape, msgspec checks every name and value as it parses,
and builds no dicts. A record with missing values is first made to fit.
"""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, starmap
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import astuple

from streamsim._base.types import Floats

from . import json_message
from .fast_decoder import AT_ONCE, Column, FastDecoder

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


def _struct(types: Iterable[tuple[str, Any]]) -> Any:
    fields = [(f"field{j}", kind, msgspec.field(name=name)) for j, (name, kind) in enumerate(types)]
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=True, gc=False)


@lru_cache(64)
def _type(form: Form) -> Any:
    def kind(inside: Any) -> Any:
        if inside == "number":
            return float
        if inside is None:
            return _Scalar
        if isinstance(inside, int):
            return tuple[(float,) * inside]  # type: ignore[misc]
        return _struct((name, float) for name in inside)

    return _struct((key, kind(inside)) for key, inside in form)


class Shape:
    """The keys and types of an example record. It raises ValueError if a name has a quote in it."""

    def __init__(self, example: Mapping[str, Any], fast: FastDecoder) -> None:
        self.fast, self.form = fast, _form_of(example, fast)
        self._type = _type(self.form)
        self.parse = msgspec.json.Decoder(self._type).decode

    def filled(self, message: bytes) -> Any:
        """A message as `parse` would give it, with NaN for the numbers that are missing."""
        value = json_message.parse_strictly(message)
        for key, inside in self.form if type(value) is dict else ():
            if isinstance(inside, tuple) and type(item := value.get(key)) is dict:
                value[key] = item | {name: math.nan for name in inside if item.get(name) is None}
            elif inside == "number" and value.get(key, 0) is None:
                value[key] = math.nan
        return msgspec.convert(value, self._type)


class Parsed:
    """The messages that have a shape, as columns."""

    def __init__(self, messages: Sequence[Any], shape: Shape, limit: int) -> None:
        parse, form = shape.parse, shape.form
        self._form, self._has_gaps = form, False
        self.places: list[int] = []
        self._columns: list[list[Any]] = [[] for _ in form]
        for start in range(0, len(messages), AT_ONCE):
            rows = []
            for place, message in enumerate(messages[start : start + AT_ONCE], start):
                try:
                    if len(message) > limit:
                        continue
                    try:
                        parsed = parse(message)
                    except ValueError:
                        parsed, self._has_gaps = shape.filled(message), True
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
