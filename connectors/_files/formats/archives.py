"""The data files inside a zip archive."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from streamsim._inputs.names import natural_key

from ..._base.errors import InputError
from ..byte_stream import Chunks
from ..paths import is_data

DAMAGED = zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UnicodeDecodeError, OSError


def names_in(file: IO[bytes], origin: str) -> list[str]:
    try:
        return zipfile.ZipFile(file).namelist()
    except DAMAGED as error:
        raise InputError(f"{origin} cannot be read as .npz, .xlsx or .zip: {error}") from None


def members(file: IO[bytes], origin: str) -> Iterator[tuple[str, Chunks]]:
    with zipfile.ZipFile(file) as archive:
        files = [own for own in archive.infolist() if not own.filename.endswith("/")]
        files = [own for own in files if all(map(is_data, PurePosixPath(own.filename).parts))]
        if not files:
            raise InputError(f"{origin} holds no files to read")
        for own in sorted(files, key=lambda own: natural_key(own.filename)):  # Names may repeat.
            yield (name := f"{origin}/{own.filename}"), _chunks(archive, own, name)


def _chunks(archive: zipfile.ZipFile, file: zipfile.ZipInfo, origin: str) -> Chunks:
    try:
        with archive.open(file) as member:
            while chunk := member.read(1 << 20):
                yield chunk
    except DAMAGED as error:
        raise InputError(f"{origin} cannot be read: {error}") from None
