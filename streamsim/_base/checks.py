"""Checks on what callers hand in. Each raises a ValueError that names the cause."""

import math
import numbers
import re
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from .settings import MOST_LOW_RANK_FEATURES
from .types import Array, Floats

LARGEST = 1e150  # Squares of such values, as in a variance, are still finite.
LONGEST_ID = 1000
MOST_WINDOW_VALUES = 10**9

_LABELS = {1: True, 0: False, -1: False}
# Digits with a leading zero, or more than a float holds, are a code and not a number.
shows_number = re.compile(
    r"\s*[-+]?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+][0-9]{1,2})?\s*"
).fullmatch
brief = reprlib.Repr().repr


def listed(names: Iterable[str], most: int = 12) -> str:
    names = [name if name.isprintable() and len(name) < 100 else brief(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def pair_label(y: Any) -> bool:
    try:
        return _LABELS[y]
    except (KeyError, TypeError):
        raise ValueError(
            f"unknown label {brief(y)}: a pair's label is True/1 or False/0/-1"
        ) from None


def pair_labels(y: Any, count: int) -> Array:
    """Valid labels as they were given: each is 1, 0 or -1."""
    values = np.asarray(y) if hasattr(y, "__array__") else np.fromiter(y, object)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if len(values) != count:
        raise ValueError(f"there are {count} pairs but {len(values)} labels")
    if (
        values.ndim == 1
        and values.dtype.kind in "biuf"
        and ((values == 0) | (abs(values) == 1)).all()
    ):
        return values.astype(np.int8)
    return np.array([1 if pair_label(label) else label for label in values.tolist()], np.int8)


def weights(w: Any, count: int) -> Floats:
    """One weight for each record, from that, from one for all, or from None."""
    try:
        values = np.broadcast_to(np.asarray(1.0 if w is None else w, float).ravel(), count)
    except (TypeError, ValueError):
        raise ValueError(
            f"w is one weight, or one for each of {count} pairs, not {brief(w)}"
        ) from None
    if not ((values >= 0) & (values < math.inf)).all():
        raise ValueError("a weight must be finite, and 0 or more")
    return values


def identifier(name: Any) -> str | None:
    """An item's id as text, so that 7 in JSON and "7" in a table are one item."""
    if name is None:
        return None
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    if len(text) > LONGEST_ID:
        raise ValueError(f"id {brief(text)} is over the limit of {LONGEST_ID} characters")
    return text


def is_plain(value: Any) -> bool:
    """Whether a value is a usable number as it stands."""
    return type(value) in (float, int) and abs(value) <= LARGEST


def feature_value(name: Any, value: Any) -> float:
    if is_plain(value):
        return float(value)
    try:
        is_text = isinstance(value, str) and not shows_number(value)
        if is_text or isinstance(value, bytes | complex) or np.ndim(value):
            raise TypeError
        number = float(value)
    except OverflowError:
        number = 2 * LARGEST
    except (TypeError, ValueError):
        raise ValueError(f"feature {brief(name)} is not a number: {brief(value)}") from None
    if not abs(number) <= LARGEST:
        fault = "NaN" if math.isnan(number) else "infinite" if math.isinf(number) else "too large"
        raise ValueError(f"feature {brief(name)} is {fault}; values must lie within ±1e150")
    return number


def vector(item: Any) -> list[float]:
    """The values of an item that is not a dict."""
    if hasattr(item, "toarray") and 1 in (item.shape[0], item.ndim):  # A row of SciPy's.
        item = item.toarray().ravel()
    if not (isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1)):
        raise ValueError(f"an item is a dict of numbers, or a 1-D array or list, not {brief(item)}")
    if len(item) == 0:
        raise ValueError("an item is an empty vector")
    return [feature_value(j, value) for j, value in enumerate(item)]


class WrongLength(ValueError):
    found: int


def length(found: int, expected: int) -> None:
    if found != expected:
        error = WrongLength(f"wrong length: an item has {found} values, not {expected}")
        error.found = found
        raise error


def window(size: int, width: int, flag: str) -> None:
    if size * width > MOST_WINDOW_VALUES:
        raise ValueError(
            f"a window of {size:,} items with {width:,} features is over the limit of "
            f"{MOST_WINDOW_VALUES:,} values; lower window_size ({flag})"
        )


def matrix(rows: Any) -> Floats:
    """A 2-D array of usable values."""
    if hasattr(rows, "toarray") and (width := rows.shape[-1]) > MOST_LOW_RANK_FEATURES:
        raise ValueError(f"{width:,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}")
    try:
        values = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
    except ValueError:
        raise ValueError("the rows differ in length") from None
    if values.ndim != 2:
        found = f"shape {values.shape}" if values.ndim else f"a {type(rows).__name__}"
        raise ValueError(f"expected a list of items or a 2-D array of them, not {found}")
    if values.dtype.kind in "biuf":
        values = values.astype(np.float64, copy=False)
        if not values.size or (values.min() >= -LARGEST and values.max() <= LARGEST):
            return values
    checked = np.empty(values.shape)
    for i, row in enumerate(values):
        try:
            checked[i] = vector(row)
        except ValueError as error:
            raise ValueError(f"row {i}: {error}") from None
    return checked


def number(name: str, value: Any, low: float, high: float = math.inf, ends: str = "[]") -> None:
    """Require a number in an interval, whose `ends` are written as in mathematics."""
    if not (
        isinstance(value, numbers.Real)
        and (low < float(value) or (ends[0] == "[" and value == low))
        and (float(value) < high or (ends[1] == "]" and value == high))
    ):
        raise ValueError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}")


def whole(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if not (isinstance(value, numbers.Integral) and low <= int(value) <= high):
        bounds = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def choice(name: str, value: Any, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
