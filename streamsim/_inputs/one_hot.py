"""One-hot features, which are named `name=value`."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

# Where a model has these categories, each value that it lacks is three of them, by its hash.
SHARED = tuple(f"(other {n})" for n in range(64))
_OTHER = "(other)"  # A model of format 3 or before has this one for them all.


def categories_among(features: Sequence[Hashable]) -> dict[str, list[str]]:
    """The values of each name that the features hold only in one-hot form."""
    found: dict[str, list[str]] = {}
    for feature in features:
        if isinstance(feature, str) and "=" in feature:
            name, _, value = feature.partition("=")
            found.setdefault(name, []).append(value)
    for name in found.keys() & features:
        del found[name]
    return found


def _category(value: Any) -> str | None:
    if isinstance(value, float) and value.is_integer():  # A data frame's rows give 3 as 3.0.
        value = int(value)
    return str(value) if isinstance(value, str | Integral) else None


def _shared_for(value: str) -> list[str]:
    digest = hashlib.sha256(value.encode("utf-8", "surrogatepass")).digest()
    return [SHARED[byte % len(SHARED)] for byte in digest[:3]]


def one_hot(item: Any, categories: Mapping[str, Sequence[str]]) -> Any:
    """An item with its categories encoded. The zeros are written out, for the scaler to see."""
    if not isinstance(item, Mapping):
        return item
    encoded: dict[Hashable, Any] = {}
    for name, value in item.items():
        if name in categories and (text := _category(value)) is not None:
            own = [text] if text in categories[name] else [_OTHER, *_shared_for(text)]
            encoded |= {f"{name}={known}": float(known in own) for known in categories[name]}
        else:
            encoded[name] = value
    return encoded
