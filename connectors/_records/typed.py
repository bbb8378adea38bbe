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


def typed_decoder(
    example: dict[str, Any], layout: Layout
) -> Callable[[Any, float | None], Record] | None:
    """A decoder of pairs like `example`, if one can be made. It raises ValueError on others."""
    types: dict[str, Any] = dict.fromkeys(example, _Scalar)
    keys, sides = list(example), [side for side in layout.roles.sides if isinstance(side, int)]
    for side in sides:
        item = example[keys[side]]
        if isinstance(item, list):
            types[keys[side]] = Annotated[
                list[_Value], msgspec.Meta(min_length=len(item), max_length=len(item))
            ]
        elif isinstance(item, dict) and layout.are_numbers(item):
            types[keys[side]] = _struct(dict.fromkeys(sorted(item, key=natural_key), _Value))
        else:
            return None
    if len(sides) != 2:
        return None
    try:
        parse = msgspec.json.Decoder(_struct(types)).decode
    except ValueError:  # A name with a quote or a control character.
        return None
    left, right = sides

    def decode(data: Any, time: float | None) -> Record:
        row = astuple(parse(data))
        return layout.with_items((row[left], row[right]), row, time)

    return decode
