"""What a state or a trained learner brings to a table. Only these need the readers of pairs."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamsim._base.checks import listed
from streamsim._base.errors import warn
from streamsim._engine.engine import Engine
from streamsim._feeding.batches import item_rows
from streamsim._inputs.mixed_items import WHOLE
from streamsim._inputs.records import Record, Rows
from streamsim._tables.columns.cells import columns_of, flattened, stacked, text_of
from streamsim._tables.scoring.labels import Labels

from .._base.errors import InputError
from .._files.sheets import NO_ROW_IS_LOST
from .._records.column_roles import Expect
from .._records.row_reader import Layout
from .._running.session import Session
from .inputs import Inputs, Source

_SAMPLED = 2000  # Cells of a column, from all over it, that decide what it holds.


class Learned(NamedTuple):
    engine: Engine
    rows: Rows  # The table's records, as its learner takes them.
    labels: Labels  # All that it has for the table,
    kept: Labels  # and those of them whose records it kept whole.


def learned_about(inputs: Inputs, session: Session) -> Learned:
    """Labelled records that the table lacks are added to it, so that they can teach."""
    engine, table = session.engine, inputs.table
    try:
        items = [item for source in inputs.sources for item in _items(source, session)]
        features, rows = item_rows(engine.trainer, items)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"{' or '.join(own.sheet.name for own in inputs.sources)}: {error}"
        ) from None
    older, kept, extra = engine.learned_pairs.labels_of(table, rows)
    records = [
        own.texts[0] or dict(zip(features.names, own.values[0].tolist(), strict=False))
        for own in extra
    ]
    table.columns = stacked([table.columns, flattened(columns_of(records))], [table.size])
    table.extra = len(extra)
    return Learned(engine, rows, older.and_then(kept), kept)


def _items(source: Source, session: Session) -> list[Any]:
    sheet, engine = source.sheet, session.engine
    cells = {
        name: list(map(_tidy, own.dense(len(source.ids)))) for name, own in source.named.items()
    }
    sample = {name: _sampled(own) for name, own in cells.items()}
    reading = replace(session.reading, id="\0")
    layout = Layout(
        list(cells), reading, Expect.CATALOGUE, sample, sheet.decimal, engine.reads_text
    )
    records = []
    for row, own in enumerate(zip(*cells.values(), strict=True)):
        try:
            item = layout.record(own).items[0]
        except ValueError as error:
            raise InputError(f"{sheet.where(row)}: {error}. {NO_ROW_IS_LOST}") from None
        if isinstance(item, dict):
            item = {n: v for n, v in item.items() if type(v) is not float or math.isfinite(v)}
        records.append(Record((item,)))
    encoded: Any = session.encoded(records)
    return _known_to(engine, [record.items[0] for record in encoded], sheet.name)


def _tidy(cell: Any) -> Any:
    cell = cell.tolist() if isinstance(cell, np.ndarray | np.number | np.bool_) else cell
    is_usable = isinstance(cell, int | list | dict) or (type(cell) is float and math.isfinite(cell))
    return cell if is_usable else text_of(cell) or None


def _sampled(cells: list[Any]) -> list[Any]:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    half = _SAMPLED // 2
    counts_up = len(filled) > half and str(filled[half - 1]) in (str(half - 1), str(half))
    return filled[:half] if counts_up else filled[:: 1 + len(filled) // _SAMPLED]


def _known_to(engine: Engine, items: list[Any], table: str) -> list[Any]:
    """Without the columns that a model never saw, which would only blur what it did learn.

    It may have missed a column that few records have by chance, so that one stays.
    """
    counts = Counter(name for item in items if isinstance(item, Mapping) for name in item)
    fields = engine.model.field_names()
    if not (counts and fields):
        return items
    if fields == {WHOLE}:  # It learned from plain strings.
        return [" ".join(map(str, item.values())) for item in items]
    unknown = {name for name in counts if fields.isdisjoint([name, name.partition("=")[0]])}
    if len(unknown) == len(counts):
        raise InputError(
            f"the model has seen none of the columns of {table} ({listed(sorted(counts))}); "
            f"it learned from {listed(sorted(fields))}"
        )
    if engine.reads_text:
        unknown = {name for name in unknown if counts[name] * engine.model.seen > 5 * len(items)}
    if not unknown:
        return items
    warn(f"{table}: leaving out {listed(sorted(unknown))}, which the model never saw")
    return [{name: item[name] for name in item.keys() - unknown} for item in items]
