"""Vectors, as NumPy, Spark and databases write them."""

import re
from typing import Any

import msgspec

from .._base.settings import MOST_LOW_RANK_FEATURES

ELIDED = "NumPy cut a vector short with '...'; write it with .tolist(), or save Parquet or .npz"

_SCALAR_CALL = re.compile(r"(?:np|numpy)\.\w+\(([^()]*)\)")
_CALL = re.compile(
    r"(?:np\.)?(?:array|tensor|DenseVector)\((\[[^=]*\])(?:,\s*\w+=.*)?\)", re.DOTALL
)
_SPARK_REPR = re.compile(r"SparseVector\((\d+), \{([^{}]*)\}\)")
_SPARK_TEXT = re.compile(r"\((\d+), ?(\[[\d, ]*\]), ?(\[[^\]]*\])\)")
is_elided = re.compile(
    r"(?:\w+\()?\[[-+\d.e\s,\[\]]*\d[.\s,]*[\s,]\.\.\.[\s,].*", re.DOTALL
).fullmatch


def whole_item(cell: Any) -> Any:
    """The vector or dict that a cell holds, as itself or as text; None if it holds neither."""
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if isinstance(cell, list):
        return cell[0] if len(cell) == 1 and isinstance(cell[0], list) else cell
    if isinstance(cell, dict):
        return _from_struct(cell) if "values" in cell else cell
    return None


def _parsed(text: str) -> Any:
    if text.startswith("{") and ":" in text:
        try:
            return msgspec.json.decode(text)
        except (ValueError, RecursionError):
            return None
    if text.endswith((")", "]")) and "(" in text:
        text = _SCALAR_CALL.sub(r"\1", call[1] if (call := _CALL.fullmatch(text)) else text)
        if sparse := _SPARK_REPR.fullmatch(text):
            entries = [entry.partition(":") for entry in sparse[2].split(",") if entry.strip()]
            places, numbers = (",".join(entry[part] for entry in entries) for part in (0, 2))
            text = f"({sparse[1]},[{places}],[{numbers}])"
        if spark := _SPARK_TEXT.fullmatch(text):
            indices, values = (_parsed(part) or [] for part in spark.groups()[1:])
            return {"size": int(spark[1]), "indices": indices, "values": values}
    if text.startswith("[[") and text.endswith("]]"):
        text = text[1:-1]
    bracketed = text[:1] + text[-1:] in ("[]", "()", "{}")
    parts = re.split(r"\s*[,;]\s*|\s+", text[1:-1].strip() if bracketed else text)
    if "_" in text or (len(parts) < 2 and not text.startswith("[")):
        return None
    try:
        return list(map(float, parts))
    except ValueError:
        return None


def _from_struct(cell: dict[str, Any]) -> Any:
    """Spark's vector, dense or sparse. One with no size, or too large a one, names its entries."""
    values, indices, size = cell["values"], cell.get("indices"), cell.get("size")
    if not (cell.keys() <= {"type", "size", "indices", "values"} and isinstance(values, list)):
        return cell
    if indices is None:
        return values if "type" in cell else cell
    try:
        entries = dict(zip(map(int, indices), values, strict=True))
    except (TypeError, ValueError, OverflowError):
        return None
    if not isinstance(size, int) or size > MOST_LOW_RANK_FEATURES:
        return {f"x{index}": value for index, value in entries.items()}
    fits = all(0 <= index < size for index in entries)
    return [entries.get(index, 0.0) for index in range(size)] if fits else None
