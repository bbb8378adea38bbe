"""Refusing an output that would replace something other than an earlier result."""

import os
import sys
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from streamsim._inputs.names import bare
from streamsim._inputs.written import is_missing

from .._base.errors import InputError
from .._files.bookmark import Bookmark, stamp_of
from .._files.byte_stream import STDIN
from .._files.paths import expand
from .._files.sheets import rows_of
from .._records.column_roles import LABEL_NAMES
from .._records.decoder import Decoder
from .._records.options import Reading
from .folder import belongs_to_a_state

_TABLES = ".csv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".json"
_RESULTS = *_TABLES, ".graphml", ".html", ".htm"


def check_outputs(
    outputs: Sequence[Path | None],
    inputs: Sequence[str] = (),
    recordings: Mapping[str, Bookmark] | None = None,
    is_review: bool = False,
) -> None:
    """Call this before any work is done. `recordings` are the files that a state has read.

    A review file may replace one that the state has learned as it now is.
    """
    paths, recordings = list(filter(None, outputs)), recordings or {}
    for place, path in enumerate(paths):
        if not path.parent.is_dir():
            raise InputError(f"there is no folder {path.parent} to write {path.name} in")
        if path.resolve() in (other.resolve() for other in paths[:place]):
            reason = "is another output"
        elif belongs_to_a_state(path):
            reason = "belongs to a state"
        elif not path.is_file():
            continue
        elif _is_among(path, expand(inputs)):
            reason = "is an input"
        elif path.stat().st_size and not _may_be_a_result(path):
            reason = "is no earlier result"
        elif _holds_labels(path):
            if is_review and _is_learned(path, recordings):
                continue
            reason = "holds labels"
        elif _is_among(path, (Path(name) for key in recordings for name in key.split("\n"))):
            reason = "is an input of the state"
        else:
            continue
        raise InputError(f"{path} {reason}, and would be overwritten; name another file")


def _is_among(path: Path, files: Iterable[Path]) -> bool:
    """By whatever name: a link, another letter case, or standard input."""
    for file in files:
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if file == STDIN else file.stat()
            if os.path.samestat(path.stat(), status):
                return True
    return False


def _is_learned(path: Path, recordings: Mapping[str, Bookmark]) -> bool:
    return list(recordings.get(str(path.resolve()), Bookmark()).stamp) == stamp_of(path)


def _holds_labels(path: Path) -> bool:
    """Whether it is a table with a label filled in. `dedupe` and `export` only repeat labels."""
    if path.suffix.lower() not in _TABLES or not path.stat().st_size:
        return False
    decoder = Decoder.of_cells(Reading())
    with suppress(InputError), closing(rows_of([path], decoder)) as rows:
        for _, _, cells in rows:
            if isinstance(cells, str):
                continue
            labels = [cell for name, cell in cells.items() if bare(name) in LABEL_NAMES]
            if not labels or "entity_size" in cells or list(cells) == ["id", "cluster", "class"]:
                return False
            if not all(map(is_missing, labels)):
                return True
    return False


def _may_be_a_result(path: Path) -> bool:
    """Whether it is of a kind that commands write. A model, say, is not."""
    if path.suffix.lower() == ".npz":
        return zipfile.is_zipfile(path) and zipfile.Path(path, "model_sha256.npy").exists()
    with path.open("rb") as file:
        start = file.read(15)
    return path.suffix.lower() in _RESULTS or start == b"<!doctype html>"
