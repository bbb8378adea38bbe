"""The forms that one pair can take."""

import functools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._base.checks import brief
from .._base.types import Item
from .names import find_sides

_SEQUENCES = tuple, list, np.ndarray


@functools.lru_cache(64)
def _flat_sides(keys: tuple[Hashable, ...]) -> list[dict[str, Hashable]]:
    """For each side, the key of each feature, as in a table's row with left.a and right.a."""
    sides = find_sides(list(map(str, keys))) or ()
    return [{"id" if n.lower() == "id" else n: keys[j] for n, j in side.items()} for side in sides]


def pair_sides(pair: Any) -> tuple[Item, Item]:
    if type(pair) is tuple and len(pair) == 2:
        return pair
    is_dict = type(pair) is dict  # Asking if it is a `Mapping` is slow, and so comes last.
    if not is_dict and isinstance(pair, _SEQUENCES) and len(pair) == 2:
        return pair[0], pair[1]
    if is_dict or isinstance(pair, Mapping):
        if "left" in pair and "right" in pair:
            return pair["left"], pair["right"]
        if "x" in pair and "x2" in pair and not isinstance(pair["x"], int | float):
            return pair["x"], pair["x2"]
        if sides := _flat_sides(tuple(pair)):
            left, right = ({n: pair[key] for n, key in s.items() if n != "id"} for s in sides)
            return left, right
    raise ValueError(
        'a pair is {"left": item, "right": item}, (x, x2) or {"left.a": 1, "right.a": 2}, '
        f"not {brief(pair)}"
    )


def pair_ids(pair: Any) -> tuple[Any, Any]:
    if not isinstance(pair, Mapping):
        return None, None
    keys = (
        ["left_id", "right_id"]
        if "left" in pair
        else [s.get("id") for s in _flat_sides(tuple(pair))]
    )
    left, right = map(pair.get, keys or (None, None))
    return left, right
