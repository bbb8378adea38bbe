"""The tables that `dedupe`, `link` and `suggest` search, with the model to search them by."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamsim._base.checks import brief, listed
from streamsim._base.types import Array, Ints
from streamsim._feeding.batches import item_rows
from streamsim._inputs.mixed_items import WHOLE
from streamsim._inputs.records import Rows
from streamsim._models.matching.matcher import MatcherModel
from streamsim._models.model import Model

from .._base.errors import InputError
from .._records.options import Reading
from .._records.text_use import TextUse
from .item_table import table_records

log = logging.getLogger("streamsim")


@dataclass
class Tables:
    """The records of one table or two, one after another."""

    ids: Array
    items: list[Any]  # As they were read.
    rows: Rows
    left: Ints
    right: Ints  # With one table, the same.


def read_tables(files: Sequence[str], reading: Reading, model: Model, encode: Any) -> Tables:
    """`encode` gives items their one-hot categories."""
    tables = [_read(file, reading, model) for file in files]
    items = [item for table in tables for item in table.values()]
    fitted = [
        item
        for f, t in zip(files, tables, strict=True)
        for item in _fitted(f, encode(list(t.values())), model)
    ]
    try:
        features, rows = item_rows(model, fitted)
        if isinstance(model, MatcherModel) and not model.seen:
            model.survey(features, rows)
    except ValueError as error:
        raise InputError(f"{' or '.join(files)}: {error}") from None
    ids = np.array([name for table in tables for name in table], object)
    every = np.arange(len(items))
    return Tables(ids, items, rows, every[: len(tables[0])], every[-len(tables[-1]) :])


def _read(file: str, reading: Reading, model: Model) -> dict[str, Any]:
    items: dict[str, Any] = {}
    own = replace(reading, id=reading.id or "id")
    for number, (where, record) in enumerate(
        table_records(file, own, TextUse(model.reads_text)), 1
    ):
        if isinstance(record, str):
            continue
        if not record.ids and reading.id:
            raise InputError(f"{file} has no column {reading.id}, which --id names")
        name = record.ids[0] if record.ids else str(number)
        if name is None:
            raise InputError(f"{where} has no id; fill it in, or name another column with --id")
        if name in items:
            raise InputError(
                f"{where}: id {brief(name)} is repeated; name a unique column with --id"
            )
        items[name] = record.items[0]
    if not items:
        raise InputError(f"{file} is empty: it holds no usable records")
    return items


def _fitted(file: str, items: list[Any], model: Model) -> list[Any]:
    """Without the columns that the model never saw, which would only blur what it did learn."""
    columns = {name for item in items if isinstance(item, Mapping) for name in item}
    fields = model.field_names()
    if not (columns and fields):
        return items
    if fields == {WHOLE}:  # It learned from plain strings.
        return [" ".join(map(str, item.values())) for item in items]
    known = {name for name in columns if name in fields or name.partition("=")[0] in fields}
    if not known:
        raise InputError(
            f"the model has seen none of the columns of {file} ({listed(sorted(columns))}); "
            f"it learned from {listed(sorted(fields))}"
        )
    if known == columns:
        return items
    log.warning(
        "%s: leaving out %s, which the model never saw", file, listed(sorted(columns - known))
    )
    return [{name: item[name] for name in item.keys() & known} for item in items]
