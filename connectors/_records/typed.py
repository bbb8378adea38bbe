"""A quick way to decode records that look just like one already seen.

Most streams repeat one shape. Told that shape, msgspec checks every name and value as it parses,
and builds no dicts. Anything that doesn't fit goes the general way, which gives the same result.
"""

import struct
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from streamsim._checks import LARGEST
from streamsim._engine import Record
from streamsim._features import Packed
from streamsim._names import natural_key

from .layout import Layout

_Value = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
_Scalar = str | int | float | bool | None


def _struct(types: Mapping[str, Any]) -> Any:
    fields = [
        (f"field{j}", kind, msgspec.field(name=name))
        for j, (name, kind) in enumerate(types.items())
    ]
    return msgspec.defstruct("Shape", fields, forbid_unknown_fields=True, gc=False)


def _names(item: Any, layout: Layout) -> tuple[str, ...] | range:
    if item and isinstance(item, list):
        return range(len(item))
    if item and isinstance(item, dict) and layout.features.are_numbers(item):
        return tuple(sorted(item, key=natural_key))
    raise ValueError("not plain numbers")


def typed_decoder(
    example: dict[str, Any], layout: Layout
) -> Callable[[Any, float | None], Record] | None:
    """A decoder of pairs like `example`, if one can be made. It raises ValueError on others."""
    keys, types = list(example), dict.fromkeys(example, _Scalar)
    try:
        left, right = (side for side in layout.roles.sides if isinstance(side, int))
        (names,) = {_names(example[keys[side]], layout) for side in (left, right)}
        values: Callable[[Any], Any]
        if isinstance(names, range):
            length = msgspec.Meta(min_length=len(names), max_length=len(names))
            item, values = Annotated[tuple[_Value, ...], length], tuple
        else:
            item, values = _struct(dict.fromkeys(names, _Value)), astuple
        parse = msgspec.json.Decoder(_struct(types | {keys[left]: item, keys[right]: item})).decode
    except ValueError:  # Not two items of the same numbers, or a name has a quote in it.
        return None
    pack, with_items = struct.Struct(f"{len(names)}d").pack, layout.with_items

    def decode(data: Any, time: float | None) -> Record:
        row = astuple(parse(data))
        rows = pack(*values(row[left])) + pack(*values(row[right]))
        return with_items(Packed(names, rows), row, time)

    return decode
