"""The file that a resolver writes its changes to."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import temporary_beside
from streamsim._resolving.resolution import Change

from .._running.resolving import Listener, Notes
from .append_log import LogFile


def _lines(changes: Sequence[Change]) -> str:
    return "".join(json.dumps(change._asdict()) + "\n" for change in changes)


class _Printed(Listener):
    def tell(self, changes: Sequence[Change]) -> None:
        print(_lines(changes), end="", flush=True)


class _Continued(Listener):
    """A state's file, which goes on from its last commit. Lines that it did not write stay."""

    def __init__(self, path: Path, marks: dict[str, Any], untold: Sequence[Change]) -> None:
        self._marks, self._name = marks, str(path.absolute())
        name, length = marks.get("output", ("", 0))
        is_ours, lines = name == self._name and path.exists(), _lines(untold).encode()
        if is_ours:
            with path.open("rb") as file:
                file.seek(length)
                is_ours = lines.startswith(file.read(len(lines) + 1))
        self._file = LogFile(path, length if is_ours else sys.maxsize)
        self._marks["output"] = self._name, self._file.length

    def tell(self, changes: Sequence[Change]) -> None:
        self._file.path.touch()
        self._file.append(_lines(changes).encode())
        self._file.sync()
        self._marks["output"] = self._name, self._file.length


class _Replacing(Listener):
    """A new file, which takes an earlier one's place only once the run has something to show."""

    def __init__(self, path: Path, temporary: Path, is_daemon: bool) -> None:
        self._path, self._file, self._is_daemon = path, LogFile(temporary, 0), is_daemon

    def tell(self, changes: Sequence[Change]) -> None:
        self._file.append(_lines(changes).encode())
        self._file.sync()
        if changes and self._is_daemon:
            self.put_in_place()

    def put_in_place(self) -> None:
        if self._file.path != self._path:
            self._file.path = self._file.path.replace(self._path)


@contextmanager
def change_file(path: Path, notes: Notes, has_state: bool, is_daemon: bool) -> Iterator[Listener]:
    """JSON Lines. `-` is standard output."""
    if str(path) == "-":
        yield _Printed()
    elif has_state:
        yield _Continued(path, notes.marks, notes.untold)
    else:
        with temporary_beside(path) as temporary:
            yield (file := _Replacing(path, temporary, is_daemon))
            file.put_in_place()
