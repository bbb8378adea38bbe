"""Telling a file's format from its content."""

import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import IO, Any

from ..._base.errors import InputError
from ..._base.progress import unwatched
from ..._records.decoder import Decoder
from .. import byte_stream
from ..blocks import Block, Blocks, Reader
from ..lines import CONTROL, as_utf8
from . import columnar, csv_table, json_text, npz, parquet

# Formats with an index at their end, by their first bytes.
_COLUMNAR: dict[bytes, tuple[str, columnar.Slicer]] = {
    b"PAR1": ("Parquet", parquet.slices),
    b"PK\x03\x04": (".npz", npz.slices),
    b"PK\x05\x06": (".npz", npz.slices),
}
_REFUSED = {
    b"Obj\x01": "an Avro file, which streamsim does not read; convert it to JSON Lines or Parquet",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x93NUMPY": "a single .npy array; save left, right and label in one .npz",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\x80\x04": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
    b"\x80\x05": "a pickle, which could run code; save it as JSON Lines, CSV, Parquet or .npz",
}
_HEAD = 1 << 16


def _enough(head: bytes, paused: bool) -> bool:
    return len(head) >= _HEAD or (paused and re.search(rb"\S[^\r\n]*[\r\n]", head) is not None)


def blocks_of(
    path: Path, decoder: Decoder, follow: bool = False, on_read: Callable[[int], object] = unwatched
) -> Blocks:
    """The raw records of one file."""
    reader = Reader("standard input" if path == byte_stream.STDIN else str(path))
    for block in _read(path, reader, decoder, follow, on_read):
        yield block or Block(reader)


def _read(
    path: Path, reader: Reader, decoder: Decoder, follow: bool, on_read: Callable[[int], object]
) -> Iterator[Any]:
    stream = byte_stream.decompressed(byte_stream.read(path, follow, on_read), reader.origin)
    head, stream = yield from byte_stream.peek(stream, _enough)
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{reader.origin} is {what}")
    if head[:4] in _COLUMNAR:
        kind, slicer = _COLUMNAR[head[:4]]
        if follow:
            raise InputError(f"{reader.origin} is {kind}, which cannot be followed")
        with (yield from _seekable(path, head, stream)) as file:
            yield from columnar.read(slicer(file, decoder), kind, reader, decoder)
        return

    stream = as_utf8(stream, head, reader, decoder.reading.encoding)
    head, stream = yield from byte_stream.peek(stream, _enough)
    if shape := json_text.shape_of(head):
        yield from json_text.read(stream, shape, reader, decoder)
    elif len(CONTROL.findall(head[:1000])) > max(1, len(head[:1000]) // 25):
        raise InputError(
            f"{reader.origin} is binary, and neither Parquet nor .npz; "
            "Avro and Protobuf are not supported"
        )
    else:
        yield from csv_table.read(stream, reader, decoder)


def _seekable(
    path: Path, head: bytes, stream: byte_stream.Chunks
) -> Generator[None, None, IO[bytes]]:
    """The file itself or, for a pipe or a compressed file, a copy."""
    if path != byte_stream.STDIN and path.is_file():
        with path.open("rb") as file:
            if file.read(4) == head[:4]:
                return path.open("rb")
    copy = tempfile.TemporaryFile()  # noqa: SIM115  The caller closes it.
    for chunk in stream:
        copy.write(chunk)
        yield None
    return copy
