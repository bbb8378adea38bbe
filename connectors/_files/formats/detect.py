"""Telling a file's format from its content."""

import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ..._base.errors import InputError
from ..._base.progress import unwatched
from ..._records.decoder import Decoder
from .. import byte_stream
from ..blocks import Block, Blocks, Reader
from ..lines import CONTROL, as_utf8, lines
from . import archives, arff, columnar, csv_table, json_text, libsvm, npz, parquet, workbook

_PARQUET, _ZIP = b"PAR1", (b"PK\x03\x04", b"PK\x05\x06")  # Their index is at their end.
_AS_TABLE = "save its table as CSV or Parquet"
_REFUSED = {
    b"Obj\x01": "an Avro file, which streamsim does not read; convert it to JSON Lines or Parquet",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook; save it as CSV or .xlsx",
    b"\x93NUMPY": "a single .npy array; save left, right and label in one .npz",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"SQLite format 3": f"an SQLite database; {_AS_TABLE}",
    b"\x89HDF": f"an HDF5 file; {_AS_TABLE}",
    b"MATLAB 5": f"a MATLAB file; {_AS_TABLE}",
    b"%%MatrixMarket": "a Matrix Market file; save left, right and label in one .npz",
    b"ORC\n": f"an ORC file; {_AS_TABLE}",
    b"RDX": f"R's own format; {_AS_TABLE}",
    b"X\n\x00\x00\x00": f"R's own format; {_AS_TABLE}",
    b"<stata_dta>": f"a Stata file; {_AS_TABLE}",
    b"$FL2": f"an SPSS file; {_AS_TABLE}",
    b"%PDF": f"a PDF; {_AS_TABLE}",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
    b"\x80\x04": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
    b"\x80\x05": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
}
_REFUSED_TEXT = {
    rb"(?m)^(?:COPY .* FROM stdin;|INSERT INTO |CREATE TABLE )": f"an SQL dump; {_AS_TABLE}",
    rb"(?i)\A\s*<(?:\?xml|!doctype|html|table)": f"XML or HTML; {_AS_TABLE}",
    rb"\Aversion https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
    rb"(?s)\A.{257}ustar[ \x00]": "a tar archive; unpack it first",
}
_HEAD = 1 << 16


def _enough(head: bytes, paused: bool) -> bool:
    return len(head) >= _HEAD or (
        paused and re.search(rb"(?m)^[ \t]*[^%\s][^\r\n]*[\r\n]", head) is not None
    )


def blocks_of(
    path: Path, decoder: Decoder, follow: bool = False, on_read: Callable[[int], object] = unwatched
) -> Blocks:
    """The raw records of one file."""
    origin = "standard input" if path == byte_stream.STDIN else str(path)
    stream = byte_stream.read(path, follow, on_read)
    for block in _read(stream, path, Reader(origin), decoder, follow):
        yield block or Block(Reader(origin))


def _read(
    stream: byte_stream.Chunks, path: Path | None, reader: Reader, decoder: Decoder, follow: bool
) -> Iterator[Any]:
    """A member of an archive has no path."""
    head, stream = yield from byte_stream.peek(
        byte_stream.decompressed(stream, reader.origin), _enough
    )
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{reader.origin} is {what}")
    if not head.startswith((_PARQUET, *_ZIP)):
        stream = as_utf8(stream, head, reader, decoder.reading.encoding)
        yield from _read_text(stream if path else chain(stream, [b"\n"]), reader, decoder)
        return
    if follow:
        raise InputError(f"{reader.origin} is not text, so it cannot be followed")
    with (yield from _seekable(path, head, stream)) as file:
        kind = "Parquet" if head.startswith(_PARQUET) else archives.kind_of(file, reader.origin)
        if kind == "a workbook":
            rows = workbook.as_csv(file, decoder.reading.sheet, reader.origin)
            reader.unit, limit = "row", decoder.reading.max_record_bytes
            yield from csv_table.read(
                lines(rows, reader, limit), reader, csv_table.of_plain_csv(decoder)
            )
        elif kind != "a zip archive":
            slicer = parquet.slices if kind == "Parquet" else npz.slices
            yield from columnar.read(slicer(file, decoder), kind, reader, decoder)
        elif path is None:
            raise InputError(f"{reader.origin} is an archive inside another; unpack it first")
        else:
            for origin, member in archives.members(file, reader.origin):
                yield from _read(member, None, Reader(origin), decoder, follow=False)


def _read_text(stream: byte_stream.Chunks, reader: Reader, decoder: Decoder) -> Iterator[Any]:
    head, stream = yield from byte_stream.peek(stream, _enough)
    if shape := json_text.shape_of(head):
        yield from json_text.read(stream, shape, head, reader, decoder)
        return
    for pattern, what in _REFUSED_TEXT.items():
        if re.search(pattern, head[:4000]):
            raise InputError(f"{reader.origin} is {what}")
    if arff.STARTS.match(head):
        yield from arff.read(stream, reader, decoder)
    elif libsvm.is_libsvm(head):
        yield from libsvm.read(stream, reader, decoder)
    elif len(CONTROL.findall(head[:1000])) > max(1, len(head[:1000]) // 25):
        raise InputError(
            f"{reader.origin} is binary, and neither Parquet nor .npz; "
            "Avro and Protobuf are not supported"
        )
    else:
        yield from csv_table.read(
            lines(stream, reader, decoder.reading.max_record_bytes), reader, decoder
        )


def _seekable(
    path: Path | None, head: bytes, stream: byte_stream.Chunks
) -> Generator[None, None, IO[bytes]]:
    """The file itself or, for a pipe or a compressed file, a copy."""
    if path and path != byte_stream.STDIN and path.is_file():
        with path.open("rb") as file:
            if file.read(4) == head[:4]:
                return path.open("rb")
    copy = tempfile.TemporaryFile()  # noqa: SIM115  The caller closes it.
    for chunk in stream:
        copy.write(chunk)
        yield None
    return copy
