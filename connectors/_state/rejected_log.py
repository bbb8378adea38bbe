"""rejected.jsonl, and the numbered files that it is rotated to."""

import json
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import PRIVATE_FILE
from streamsim._engine.outcome import Outcome

from .._base.batch import Batch
from .._running.reports import rejections
from .append_log import LogFile

_FILES = 4


class RejectedLog:
    def __init__(self, folder: Path, marks: dict[str, Any], most_bytes: int) -> None:
        """It is cut back to `marks`, and any rotation since then is undone."""
        self._folder, self._marks, self._most = folder, marks, most_bytes // _FILES
        self._rotations, path = marks.get("rotations", 0), folder / "rejected.jsonl"
        if later := [n for n in self._numbers() if n > self._rotations]:
            path.unlink(missing_ok=True)
        for number in later:
            if number == self._rotations + 1:
                self._numbered(number).replace(path)
            self._numbered(number).unlink(missing_ok=True)
        self._file = LogFile(path, marks["rejected"], PRIVATE_FILE)

    def _numbered(self, number: int) -> Path:
        return self._folder / f"rejected.{number}.jsonl"

    def _numbers(self) -> list[int]:
        middles = (path.name.split(".")[1] for path in self._folder.glob("rejected.*.jsonl"))
        return sorted(int(middle) for middle in middles if middle.isdecimal())

    def write(self, batch: Batch, outcome: Outcome) -> None:
        lines = [(json.dumps(entry) + "\n").encode() for entry in rejections(batch, outcome)]
        start, length = 0, self._file.length
        for index, line in enumerate(lines):
            if length and length + len(line) > self._most:
                self._file.append(b"".join(lines[start:index]))
                self._rotate()
                start, length = index, 0
            length += len(line)
        self._file.append(b"".join(lines[start:]))

    def _rotate(self) -> None:
        self._file.sync()
        self._rotations += 1
        if self._file.path.exists():  # It may have been moved away for safe keeping.
            self._file.path.replace(self._numbered(self._rotations))
        self._file = LogFile(self._file.path, 0, PRIVATE_FILE)
        for number in self._numbers()[: 1 - _FILES]:
            self._numbered(number).unlink()

    def flush(self) -> None:
        self._file.sync()
        self._marks |= {"rejected": self._file.length, "rotations": self._rotations}
