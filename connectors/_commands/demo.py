"""`streamsim demo`: pairs of River's bundled image segments, through the same path as any file."""

import json
import tempfile
from pathlib import Path

import numpy as np
from river import datasets

from streamsim._base.atomic_write import write_atomically
from streamsim._metrics.splits import sample_pairs

from .._base.errors import InputError
from .._running.session import Session
from .._state.job import Job
from .._state.overwriting import check_outputs
from .._views.report.page import write_report
from .replay import replay

_PAIRS = 20_000


def write_pairs(path: Path) -> None:
    """Two patches are similar when they show the same thing: sky, grass, brick and so on."""
    segments = datasets.ImageSegments()  # type: ignore[no-untyped-call]
    items, classes = zip(*segments, strict=True)
    codes = np.unique(classes, return_inverse=True)[1]
    pairs = sample_pairs(np.arange(len(items)), codes, _PAIRS + 1000, np.random.default_rng(0))
    lines = []
    for left, right, label in pairs[:_PAIRS].tolist():
        record = {"left": items[left], "right": items[right], "label": label}
        ids = {"left_id": f"{classes[left]}-{left}", "right_id": f"{classes[right]}-{right}"}
        lines.append(json.dumps(record | ids) + "\n")
    data = "".join(lines).encode()
    if not (path.is_file() and path.stat().st_size):
        write_atomically(path, data)
    elif path.read_bytes() != data:
        raise InputError(f"{path} holds other records, and would be overwritten; name another file")


def demo(state: Path | None, report: Path, recording: Path | None) -> Session:
    check_outputs([report])
    with tempfile.TemporaryDirectory() as scratch:
        file, state = recording or Path(scratch, "pairs.jsonl"), state or Path(scratch, "demo")
        write_pairs(file)
        session = replay(
            Job({"learner": "matcher", "snapshot_every": 2000}, state=state), [str(file)]
        )
        write_report(state, report, "Which image segments show the same thing?")
    return session
