"""A file as chunks of bytes: read, followed, decompressed. An empty chunk means nothing new yet."""

import bz2
import lzma
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import zstandard

from .._base.errors import InputError

Chunks = Iterator[bytes]

STDIN = Path("-")
_SIZE = 1 << 20
_PATIENCE = 0.2  # Seconds.
_FEED = 1024  # Compressed bytes at a time, which bounds what they can expand to.
_CODECS: dict[tuple[bytes, ...], Callable[[], Any]] = {
    (b"\x1f\x8b",): lambda: zlib.decompressobj(wbits=31),
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda: (
        zstandard.ZstdDecompressor().decompressobj()
    ),
    (b"\xfd7zXZ\x00",): lzma.LZMADecompressor,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.BZ2Decompressor,
}


def read(path: Path, follow: bool, on_read: Callable[[int], object]) -> Chunks:
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        descriptor = file.fileno()
        is_pipe = not stat.S_ISREG(os.fstat(descriptor).st_mode)
        while True:
            if is_pipe and os.name == "posix" and not select.select([file], [], [], _PATIENCE)[0]:
                yield b""
            elif chunk := os.read(descriptor, _SIZE):
                on_read(len(chunk))
                yield chunk
            elif follow and not is_pipe and path != STDIN:
                yield b""
                time.sleep(_PATIENCE)
                _check_still_there(path, descriptor)
            else:
                return


def _check_still_there(path: Path, descriptor: int) -> None:
    own, offset = os.fstat(descriptor), os.lseek(descriptor, 0, os.SEEK_CUR)
    moved = path.exists() and not os.path.samestat(own, path.stat())
    if own.st_size < offset or (moved and own.st_size == offset):
        raise InputError(f"{path} was replaced or cut short while it was followed")


def peek(
    chunks: Chunks, enough: Callable[[bytes, bool], bool]
) -> Generator[Any, None, tuple[bytes, Chunks]]:
    """Gather the head of a stream, passing on the waits. Return it, and the stream from its start.

    `enough` is also told whether the input has paused.
    """
    head = b""
    try:
        for chunk in chunks:
            head += chunk
            if enough(head, not chunk):
                break
            if not chunk:
                yield b""
    except InputError as error:  # The records before the fault must still be read.
        if b"\n" not in head:
            raise
        chunks = raising(error)
    return head, chain([head] if head else [], chunks)


def raising(error: Exception) -> Iterator[Any]:
    yield from ()
    raise error


def decompressed(chunks: Chunks, origin: str) -> Chunks:
    head, chunks = yield from peek(chunks, lambda head, _: len(head) >= 8)
    make = next((make for magic, make in _CODECS.items() if head.startswith(magic)), None)
    if make is None:
        yield from chunks
        return
    decoder = None
    for chunk in chunks:
        if not chunk:
            yield chunk
        for start in range(0, len(chunk), _FEED):
            data = chunk[start : start + _FEED]
            while data and (decoder or data.strip(b"\x00")):  # Members follow on, then padding.
                decoder = decoder or make()
                try:
                    output = decoder.decompress(data)
                except (zlib.error, zstandard.ZstdError, lzma.LZMAError, OSError) as error:
                    raise InputError(
                        f"{origin} is damaged ({error}); what came before is kept"
                    ) from None
                if output:
                    yield output
                data, decoder = (decoder.unused_data, None) if decoder.eof else (b"", decoder)
    if decoder:
        raise InputError(f"{origin} is truncated; the records before the cut are kept")
