"""Telling whether SQLite's write-ahead log belongs to the file beside it.

SQLite would apply any log to any file, as when a backup is put back after a kill. So each commit
raises a count in the file's header, and a log belongs only if its counts follow on from the file's.
"""

import struct
from contextlib import suppress
from pathlib import Path

_COUNT_AT = 68  # The header's application id.
_LOG_HEADER, _FRAME_HEADER = 32, 24


def logs_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("-wal", "-shm")]


def _counts(path: Path) -> tuple[int, list[int]]:
    """The file's, and that of each commit in its log."""
    counts: list[int] = []
    with suppress(FileNotFoundError, struct.error), logs_of(path)[0].open("rb") as log:
        page_size, _, salt = struct.unpack(">8xII8s8x", log.read(_LOG_HEADER))
        while len(frame := log.read(_FRAME_HEADER + page_size)) > _FRAME_HEADER + _COUNT_AT + 4:
            if frame[8:16] == salt and int.from_bytes(frame[:4]) == 1:
                counts += struct.unpack_from(">i", frame, _FRAME_HEADER + _COUNT_AT)
    with path.open("rb") as file:
        return int.from_bytes(file.read(_COUNT_AT + 4)[_COUNT_AT:], signed=True), counts


def has_stale_log(path: Path) -> bool:
    """A running resolver may move on between two reads, so the counts must also hold still."""
    own, logged = found = _counts(path)
    return bool(logged) and own not in (logged[0] - 1, *logged) and _counts(path) == found
