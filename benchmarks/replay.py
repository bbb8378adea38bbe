"""The command line: its speed, its memory, its start-up, and how reading scales."""

import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import zstandard

from .common import COMMAND, json_records, measured, synthetic, table, write_json_lines

RIVER_LOOP = """
import json, sys
from river import preprocessing
from streamsim import BothSides, GCosLA
model = BothSides(preprocessing.StandardScaler()) | GCosLA()
for line in open(sys.argv[1]):
    record = json.loads(line)
    model.predict_proba_one(record)
    model.learn_one(record, record["label"])
"""
RIVER_ALONE = """
import json, sys
from river import linear_model, preprocessing
scaler, model = preprocessing.StandardScaler(), linear_model.LogisticRegression()
for line in open(sys.argv[1]):
    record = json.loads(line)
    scaler.learn_one(record["left"])
    scaler.learn_one(record["right"])
    x, z = scaler.transform_one(record["left"]), scaler.transform_one(record["right"])
    features = {n: x[n] * z[n] for n in x} | {n + "-": abs(x[n] - z[n]) for n in x}
    model.predict_proba_one(features)
    model.learn_one(features, record["label"])
"""
IMPORTS = (
    "import click, filelock, msgspec, numba, river.base, scipy.sparse.csgraph, scipy.sparse.linalg"
)


def against_a_loop(folder):
    small, large = (
        write_json_lines(folder / f"{n}.jsonl", synthetic(n, 16)) for n in (100_000, 1_000_000)
    )
    measured(COMMAND, "replay", small)  # Compiles the kernels, if that is still to do.
    small_peak = measured(COMMAND, "replay", small, "--state", folder / "small")[1]
    ours, peak = measured(COMMAND, "replay", large, "--state", folder / "large")
    yield (
        "`streamsim replay --state`",
        f"{ours:.1f}",
        f"peak {peak:.0f} MB, {peak / small_peak:.2f}× that of 100,000",
    )
    for name, code in (
        ("A loop over `BothSides(StandardScaler()) \\| GCosLA()`", RIVER_LOOP),
        ("A loop over River's scaler and logistic regression", RIVER_ALONE),
    ):
        theirs = measured(sys.executable, "-c", code, large)[0]
        yield name, f"{theirs:.1f}", f"replay is {theirs / ours:.1f}× as fast"


def start_up(folder):
    commands = {
        "`streamsim --help`": [COMMAND, "--help"],
        "Importing the dependencies": [sys.executable, "-c", IMPORTS],
        "A ten-line replay": [
            COMMAND,
            "replay",
            write_json_lines(folder / "ten.jsonl", synthetic(10, 16)),
        ],
    }
    return [
        (name, f"{min(measured(*command)[0] for _ in range(5)):.2f}")
        for name, command in commands.items()
    ]


def recordings(folder, count):
    data = synthetic(count, 16)
    (left, right), labels, text = (
        data.sides(data.train),
        data.train[:, 2],
        "\n".join(json_records(data)),
    )
    frame = pd.DataFrame(
        np.hstack([left, right]),
        columns=[f"{side}_{j}" for side in ("left", "right") for j in range(16)],
    ).assign(label=labels)
    writers = {
        "JSON Lines": lambda path: path.write_text(text),
        "JSON array": lambda path: path.write_text("[" + text.replace("\n", ",") + "]"),
        "CSV": lambda path: frame.to_csv(path, index=False),
        "Parquet": frame.to_parquet,
        ".npz": lambda path: np.savez(path, left=left, right=right, label=labels),
        "gzip": lambda path: path.write_bytes(gzip.compress(text.encode(), 1)),
        "zstd": lambda path: path.write_bytes(zstandard.compress(text.encode())),
    }
    for name, write in writers.items():
        write(path := folder / f"{count}.npz")
        yield name, measured(COMMAND, "replay", path)


def scaling(folder):
    for (name, least), (_, small), (_, large) in zip(
        *(recordings(folder, n) for n in (10, 50_000, 500_000)), strict=True
    ):
        yield (
            name,
            f"{500_000 / (large[0] - least[0]):,.0f}",
            f"{(large[0] - least[0]) / (small[0] - least[0]):.1f}×",
            f"{large[1] / small[1]:.2f}×",
        )


def run():
    with tempfile.TemporaryDirectory() as name:
        table(
            "A million JSON Lines pairs of 16 features",
            ["Run", "Seconds", ""],
            against_a_loop(Path(name)),
        )
        table("Start-up", ["Command", "Seconds"], start_up(Path(name)))
        table(
            "500,000 records against 50,000, less start-up",
            ["Format", "Records a second", "Time", "Peak memory"],
            scaling(Path(name)),
        )
