"""From JSON records that look just like an example, to columns.

Most streams repeat one shape. Told that shape, msgspec checks every name and value as it parses,
and builds no dicts.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import starmap
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import astuple

from .fast_decoder import AT_ONCE, Column, FastDecoder

# For each key: the names in its item, the length of its vector, "number", or None for any scalar.
Form: TypeAlias = tuple[tuple[str, tuple[str, ...] | int | str | None], ...]

_Scalar = str | int | float | bool | None


def form_of(example: Mapping[str, Any], fast: FastDecoder) -> Form:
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
def _parser(form: Form) -> Any:
    def kind(inside: Any) -> Any:
        if inside == "number":
            return float
        if inside is None:
            return _Scalar
        if isinstance(inside, int):
            return tuple[(float,) * inside]  # type: ignore[misc]
        return _struct((name, float) for name in inside)

    return msgspec.json.Decoder(_struct((key, kind(inside)) for key, inside in form)).decode


class Parsed:
    """The messages that have a form, as columns. Raises ValueError if a name has a quote in it."""

    def __init__(self, messages: Sequence[Any], form: Form, limit: int) -> None:
        parse, self._form = _parser(form), form
        self.places: list[int] = []
        self._columns: list[list[Any]] = [[] for _ in form]
        for start in range(0, len(messages), AT_ONCE):
            rows = []
            for place, message in enumerate(messages[start : start + AT_ONCE], start):
                try:
                    if len(message) <= limit:
                        rows.append(astuple(parse(message)))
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
            return np.array(cells)
        values = np.frombuffer(b"".join(cells)).reshape(len(cells), _width(inside))
        if isinstance(inside, int):
            return values
        return dict(zip(inside, np.ascontiguousarray(values.T), strict=True))


def _width(inside: int | tuple[str, ...]) -> int:
    return inside if isinstance(inside, int) else len(inside)
