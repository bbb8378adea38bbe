"""Rows as CSV or as JSON Lines, by the file's name."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import write_atomically

from .._base.errors import InputError
from .._base.escaping import inert

_JSON = (".jsonl", ".ndjson", ".json")


def check_output(path: Path | None, inputs: Sequence[str]) -> None:
    """Before any work is done."""
    if path and path.suffix.lower() not in (".csv", *_JSON):
        raise InputError(f"the output's name says its format: end {path} in .csv or .jsonl")
    if path and not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write {path.name} in")
    if path and path.resolve() in {Path(name).resolve() for name in inputs}:
        raise InputError(f"{path} is an input, and would be overwritten")


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return int(value)
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return inert(value) if isinstance(value, str) else value


def write_table(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Without a path, CSV goes to standard output."""
    text = io.StringIO()
    if path and path.suffix.lower() in _JSON:
        records = (dict(zip(header, row, strict=True)) for row in rows)
        text.writelines(json.dumps(record, default=str) + "\n" for record in records)
    else:
        csv.writer(text).writerows(map(_cell, row) for row in (header, *rows))
    if path:
        write_atomically(path, text.getvalue().encode("utf-8", "replace"))
    else:
        sys.stdout.write(text.getvalue())
