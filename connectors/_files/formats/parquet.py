"""Parquet, a slice at a time."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np

from streamsim._inputs.names import bare

from ..._base.extras import require
from ..._records.cells import class_name
from ..._records.column_roles import role_names
from ..._records.decoder import Decoder
from ..._records.fast_decoder import Column
from ..blocks import Blocks, Reader
from .columnar import Slice, read_slices, rows_at_once

_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


def recognises(names: list[str] | None) -> bool:
    return names is None


def read(file: IO[bytes], reader: Reader, decoder: Decoder) -> Blocks:
    require("pyarrow", "parquet", f"{reader.origin}, a Parquet file,")
    given = _partition(reader.origin)
    if not decoder.is_raw:  # A folder such as year=2020/ must not become a feature unasked.
        asked = role_names(decoder.reading) | set(map(bare, decoder.reading.named_features()))
        given = {name: cell for name, cell in given.items() if bare(name) in asked}
    return read_slices(_slices(file), "Parquet", reader, decoder, given)


def _partition(origin: str) -> dict[str, Any]:
    """The cells that a file's folders give, as in label=1/part-0.parquet."""
    folders = takewhile(lambda name: "=" in name, reversed(Path(origin).parent.parts))
    cells = [map(unquote, folder.split("=", 1)) for folder in folders]
    return {name: None if cell == _NULL_FOLDER else class_name(cell) for name, cell in cells}


def _slices(file: IO[bytes]) -> Iterator[Slice]:
    from pyarrow import parquet

    with parquet.ParquetFile(
        file, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
    ) as table:
        if not table.metadata.num_rows:
            return
        width = len(table.schema)
        if any(column.max_repetition_level for column in table.schema):  # It holds lists.
            width = max(_mean_width(table, index) for index in range(table.num_row_groups))
        for batch in table.iter_batches(batch_size=rows_at_once(width), use_threads=False):
            columns = zip(batch.schema.names, map(_column, batch.columns), strict=True)
            yield Slice(dict(columns), batch.num_rows)


def _mean_width(table: Any, index: int) -> int:
    """The values in a row, for one group of rows."""
    # Reading raises an error if a column is described wrongly, where `group.column` would abort.
    next(table.iter_batches(1, [index], use_threads=False), None)
    group = table.metadata.row_group(index)
    values = sum(group.column(j).num_values for j in range(group.num_columns))
    return int(values // max(1, group.num_rows))


def _column(array: Any) -> Column:
    """Numbers, vectors and structs of numbers stay arrays. Arrow would make an object of each."""
    from pyarrow import types

    if _holds_numbers(array):
        if not array.null_count:
            return np.from_dlpack(array)  # Any other way imports pandas, if it is installed.
        return np.ma.array(np.asarray(array.fill_null(0)), mask=np.asarray(array.is_null()))
    lists = types.is_list, types.is_large_list, types.is_fixed_size_list
    if not array.null_count and any(is_a(array.type) for is_a in lists):
        values, lengths = array.flatten(), array.value_lengths().unique()
        if _holds_numbers(values) and not values.null_count and len(lengths) == 1:
            return np.from_dlpack(values).reshape(len(array), lengths[0].as_py())
    if not array.null_count and types.is_struct(array.type):
        members = array.flatten()
        if members and all(_holds_numbers(member) and not member.null_count for member in members):
            return dict(zip(array.type.names, map(np.from_dlpack, members), strict=True))
    if types.is_binary(array.type) or types.is_large_binary(array.type):  # As Impala writes text.
        with suppress(ValueError):
            array = array.cast("large_string")
    array = array.cast(_in_microseconds(array.type), safe=False)
    try:
        cells = array.to_pylist(maps_as_pydicts="strict")
    except OverflowError:  # Some time is beyond the year 9999, and stands for "never".
        cells = list(map(_unless_too_far, array))
    is_exotic = "decimal" in str(array.type) or "map<" in str(array.type)
    return list(map(_as_in_json, cells) if is_exotic else cells)


def _unless_too_far(scalar: Any) -> Any:
    with suppress(OverflowError):
        return scalar.as_py()


def _in_microseconds(kind: Any) -> Any:
    """Python's own times hold nothing finer."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if getattr(kind, "unit", None) != "ns":
        return kind
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")


def _as_in_json(cell: Any) -> Any:
    if isinstance(cell, Decimal):
        return int(cell) if cell == int(cell) else float(cell)
    if isinstance(cell, dict):
        return {str(key): _as_in_json(value) for key, value in cell.items()}
    return list(map(_as_in_json, cell)) if isinstance(cell, list) else cell


def _holds_numbers(array: Any) -> bool:
    from pyarrow import types

    return bool(types.is_floating(array.type) or types.is_integer(array.type))
