"""A whole table in memory, with its cells as they were given."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from streamsim._tables.columns.cells import Columns, columns_of

from .._base.errors import InputError
from .._base.escaping import unescaped
from .._records.decoder import Decoder
from .._records.options import Reading
from .formats.detect import blocks_of
from .paths import expand

NO_ROW_IS_LOST = "No result may lack a row, so mend or delete it"


@dataclass
class Sheet:
    """A table from a file or a data frame."""

    name: str
    columns: Columns
    numbers: list[Any]  # What each row is called if no column has ids.
    places: list[str] | None = None  # Where each row is in its file.
    left_out: int = 0  # Blank rows.
    decimal: str = "."
    originals: dict[str | None, Any] = field(default_factory=dict)  # A frame's columns and index.

    def cells(self, name: str) -> list[Any]:
        """Those of one column, with None where a row has none."""
        return self.columns[name].dense(len(self.numbers))

    def where(self, row: int) -> str:
        return self.places[row] if self.places else f"{self.name}, row {row}"


def rows_of(
    paths: Iterable[Path], decoder: Decoder
) -> Generator[tuple[int, str, dict[Any, Any] | str]]:
    """Each row's number, its place, and its cells or why it can't be read.

    Rows are numbered from 1, counting blank ones.
    """
    count = 0
    for block in chain.from_iterable(blocks_of(path, decoder) for path in paths):
        reader = block.reader
        for line, raw in block.entries():
            count += 1
            if reader.last_line is not None:  # A table's blank rows never come this far.
                count += line - reader.last_line - 1
                reader.last_line = line + raw.count(b"\n")
            record = reader.one(raw)
            cells = record if isinstance(record, str) else record.items[0]
            if reader.typed and not isinstance(cells, str):
                typed = reader.typed.get(raw, {})
                cells = {name: typed.get(text, text) for name, text in cells.items()}
            yield count, reader.where(line), cells


def read_sheet(pattern: str, reading: Reading) -> Sheet:
    """A row that can't be read refuses the table, since a result would lack it."""
    decoder = Decoder.of_cells(reading.only())
    rows, numbers, places, faults, number = [], [], [], [], 0
    for number, where, cells in rows_of(expand([pattern]), decoder):
        if isinstance(cells, str):
            faults.append(f"{where}: {cells}")
        else:
            rows.append(cells)
            numbers.append(str(number))
            places.append(where)
    if faults:
        more = f" (and {len(faults) - 1:,} more, the last at {faults[-1]})" if faults[1:] else ""
        raise InputError(f"{faults[0]}{more}. {NO_ROW_IS_LOST}")
    columns = columns_of(rows)
    for column in columns.values():
        column.cells[:] = map(unescaped, column.cells)
    decimal = decoder.guesses.get("decimal") or "."
    return Sheet(pattern, columns, numbers, places, number - len(rows), decimal)
