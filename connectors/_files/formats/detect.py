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
from ..lines import as_utf8
from . import (
    archives,
    arff,
    avro,
    csv_table,
    json_text,
    libsvm,
    npz,
    parquet,
    refusals,
    workbook,
)

_PARQUET, _ZIP = b"PAR1", (b"PK\x03\x04", b"PK\x05\x06")  # Their index is at their end.
# Each has `recognises` and `read`, and the first that recognises a file reads it. Text is known by
# its first bytes and read as a stream. The others are known by the names in their zip
# archive, which are None for a file that is none, and are given the file to seek in.
_TEXT_FORMATS: Any = json_text, arff, libsvm, csv_table
_FILE_FORMATS: Any = parquet, workbook, npz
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
    refusals.refuse_bytes(head, reader.origin)
    if not head.startswith((_PARQUET, avro.MAGIC, *_ZIP)):
        stream = as_utf8(stream, head, reader, decoder.reading.encoding)
        yield from _read_text(stream if path else chain(stream, [b"\n"]), reader, decoder)
        return
    if follow:
        raise InputError(f"{reader.origin} is not text, so it cannot be followed")
    with (yield from _seekable(path, head, stream)) as file:
        if head.startswith(avro.MAGIC):
            yield from _read_text(avro.json_lines(file, reader.origin), reader, decoder)
            return
        names = archives.names_in(file, reader.origin) if head.startswith(_ZIP) else None
        if known := next((own for own in _FILE_FORMATS if own.recognises(names)), None):
            yield from known.read(file, reader, decoder)
        elif path is None:
            raise InputError(f"{reader.origin} is an archive inside another; unpack it first")
        else:
            for origin, member in archives.members(file, reader.origin):
                yield from _read(member, None, Reader(origin), decoder, follow=False)


def _read_text(stream: byte_stream.Chunks, reader: Reader, decoder: Decoder) -> Iterator[Any]:
    head, stream = yield from byte_stream.peek(stream, _enough)
    known = next(own for own in _TEXT_FORMATS if own.recognises(head))
    if known is not json_text:
        refusals.refuse_text(head, reader.origin)
    yield from known.read(stream, head, reader, decoder)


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
