"""A record's fields, as a resolver keeps them."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from .._base import checks
from .._base.settings import MOST_LOW_RANK_FEATURES
from .._inputs.features import Features
from .._inputs.mixed_items import MOST_FIELDS, as_written, is_vector_entry, split
from .._inputs.records import Rows
from .._tables.table import MOST_SINGLE, Table

Fields: TypeAlias = dict[str, Any]  # Each is text, or a number that is one entry of a vector.
Id: TypeAlias = str | int


def checked_id(name: Any) -> Id:
    name = name.item() if isinstance(name, np.generic) else name
    if type(name) not in (str, int) or name == "" or len(str(name)) > 1000:
        raise ValueError(
            f"an id is a whole number, or text of up to 1,000 characters, not {checks.brief(name)}"
        )
    return name  # type: ignore[no-any-return]


def fields_of(record: Any, ignore: Collection[str]) -> Fields:
    """Names are in lower case and in order, so that equal records have equal fields."""
    record = record.to_dict() if hasattr(record, "to_dict") else record
    if not isinstance(record, Mapping | str):
        raise ValueError(f"a record is a dict or a string, not {checks.brief(record)}")
    if isinstance(record, Mapping):
        record = {str(n).casefold(): v for n, v in record.items() if not _is_among(n, ignore)}
        record.pop("id", None)
    numbers, text = split(record)
    fields: Fields = {name: cell.strip() for name, cell in (text or {}).items()}
    single = [name for name in numbers if not is_vector_entry(name)]
    if len(single) <= MOST_SINGLE:
        fields |= {name: as_written(name, numbers.pop(name)) for name in single}
    if len(numbers) > MOST_LOW_RANK_FEATURES:
        limit = f"the limit of {MOST_LOW_RANK_FEATURES:,}"
        raise ValueError(f"{len(numbers):,} numbers are over {limit}")
    fields |= {name: checks.feature_value(name, value) for name, value in numbers.items()}
    return {name: fields[name] for name in sorted(fields) if not _is_among(name, ignore)}


def _is_among(name: Any, patterns: Collection[str]) -> bool:
    return bool(patterns) and any(fnmatchcase(str(name).casefold(), p.casefold()) for p in patterns)


def packed(fields: Fields) -> str:
    return json.dumps(fields, separators=(",", ":"))


def usual_names(records: Sequence[Fields]) -> tuple[set[str], list[str]]:
    """The names of text and of numbers that are worth comparing. Stray ones are rare."""
    texts, numbers = Counter[str](), Counter[str]()
    for fields in records:
        for name, value in fields.items():
            (texts if type(value) is str else numbers)[name] += 1
    least = min(len(records) // 10, 2)
    return (
        {name for name, count in texts.most_common(MOST_FIELDS) if count >= least},
        [name for name, count in numbers.most_common(MOST_LOW_RANK_FEATURES) if count >= least],
    )


def table_of(records: Sequence[Fields], texts: Collection[str], numbers: Sequence[str]) -> Table:
    """With only the fields that are named."""
    values = np.full((len(records), len(numbers)), np.nan)
    for row, fields in zip(values, records, strict=True) if numbers else ():
        row[:] = [np.nan if type(v) is str else v for v in (fields.get(n, "") for n in numbers)]
    own = [{n: v for n, v in f.items() if n in texts and type(v) is str} or None for f in records]
    return Table(np.arange(len(records)), Features(numbers), Rows(values, np.array(own, object)))
