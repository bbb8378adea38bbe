"""A decoded value as JSON, so that from here on it is read as any other record is."""

import importlib.util
import json
from collections.abc import Callable
from typing import Any, TypeAlias

import msgspec

from .._base.errors import InputError

Reader: TypeAlias = Callable[[bytes], Any]  # From the body of a message to its value.

_encode = msgspec.json.Encoder(decimal_format="number").encode


def as_json(value: Any) -> bytes:
    """Decimals become numbers, times ISO 8601, and bytes base64."""
    if b"null" not in (data := _encode(value)):
        return data
    # That may stand for NaN or infinity, which must be rejected and not taken for missing.
    return json.dumps(value, default=lambda other: json.loads(_encode(other))).encode()


def require(module: str, extra: str, what: str) -> None:
    try:
        if importlib.util.find_spec(module):
            return
    except ModuleNotFoundError:  # Its parent is missing too.
        pass
    raise InputError(f'{what} needs an extra: pip install "streamsim[{extra}]"')
