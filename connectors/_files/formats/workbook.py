"""A sheet of a workbook, as CSV."""

import datetime
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

from streamsim._base.checks import listed

from ..._base.errors import InputError
from ..._base.extras import require
from ..._records.decoder import Decoder
from ..blocks import Blocks, Reader
from ..lines import lines
from . import csv_table
from .archives import DAMAGED
from .csv_dialect import csv_line

log = logging.getLogger("streamsim")

_MOST_BYTES = 1 << 30  # Unpacked. A sheet is loaded whole.
_ROOMY = 2_000_000  # Cells.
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
    reader.unit, found = "row", []
    for row in _rows(file, decoder.reading.sheet, reader.origin):
        found.append(csv_line(texts := list(map(_text, row))))
        if decoder.is_raw:
            reader.typed[found[-1]] = dict(zip(texts, row, strict=True))
    blocks = lines(iter([b"\n".join([*found, b""])]), reader, decoder.reading.max_record_bytes)
    return csv_table.read_lines(blocks, reader, csv_table.of_plain_csv(decoder))


def _rows(file: IO[bytes], sheet: str | None, origin: str) -> list[list[Any]]:
    """Those of the sheet that is named, or else of the only visible one that is filled."""
    require("python_calamine", "excel", f"{origin}, a workbook,")
    import python_calamine

    archive, filled = zipfile.ZipFile(file), {}
    if sum(info.file_size for info in archive.infolist()) > _MOST_BYTES:
        raise InputError(f"{origin} unpacks to over the limit of 1 GiB; save it as CSV")
    try:
        file.seek(0)
        book, parts = python_calamine.CalamineWorkbook.from_filelike(file), _parts(archive)
        shown = python_calamine.SheetVisibleEnum.Visible
        visible = [own.name for own in book.sheets_metadata if own.visible == shown]
        for name in [own for own in book.sheet_names if own == sheet] if sheet else visible:
            xml = archive.read(parts[name]) if name in parts else b""
            _inspect(xml, f"{origin}, {name}")
            if (own := book.get_sheet_by_name(name)).height:
                filled[name] = own, list(_zero_padded(xml, archive))
    except (python_calamine.CalamineError, ElementTree.ParseError, KeyError, *DAMAGED) as error:
        raise InputError(f"{origin} cannot be read as an Excel workbook: {error}") from None
    if sheet not in book.sheet_names if sheet else len(filled) > 1:
        names = listed(filled or visible)
        raise InputError(f"{origin} has the sheets {names}; choose one with --sheet")
    for own, padded in filled.values():
        rows = [list(map(_whole, row)) for row in own.to_python(skip_empty_area=False)]
        for i, j, width in padded:
            rows[i][j] = str(rows[i][j]).zfill(width) if type(rows[i][j]) is int else rows[i][j]
        for (top, left), (bottom, _) in own.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        return rows
    return []


def _parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The file of each sheet, in an .xlsx."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = ((own.get("name", ""), v) for own in sheets for k, v in own.items() if k.endswith("}id"))
    return {name: f"xl/{targets[link]}" for name, link in ids}


def _zero_padded(sheet: bytes, archive: zipfile.ZipFile) -> Iterator[tuple[int, int, int]]:
    """The row, column and width of each cell with a format such as 00000, as postcodes have."""
    if "xl/styles.xml" in archive.namelist():
        styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
        codes = {
            own.get("numFmtId"): own.get("formatCode") for own in styles.iterfind(".//{*}numFmt")
        }
        for style, own in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if re.fullmatch("00+", code := codes.get(own.get("numFmtId")) or ""):
                cells = re.findall(rb'<c r="([A-Z]{1,3})(\d+)" s="%d"[^<>/]*><v>' % style, sheet)
                yield from ((int(row) - 1, _number(column) - 1, len(code)) for column, row in cells)


def _number(column: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))


def _inspect(sheet: bytes, origin: str) -> None:
    """What calamine does not tell: cells that it reads as empty, and how much room it will take."""
    for pattern, what in _UNREAD.items():
        if cells := [cell.decode() for cell in re.findall(pattern, sheet)]:
            log.warning("%s: read as empty, since %s: %s", origin, what, listed(cells))
    if cells := _FILLED(sheet):
        height = max(int(row) for _, row in cells)
        column = max((column for column, _ in cells), key=lambda own: (len(own), own))
        if height * _number(column) > max(_ROOMY, 100 * len(cells)):
            raise InputError(
                f"{origin} is nearly empty, but reaches to {column.decode()}{height}; "
                "delete what lies far outside the table"
            )


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell


def _text(cell: Any) -> str:
    return cell.isoformat() if isinstance(cell, datetime.date) else " ".join(str(cell).splitlines())
