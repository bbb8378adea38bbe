"""From a data frame or a list of dicts to a sheet, and from a result to a table of that kind."""

from collections.abc import Mapping
from typing import Any

import narwhals
import numpy as np

from streamsim._base import checks
from streamsim._tables.columns.cells import Column, columns_of

from .._files.sheets import Sheet
from .results import Columns, Taken, as_arrays


def _is_records(table: Any) -> bool:
    return isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table)


def _is_pandas(table: Any) -> bool:
    return narwhals.dependencies.is_pandas_like_dataframe(table)


def sheet_of(name: str, table: Any, id: Any = None) -> Sheet:
    """A pandas index is a column too, if `id` names it."""
    if _is_records(table):
        return Sheet(name, columns_of(table), list(range(len(table))))
    if _is_pandas(table):
        series = [table.iloc[:, j] for j in range(table.shape[1])]
        series += [table.index] * (id is not None and id == table.index.name and id not in table)
        numbers, cells = table.index.tolist(), [own.tolist() for own in series]
    else:
        frame = narwhals.from_native(table, eager_only=True, pass_through=True)
        if not isinstance(frame, narwhals.DataFrame):
            kinds = "a pandas, Polars or Arrow frame, or a list of dicts"
            raise TypeError(f"{name} must be {kinds}, not {checks.brief(table)}")
        series = list(frame.iter_columns())
        numbers, cells = list(range(len(frame))), [own.to_list() for own in series]
    sheet = Sheet(name, {}, numbers, originals={None: getattr(table, "index", None)})
    for own, values in zip(series, cells, strict=True):
        while (unique := str(own.name)) in sheet.columns:
            own = own.rename(f"{unique} (2)")
        sheet.originals[unique] = series[len(sheet.columns)]
        sheet.columns[unique] = Column.whole(values)
    return sheet


def like(table: Any, columns: Columns, keeps_index: bool = False) -> Any:
    """A table of the same library. A column that came from such a table keeps its type."""
    table = next(iter(table.values())) if isinstance(table, Mapping) else table
    if _is_records(table):
        lists = {name: values.tolist() for name, values in as_arrays(columns).items()}
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if _is_pandas(table):
        return _like_pandas(table, columns, keeps_index)
    backend = narwhals.from_native(table, eager_only=True).implementation
    found: dict[str, Any] = {}
    for name, own in columns.items():
        original = _original(own)
        if isinstance(own, Taken) and getattr(original, "implementation", None) is backend:
            found[name] = original[own.rows]
        else:
            values = own.values() if isinstance(own, Taken) else own
            values = _typed(values) if values.dtype == object else values
            found[name] = narwhals.new_series(name, values, backend=backend)
    return narwhals.from_dict(found, backend=backend).to_native()


def _original(column: Any) -> Any:
    return column.sheet.originals.get(column.column) if isinstance(column, Taken) else None


def _typed(values: Any) -> Any:
    """Row numbers are whole numbers even when there are none. Values of mixed types become text."""
    if not len(values):
        return np.empty(0, np.int64)
    types = set(map(type, values)) - {type(None)}
    is_mixed = tuple in types or (len(types) > 1 and types != {int, float})
    return [str(value) if is_mixed and value is not None else value for value in values]


def _like_pandas(table: Any, columns: Columns, keeps_index: bool) -> Any:
    found, labels = {}, []
    for name, own in columns.items():
        original, is_own = _original(own), False
        if isinstance(own, Taken) and hasattr(original, "take"):
            flat = original.to_flat_index() if hasattr(original, "levels") else original
            found[name], is_own = flat.array.take(own.rows), name == own.column
        else:  # An empty label must be able to take any value.
            values = own.values() if isinstance(own, Taken) else own
            found[name] = values if name == "label" or values.dtype != object else values.tolist()
        labels.append(original.name if is_own else name)
    result = type(table)(found).set_axis(labels, axis=1)
    if keeps_index:
        result.index = (
            table.index.rename(None) if table.index.name in {*labels} - {*table} else table.index
        )
    return result
