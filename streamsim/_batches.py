"""The forms that a batch of pairs can take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _checks
from ._features import Features, frame_items, widen
from ._names import find_sides
from ._types import Floats, Item


def _frame_sides(frame: Any) -> tuple[Any, Any]:
    columns = list(frame.columns)
    if "left" in columns and "right" in columns:
        return list(frame["left"]), list(frame["right"])
    names = [".".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in columns]
    sides = find_sides(names)
    if sides is None:
        raise ValueError(
            "a data frame of pairs has columns such as left.a and right.a, or left and right; "
            f"this one has {_checks.brief(names)}"
        )
    left, right = (
        _Columns(frame, {name: columns[j] for name, j in side.items() if name.lower() != "id"})
        for side in sides
    )
    return left, right


class _Columns:
    """Some columns of a data frame, under their features' names."""

    def __init__(self, frame: Any, columns: dict[str, Any]) -> None:
        self.columns = list(columns)
        self.to_numpy = frame[list(columns.values())].to_numpy


def two_tables(X: Any) -> tuple[Any, Any]:
    """The left items and the right items of a batch."""
    if hasattr(X, "columns"):
        return _frame_sides(X)
    if isinstance(X, np.ndarray) and X.ndim == 3 and X.shape[1] == 2:
        return X[:, 0], X[:, 1]
    if isinstance(X, list) and all(isinstance(pair, Mapping | tuple) for pair in X):
        pairs = list(map(_checks.pair_sides, X))
        return [left for left, _ in pairs], [right for _, right in pairs]
    if isinstance(X, tuple | list) and len(X) == 2:
        return X[0], X[1]
    raise ValueError(
        "a batch of pairs is (left items, right items), a list of pairs or a data frame, "
        f"not {_checks.brief(X)}"
    )


def pair_rows(features: Features, X: Any) -> tuple[Features, Floats, Floats]:
    """Validate a batch. Return the features with any new ones, and each side's rows."""
    sides = list(map(features.respelled_table, two_tables(X)))
    # As in learn_one, new features are ordered by the record that first shows them.
    for record in zip(*map(_first_items, sides), strict=False):
        features = features.extended(record)
    features, left = features.rows_of(sides[0])
    features, right = features.rows_of(sides[1])
    if len(left) != len(right):
        raise ValueError(f"there are {len(left)} left items but {len(right)} right items")
    return features, widen(left, features.width), right


def _first_items(side: Any) -> list[Item]:
    if hasattr(side, "columns"):
        return [dict.fromkeys(side.columns)]
    return side if isinstance(side, list) else []


def item_pairs(X: Any) -> list[tuple[Item, Item]]:
    """A batch as single pairs."""
    left, right = (
        frame_items(side) if hasattr(side, "columns") else list(side) for side in two_tables(X)
    )
    if len(left) != len(right):
        raise ValueError(f"there are {len(left)} left items but {len(right)} right items")
    return list(zip(left, right, strict=True))
