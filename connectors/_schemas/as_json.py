"""A decoded value as JSON, so that from here on it is read as any other record is."""

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

Reader: TypeAlias = Callable[[bytes], Any]  # From the body of a message to its value.

_encode = msgspec.json.Encoder(decimal_format="number").encode


def as_json(value: Any) -> bytes:
    """Decimals become numbers, times ISO 8601, and bytes base64."""
    if b"null" not in (data := _encode(value)):
        return data
    # That may stand for NaN or infinity, which must be rejected and not taken for missing.
    return json.dumps(value, default=lambda other: json.loads(_encode(other))).encode()


def decimal_of(unscaled: bytes, scale: int) -> Decimal:
    """A decimal as Connect and Debezium send it: a big-endian integer, and its decimal places."""
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")
