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


def names_in(file: IO[bytes], origin: str) -> list[str]:
    try:
        return zipfile.ZipFile(file).namelist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{origin} cannot be read as .npz, .xlsx or .zip: {error}") from None


def members(file: IO[bytes], origin: str) -> Iterator[tuple[str, Chunks]]:
    with zipfile.ZipFile(file) as archive:
        paths = {
            i.filename: PurePosixPath(i.filename) for i in archive.infolist() if not i.is_dir()
        }
        names = [name for name, path in paths.items() if all(map(is_data, path.parts))]
        if not names:
            raise InputError(f"{origin} holds no files to read")
        for name in sorted(names, key=natural_key):
            yield f"{origin}/{name}", _chunks(archive, name, origin)


def _chunks(archive: zipfile.ZipFile, name: str, origin: str) -> Chunks:
    try:
        with archive.open(name) as member:
            while chunk := member.read(1 << 20):
                yield chunk
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{origin}/{name} cannot be read: {error}") from None
