"""Telling a file's format from its content."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from .._errors import InputError
from .._records.decoder import Decoder
from . import binary, chunks, json_text, table, text
from .entries import Entries, Reader

_BINARY = {b"PAR1": "Parquet", b"PK\x03\x04": ".npz", b"PK\x05\x06": ".npz"}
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


def entries_of(
    path: Path, decoder: Decoder, follow: bool = False, on_read: Callable[[int], object] = int
) -> Entries:
    """The raw records of one file."""
    reader = Reader("standard input" if path == chunks.STDIN else str(path))
    stream = chunks.decompressed(chunks.read(path, follow, on_read), reader.origin)
    head, stream = yield from chunks.peek(stream, lambda head, _: len(head) >= 8)
    for magic, what in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{reader.origin} is {what}")
    if kind := _BINARY.get(head[:4]):
        if follow:
            raise InputError(f"{reader.origin} is {kind}, which cannot be followed")
        yield from _binary(path, head, stream, kind, reader, decoder)
        return

    stream = text.as_utf8(stream, decoder.reading.encoding or text.encoding_of(head))
    head, stream = yield from chunks.peek(stream, _enough)
    if shape := json_text.shape_of(head):
        yield from json_text.read(stream, shape, reader, decoder)
    elif len(re.findall(rb"[\x00-\x08\x0e-\x19]", head[:1000])) > max(1, len(head[:1000]) // 25):
        raise InputError(
            f"{reader.origin} is binary, and neither Parquet nor .npz; "
            "Avro and Protobuf are not supported"
        )
    else:
        yield from table.read(stream, reader, decoder)


def _binary(
    path: Path, head: bytes, stream: chunks.Chunks, kind: str, reader: Reader, decoder: Decoder
) -> Entries:
    """These formats keep their index at the end, so a pipe or a compressed file is copied first."""
    if path != chunks.STDIN and path.is_file():
        with path.open("rb") as file:
            if file.read(4) == head[:4]:
                yield from binary.read(file, kind, reader, decoder)
                return
    with tempfile.TemporaryFile() as copy:
        for chunk in stream:
            copy.write(chunk)
            yield b""
        yield from binary.read(copy, kind, reader, decoder)
