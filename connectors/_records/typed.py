"""A quick way to decode records that look just like one already seen.

Most streams repeat one shape. Told that shape, msgspec checks every name and value as it parses,
and builds no dicts. Anything that doesn't fit goes the general way, which gives the same result.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from streamsim._checks import LARGEST
from streamsim._engine import Record
from streamsim._features import Checked
from streamsim._names import natural_key

from .layout import Layout

_Value = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
_Scalar = str | int | float | bool | None


def _struct(types: Mapping[str, Any]) -> Any:
    fields = [
        (f"field{j}", kind, msgspec.field(name=name))
        for j, (name, kind) in enumerate(types.items())
    ]
    return msgspec.defstruct(
        "Shape", fields, bases=(Checked,), forbid_unknown_fields=True, gc=False
    )


def _item_type(item: Any, layout: Layout) -> Any:
    if isinstance(item, list):
        return Annotated[list[_Value], msgspec.Meta(min_length=len(item), max_length=len(item))]
    if isinstance(item, dict) and layout.are_numbers(item):
        return _struct(dict.fromkeys(sorted(item, key=natural_key), _Value))
    raise ValueError("not plain numbers")


def typed_decoder(
    example: dict[str, Any], layout: Layout
) -> Callable[[Any, float | None], Record] | None:
    """A decoder of pairs like `example`, if one can be made. It raises ValueError on others."""
    keys, types = list(example), dict.fromkeys(example, _Scalar)
    try:
        left, right = (side for side in layout.roles.sides if isinstance(side, int))
        types |= {keys[side]: _item_type(example[keys[side]], layout) for side in (left, right)}
        parse = msgspec.json.Decoder(_struct(types)).decode
    except ValueError:  # Not two whole items of numbers, or a name has a quote in it.
        return None

    def decode(data: Any, time: float | None) -> Record:
        row = astuple(parse(data))
        return layout.with_items((row[left], row[right]), row, time)

    return decode
