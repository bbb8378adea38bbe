"""Writing a result's columns, in the format that the file's name says."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import write_atomically
from streamsim._base.types import Array

from .._base.errors import InputError
from .._base.escaping import for_a_program, for_a_spreadsheet
from .._base.extras import require

Columns = Mapping[str, list[Any]]

_NEEDS = {".xlsx": ("xlsxwriter", "excel"), ".parquet": ("pyarrow", "parquet")}  # With its extra.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_384, 32_767  # In a workbook.


def _rows(columns: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*columns.values(), strict=True)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return "" if value is None else str(value).encode("utf-8", "replace").decode()


def _csv(columns: Columns, escape: Callable[[str], str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(escape, map(_text, row)) for row in (columns, *_rows(columns)))
    return text.getvalue().encode()


def _json_lines(columns: Columns) -> bytes:
    records = (dict(zip(columns, row, strict=True)) for row in _rows(columns))
    return "".join(json.dumps(record, default=str) + "\n" for record in records).encode()


def _parquet(columns: Columns) -> bytes:
    import pyarrow.parquet

    def array(values: list[Any]) -> Any:
        try:
            own = pyarrow.array(values)
        except (
            pyarrow.ArrowException,
            OverflowError,
            UnicodeError,
        ):  # Its values are of several kinds.
            return pyarrow.array([None if value is None else _text(value) for value in values])
        return own.cast(pyarrow.string()) if own.type == pyarrow.null() else own

    table = pyarrow.table({name: array(values) for name, values in columns.items()})
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def _side_by_side(names: Sequence[str]) -> list[str]:
    """Each right field straight after its left one."""
    twins = ([name, f"right_{name[5:]}"] if name.startswith("left_") else [name] for name in names)
    return [name for name in dict.fromkeys(n for both in twins for n in both) if name in names]


def _is_local(day: date) -> bool:
    """A workbook has no zones, and no days before 1900."""
    return day.year > 1900 and not getattr(day, "tzinfo", None)


def _workbook(columns: Columns) -> bytes:
    import xlsxwriter

    count = len(next(iter(columns.values())))
    if count > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        raise InputError("the result is larger than a sheet can be; write .csv or .parquet")
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
        dates = {kind: book.add_format({"num_format": own}) for kind, own in formats.items()}
        sheet.freeze_panes(1, 0)
        for j, name in enumerate(_side_by_side(list(columns))):
            sheet.set_column(j, j, 20)
            cells: list[Any] = [name, *columns[name]]
            for i, value in enumerate(cells):
                if type(value) in (int, float, bool) and abs(value) < 1e15:
                    sheet.write(i, j, value)
                elif type(value) in dates and _is_local(value):
                    sheet.write_datetime(i, j, value, dates[type(value)])
                elif len((text := _text(value)).encode("utf-16-le")) > 2 * _LONGEST_CELL:
                    raise InputError(f"a cell of {name} is too long for a sheet; write .csv")
                elif text:
                    sheet.write_string(i, j, text, as_text)
            if name == "label" and "left_id" in columns and count:
                sheet.data_validation(1, j, count, j, {"validate": "list", "source": ["yes", "no"]})
    return buffer.getvalue()


_WRITERS = {".xlsx": _workbook, ".parquet": _parquet}
_WRITERS |= dict.fromkeys([".jsonl", ".ndjson", ".json"], _json_lines)


def check_formats(paths: Sequence[Path | None]) -> None:
    """Refuse a name that no table can be written to, before any work is done."""
    for path in filter(None, paths):
        if (suffix := path.suffix.lower()) not in (".csv", *_WRITERS):
            raise InputError(
                f"a name says its format: end {path} in .xlsx, .parquet, .csv or .jsonl"
            )
        if suffix in _NEEDS:
            require(*_NEEDS[suffix], f"writing {path}")


def table_bytes(columns: Columns, suffix: str, for_review: bool = False) -> bytes:
    """In the format that a file's ending names."""
    if writer := _WRITERS.get(suffix.lower()):
        return writer(columns)
    return _csv(columns, for_a_spreadsheet if for_review else for_a_program)


def write_tables(
    tables: Mapping[Path | None, Mapping[str, Array]], for_review: bool = False
) -> None:
    """None is standard output, as CSV. No file is touched until all can be made."""
    made = {}
    for path, arrays in tables.items():
        columns = {name: values.tolist() for name, values in arrays.items()}
        made[path] = table_bytes(columns, path.suffix if path else ".csv", for_review)
    for path, data in made.items():
        if path:
            write_atomically(path, data)
        else:
            if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would recode it, and its lines.
                sys.stdout.reconfigure(encoding="utf-8", newline="")
            sys.stdout.write(data.decode())
