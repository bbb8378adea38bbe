"""Writing a file so that it is either all there or unchanged, whatever fails and when."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TEMPORARY = f".*.{'[0-9a-f]' * 8}.tmp"  # The pattern of files that a killed writer leaves behind.
PRIVATE_FILE, PRIVATE_FOLDER, SHARED_FILE = 0o600, 0o700, 0o666  # Modes, before the umask.


@contextmanager
def temporary_beside(path: Path, mode: int = SHARED_FILE) -> Iterator[Path]:
    """An empty file that is to replace another. It has that one's mode, if that one is there."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        temporary.touch(PRIVATE_FILE if path.exists() else mode, exist_ok=False)
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = SHARED_FILE) -> None:
    try:
        with temporary_beside(path, mode) as temporary:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make renames and deletions in a folder survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
