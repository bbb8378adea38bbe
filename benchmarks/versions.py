"""This checkout beside another install of streamsim, such as the last release."""

import json
import subprocess
import tempfile
from pathlib import Path

from . import common
from .common import COMMAND, in_turn, table
from .replay import recordings


def rows(folder):
    commands = common.BESIDE, COMMAND
    for name, path in recordings(folder, 1_000_000):
        if name in ("JSON Lines", "CSV", "Parquet", ".npz"):
            outputs = (subprocess.check_output([c, "replay", path, "--json"]) for c in commands)
            models = {json.loads(output)["model_sha256"] for output in outputs}
            runs = (lambda n, command=c, path=path: (command, "replay", path) for c in commands)
            (theirs, their_peak), (ours, peak) = in_turn(*runs)
            memory = f"{peak / their_peak:.2f}×"
            yield name, f"{ours:.1f}", f"{theirs / ours:.1f}×", memory, len(models) == 1


def run():
    with tempfile.TemporaryDirectory() as folder:
        header = ["Format", "Seconds", "Speed", "Peak memory", "The same model"]
        table("A million pairs of 16 features, with default settings", header, rows(Path(folder)))
