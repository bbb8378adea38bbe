"""From arguments to files: folders and globs, in natural order."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from streamsim._engine.saving import CHECKPOINT, MARK, STORE
from streamsim._inputs.names import natural_key

from .._base.errors import InputError
from .byte_stream import STDIN

_NOT_DATA = {".md", ".crc", ".tmp", ".py", ".toml", ".html", ".pdf", ".png"}


def _in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [natural_key(part) for part in path.parts])


def is_data(name: str) -> bool:
    return not name.startswith((".", "_", "~$", "README")) and Path(name).suffix not in _NOT_DATA


def is_state(folder: Path) -> bool:
    return any((folder / name).exists() for name in (MARK, CHECKPOINT, STORE))


def _inside(folder: Path) -> list[Path]:
    """Data files at any depth, but not hidden files, markers such as _SUCCESS, or states."""
    if is_state(folder):
        return []
    found = []
    for path in _in_order(folder.iterdir()):
        if is_data(path.stem if path.is_dir() else path.name):
            found += _inside(path) if path.is_dir() else [path]
    return found


def expand(arguments: Iterable[str | os.PathLike[str]]) -> list[Path]:
    files: dict[Path, Path] = {}
    for argument in arguments:
        path = Path(argument)
        if path == STDIN or path.exists():
            matches = [path]
        elif not (matches := _in_order(map(Path, glob.glob(str(path), recursive=True)))):  # noqa: PTH207
            raise InputError(f"{argument}: no such file")
        found = [
            file for match in matches for file in (_inside(match) if match.is_dir() else [match])
        ]
        if not found:
            hint = (
                "; to replay its journal, name that folder" if (path / CHECKPOINT).exists() else ""
            )
            raise InputError(f"{argument} holds no files to read{hint}")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())
