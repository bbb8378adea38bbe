"""A whole table in memory, with its cells as they were given."""

import logging
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .._base.escaping import unescaped
from .._records.decoder import Decoder
from .._records.options import Reading
from .formats.detect import blocks_of
from .paths import expand

log = logging.getLogger("streamsim")


@dataclass
class Sheet:
    """A table from a file or a data frame. A cell that a row lacks is None."""

    name: str
    columns: dict[str, list[Any]]
    numbers: list[Any]  # What each row is called if no column has ids.
    places: list[str] | None = None  # Where each row is in its file.
    left_out: int = 0  # Rows that could not be read, or were blank.
    decimal: str = "."

    def where(self, row: int) -> str:
        return self.places[row] if self.places else f"{self.name}, row {row}"


def columns_of(rows: list[dict[Any, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(chain.from_iterable(rows))
    return {str(name): [row.get(name) for row in rows] for name in names}


def read_sheet(pattern: str, reading: Reading) -> Sheet:
    """Rows are numbered from 1, counting those that are left out. Each of those is logged."""
    decoder = Decoder.of_cells(reading.only())
    rows, numbers, places, count = [], [], [], 0
    for block in chain.from_iterable(blocks_of(path, decoder) for path in expand([pattern])):
        reader = block.reader
        for line, raw in block.entries():
            count += 1
            if reader.last_line is not None:  # A table's blank rows never come this far.
                count += line - reader.last_line - 1
                reader.last_line = line + raw.count(b"\n")
            where = reader.where(line)
            if isinstance(record := reader.one(raw), str):
                log.warning("%s is left out: %s", where, record)
                continue
            rows.append(record.items[0])
            numbers.append(str(count))
            places.append(where)
    columns = {name: list(map(unescaped, cells)) for name, cells in columns_of(rows).items()}
    decimal = decoder.guesses.get("decimal") or "."
    return Sheet(pattern, columns, numbers, places, count - len(rows), decimal)
