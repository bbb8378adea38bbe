"""A record's fields, as a resolver keeps them."""

import json
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from .._base import checks
from .._base.settings import MOST_LOW_RANK_FEATURES
from .._inputs.mixed_items import WHOLE
from .._tables.columns.cells import MOST_SINGLE, flat, number_of

Fields: TypeAlias = dict[str, Any]  # Each is text, or a number that is one entry of a vector.
Id: TypeAlias = str | int


def checked_id(name: Any) -> Id:
    name = name.item() if isinstance(name, np.generic) else name
    if type(name) not in (str, int) or name == "" or len(str(name)) > 1000:
        raise ValueError(
            f"an id is a whole number, or text of up to 1,000 characters, not {checks.brief(name)}"
        )
    if type(name) is str and name != name.encode("utf-8", "replace").decode():
        raise ValueError(f"id {name!a} holds half of a character")
    return name  # type: ignore[no-any-return]


def fields_of(record: Any, ignore: Collection[str]) -> Fields:
    """Names are in lower case and in order, so that equal records have equal fields."""
    record = record.to_dict() if hasattr(record, "to_dict") else record
    if not isinstance(record, Mapping | str):
        raise ValueError(f"a record is a dict or a string, not {checks.brief(record)}")
    cells = {WHOLE: record} if isinstance(record, str) else record
    cells = {str(n).casefold(): v for n, v in cells.items() if not _is_among(n, ignore)}
    fields: Fields = {}
    for name, value in (own for n, cell in cells.items() if n != "id" for own in flat(n, cell)):
        if isinstance(value, str):
            fields[name] = value
        else:
            fields |= {
                f"{name}.{j}": entry for j, entry in enumerate(value.tolist()) if entry == entry
            }
    if len(fields) > MOST_SINGLE:  # They are searched as a vector.
        numbers = {n: x for n, v in fields.items() if type(v) is str and (x := number_of(v)) == x}
        fields |= numbers if len(numbers) > MOST_SINGLE else {}
    if len(fields) > MOST_LOW_RANK_FEATURES:
        raise ValueError(f"{len(fields):,} fields are over the limit of {MOST_LOW_RANK_FEATURES:,}")
    fields = dict(sorted(fields.items()))
    return without(fields, ignore) if ignore else fields


def _is_among(name: Any, patterns: Collection[str]) -> bool:
    return bool(patterns) and any(fnmatchcase(str(name).casefold(), p.casefold()) for p in patterns)


def without(fields: Fields, ignore: Collection[str]) -> Fields:
    """A pattern takes a field, with all that is nested in it."""
    return {
        name: value
        for name, value in fields.items()
        if not (_is_among(name, ignore) or _is_among(name.partition(".")[0], ignore))
    }


def packed(fields: Fields) -> str:
    return json.dumps(fields, separators=(",", ":"))
