"""A file that only grows, and is cut back to the length that a checkpoint recorded."""

import os
from pathlib import Path

from streamsim._base.atomic_write import SHARED_FILE


class LogFile:
    def __init__(self, path: Path, length: int, mode: int = SHARED_FILE) -> None:
        self.path, self._mode = path, mode
        self.length = min(length, path.stat().st_size) if path.exists() else 0
        self._unsynced = False
        if path.exists():
            os.truncate(path, self.length)

    def append(self, data: bytes) -> None:
        """The file is opened each time, so that one moved away for safe keeping starts afresh."""
        if data:
            try:
                self.path.touch(self._mode)
                with self.path.open("ab") as file:
                    file.write(data)
                    self.length = file.tell()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self.path)) from error
            self._unsynced = True

    def sync(self) -> None:
        if self._unsynced:
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
            self._unsynced = False
