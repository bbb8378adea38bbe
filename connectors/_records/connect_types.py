"""The values that only a Kafka Connect schema makes sense of."""

import base64
from collections.abc import Callable
from typing import Any

from .._base.connect_times import TIMES, written_time


def typed(value: Any, schema: Any, is_time: Callable[[str], bool]) -> Any:
    """Decimals become numbers, and the times that are asked for become ISO 8601."""
    try:
        return _typed(value, schema, is_time)
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
        raise ValueError("the payload does not fit its Connect schema") from None


def _typed(value: Any, schema: Any, is_time: Callable[[str], bool]) -> Any:
    if value is None or not isinstance(schema, dict):
        return value
    kind = str(schema.get("name")).rpartition(".")[2]
    if kind == "Decimal" and isinstance(value, str):
        return _decimal(value, schema["parameters"]["scale"])
    if kind == "VariableScaleDecimal":
        return _decimal(value["value"], value["scale"])
    if kind in TIMES and is_time(schema.get("field", "")):
        return written_time(value, kind)
    if isinstance(value, list) and schema.get("type") == "map":  # Its keys are not text.
        value = {str(key): entry for key, entry in value}
    if isinstance(value, list):
        return [_typed(entry, schema.get("items"), is_time) for entry in value]
    if isinstance(value, dict):
        fields = {field["field"]: field for field in schema.get("fields", ())}
        return {
            k: _typed(v, fields.get(k, schema.get("values")), is_time) for k, v in value.items()
        }
    return value


def _decimal(encoded: str, scale: Any) -> float:
    unscaled = int.from_bytes(base64.b64decode(encoded, validate=True), signed=True)
    return unscaled if int(scale) == 0 else float(f"{unscaled}e{-int(scale)}")
