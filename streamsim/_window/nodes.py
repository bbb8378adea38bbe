"""From a window's items to a graph's nodes and points.

An item seen twice is one node: the same id or, without ids, the same values. Nodes with equal
vectors share one point, because more than k copies would form a closed clique.
"""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Ints
from .._inputs.records import Columns, Rows, item_keys

_LEAST_CLASHES = 2  # One may be an item that was updated.


class Nodes(NamedTuple):
    ids: Array
    rows: Rows  # Raw, from each node's latest appearance.
    labels: Ints  # The label of the record in which it last appeared.
    of_item: Ints  # records × sides: each item's node, or -1 outside the window.


def distinct(keys: Iterable[Hashable]) -> tuple[Ints, Ints]:
    """Number keys by first appearance. Return each key's number, and each number's last key."""
    numbers: dict[Hashable, int] = {}
    number = np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
    last = np.zeros(len(numbers), np.int64)
    np.maximum.at(last, number, np.arange(len(number)))
    return number, last


def spaced(ids: Sequence[Any], contents: Sequence[bytes], sides: int) -> list[Any]:
    """Where each side numbers its own items, left 3 and right 3 become "left:3" and "right:3".

    The sign of it is that each id has one content on its side, and most differ from the other's.
    """
    known: list[dict[Any, bytes]] = [{}, {}]
    for place, (name, content) in enumerate(zip(ids, contents, strict=True)):
        if name and known[place % sides].setdefault(name, content) != content:
            return list(ids)
    differ = [known[0][name] != known[1][name] for name in known[0].keys() & known[1].keys()]
    if len(differ) < _LEAST_CLASHES or 2 * sum(differ) <= len(differ):
        return list(ids)
    return [name and f"{('left', 'right')[place % 2]}:{name}" for place, name in enumerate(ids)]


def find_nodes(records: Columns, inside: Array, passed: int) -> Nodes:
    """A node without an id is named after its latest record: #12, or #12L and #12R in a pair."""
    record, side = np.nonzero(inside)
    rows, contents = records.rows[inside], item_keys(records.rows[np.ones(inside.shape, bool)])
    every = spaced(records.ids.ravel().tolist(), contents, inside.shape[1])
    ids = np.fromiter(every, records.ids.dtype)[inside.ravel()]
    kept = itertools.compress(contents, inside.ravel())
    keys = (key if name is None else name for name, key in zip(ids, kept, strict=True))
    node, last = distinct(keys)
    suffixes = ("L", "R") if inside.shape[1] == 2 else ("",)
    numbers = passed - len(inside) + 1 + record[last]
    names = [
        f"#{number}{suffixes[which]}" if name is None else name
        for name, number, which in zip(
            ids[last], numbers.tolist(), side[last].tolist(), strict=True
        )
    ]
    of_item = np.full(inside.shape, -1)
    of_item[inside] = node
    return Nodes(np.array(names, str), rows[last], records.labels[record[last]], of_item)
