"""A sheet of a workbook, as CSV."""

import datetime
import zipfile
from typing import IO, Any

from streamsim._base.checks import listed

from ..._base.errors import InputError
from ..._records.decoder import Decoder
from ..blocks import Blocks, Reader
from ..byte_stream import Chunks
from ..lines import lines
from . import csv_table
from .csv_dialect import csv_line

_MOST_BYTES = 1 << 30  # Unpacked. A sheet is loaded whole.


def recognises(names: list[str] | None) -> bool:
    return "xl/workbook.xml" in (names or ()) or {"mimetype", "content.xml"} <= set(names or ())


def read(file: IO[bytes], reader: Reader, decoder: Decoder) -> Blocks:
    reader.unit, rows = "row", _as_csv(file, decoder.reading.sheet, reader.origin)
    blocks = lines(rows, reader, decoder.reading.max_record_bytes)
    return csv_table.read_lines(blocks, reader, csv_table.of_plain_csv(decoder))


def _as_csv(file: IO[bytes], sheet: str | None, origin: str) -> Chunks:
    try:
        import python_calamine
    except ImportError:
        raise InputError(
            f"{origin} is an Excel workbook, which needs the extra: pip install python-calamine"
        ) from None
    if sum(info.file_size for info in zipfile.ZipFile(file).infolist()) > _MOST_BYTES:
        raise InputError(f"{origin} unpacks to over the limit of 1 GiB; save it as CSV")
    try:
        file.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except python_calamine.CalamineError as error:
        raise InputError(f"{origin} cannot be read as an Excel workbook: {error}") from None
    filled = [name for name, own in sheets.items() if own.height]
    if sheet not in sheets if sheet else len(filled) > 1:
        raise InputError(f"{origin} has the sheets {listed(filled)}; choose one with --sheet")
    for name in [sheet] if sheet else filled:
        rows = sheets[name].to_python(skip_empty_area=False)
        yield b"".join(csv_line(map(_text, row)) + b"\n" for row in rows)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else " ".join(str(cell).splitlines())
