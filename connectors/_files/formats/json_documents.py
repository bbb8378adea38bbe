"""One JSON object that holds many records, as an API, pandas or dedupe writes it."""

import re
from typing import Any

from streamsim._base.checks import brief, listed
from streamsim._inputs.names import bare, find_sides

from ..._base.errors import InputError
from ..._records.column_roles import LABEL_NAMES
from ..._records.json_message import refusal

MOST_BYTES = 1 << 30  # A document is loaded whole.
# No record starts with a list of objects, or with an object of numbered rows.
LOOKS_LIKE_ONE = re.compile(rb'\s*\{.{0,2000}?(?::\s*\[\s*[\[{]|:\s*\{\s*"0"\s*:)', re.DOTALL).match


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _is_record(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) in (2, 3) and all(
            isinstance(side, list | dict | str) for side in value[:2]
        )
    names = list(value) if isinstance(value, dict) else []
    return bool(find_sides(names)) or not {"left", *LABEL_NAMES}.isdisjoint(map(bare, names))


def _row(names: list[str], cells: Any) -> Any:
    if isinstance(cells, list) and len(cells) == len(names):
        return dict(zip(names, cells, strict=True))
    return refusal(f"wrong length: the row is not a list of {len(names)} cells, but {brief(cells)}")


def records_in(document: Any, origin: str, is_table: bool) -> list[Any] | None:
    """None if it is itself a record. If it `is_table`, any object in it may be one."""
    if not isinstance(document, dict) or not document:
        return None
    values = list(document.values())
    is_record = _is_object if is_table else _is_record
    if document.keys() == {"distinct", "match"} and all(isinstance(v, list) for v in values):
        raise InputError(
            f"{origin} is dedupe's training file, whose pairs are sorted by label; save them as "
            'JSON Lines of {"left": …, "right": …, "label": …}, and replay that with --shuffle'
        )
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):  # pandas' "split".
        return [_row(list(map(str, document["columns"])), row) for row in document["data"]]
    if all(map(str.isdecimal, document)) and all(map(is_record, values)):  # Its "index".
        return values
    labels = [value for key, value in document.items() if bare(key) in LABEL_NAMES]
    has_columns = is_table or any(isinstance(label, dict | list) for label in labels)
    has_columns = has_columns or bool(find_sides(list(document)))
    if has_columns and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        return [{key: column[row] for key, column in document.items()} for row in values[0]]
    lists = [key for key, v in document.items() if isinstance(v, list) and v and is_record(v[0])]
    are_columns = all(isinstance(v, list) and len(v) == len(values[0]) for v in values)
    if are_columns and (labels or (is_table and len(lists) < len(values))):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if labels or not lists or not {"left", "query", "anchor"}.isdisjoint(document):
        return None
    if len(lists) > 1:
        raise InputError(
            f"{origin} has records under {listed(lists)}; save the one you want by itself"
        )
    return list(document[lists[0]])
