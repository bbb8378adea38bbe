"""A sheet of a workbook, as CSV."""

import datetime
import logging
import re
import zipfile
from pathlib import PurePosixPath
from typing import IO, Any

from streamsim._base.checks import listed

from ..._base.errors import InputError
from ..._base.extras import require
from ..._records.decoder import Decoder
from ..blocks import Blocks, Reader
from ..byte_stream import Chunks
from ..lines import lines
from . import csv_table
from .archives import DAMAGED
from .csv_dialect import csv_line

log = logging.getLogger("streamsim")

_MOST_BYTES = 1 << 30  # Unpacked. A sheet is loaded whole.
_ROOMY = 2_000_000  # Cells.
_SHEET = re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>').findall
_UNREAD = {
    rb'<c r="(\w+)"[^<>]* t="e"': "they show an error",
    rb'<c r="(\w+)"(?![^<>]* t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>': (
        "their formulas have no saved value"
    ),
}


def recognises(names: list[str] | None) -> bool:
    return "xl/workbook.xml" in (names or ()) or {"mimetype", "content.xml"} <= set(names or ())


def read(file: IO[bytes], reader: Reader, decoder: Decoder) -> Blocks:
    reader.unit, rows = "row", _as_csv(file, decoder.reading.sheet, reader.origin)
    blocks = lines(rows, reader, decoder.reading.max_record_bytes)
    return csv_table.read_lines(blocks, reader, csv_table.of_plain_csv(decoder))


def _as_csv(file: IO[bytes], sheet: str | None, origin: str) -> Chunks:
    require("python_calamine", "excel", f"{origin}, a workbook,")
    import python_calamine

    archive = zipfile.ZipFile(file)
    if sum(info.file_size for info in archive.infolist()) > _MOST_BYTES:
        raise InputError(f"{origin} unpacks to over the limit of 1 GiB; save it as CSV")
    try:
        for name in filter(_SHEET, archive.namelist()):
            _inspect(archive.read(name), f"{origin}, {PurePosixPath(name).stem}")
        file.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (python_calamine.CalamineError, *DAMAGED) as error:
        raise InputError(f"{origin} cannot be read as an Excel workbook: {error}") from None
    filled = [name for name, own in sheets.items() if own.height]
    if sheet not in sheets if sheet else len(filled) > 1:
        raise InputError(f"{origin} has the sheets {listed(filled)}; choose one with --sheet")
    for name in [sheet] if sheet else filled:
        rows = sheets[name].to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheets[name].merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        yield b"".join(csv_line(map(_text, row)) + b"\n" for row in rows)


def _inspect(sheet: bytes, origin: str) -> None:
    """What calamine does not tell: cells that it reads as empty, and how much room it will take."""
    for pattern, what in _UNREAD.items():
        if cells := [cell.decode() for cell in re.findall(pattern, sheet)]:
            log.warning("%s: read as empty, since %s: %s", origin, what, listed(cells))
    if cells := _FILLED(sheet):
        height = max(int(row) for _, row in cells)
        column = max((column for column, _ in cells), key=lambda own: (len(own), own))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))
        if height * width > max(_ROOMY, 100 * len(cells)):
            raise InputError(
                f"{origin} is nearly empty, but reaches to {column.decode()}{height}; "
                "delete what lies far outside the table"
            )


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else " ".join(str(cell).splitlines())
