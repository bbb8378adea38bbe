"""The command line: its speed, its memory, its start-up, and how reading scales."""

import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import zstandard

from .common import COMMAND, in_turn, json_records, measured, synthetic, table, write_json_lines

RIVER_LOOP = """
import itertools, json, sys
from river import preprocessing
from streamsim import BothSides, GCosLA
model = BothSides(preprocessing.StandardScaler()) | GCosLA()
for line in itertools.islice(open(sys.argv[1]), int(sys.argv[2])):
    record = json.loads(line)
    model.predict_proba_one(record)
    model.learn_one(record, record["label"])
"""
RIVER_ALONE = """
import itertools, json, sys
from river import linear_model, preprocessing
scaler, model = preprocessing.StandardScaler(), linear_model.LogisticRegression()
for line in itertools.islice(open(sys.argv[1]), int(sys.argv[2])):
    record = json.loads(line)
    scaler.learn_one(record["left"])
    scaler.learn_one(record["right"])
    x, z = scaler.transform_one(record["left"]), scaler.transform_one(record["right"])
    features = {n: x[n] * z[n] for n in x} | {n + "-": abs(x[n] - z[n]) for n in x}
    model.predict_proba_one(features)
    model.learn_one(features, record["label"])
"""
USED = "import click, msgspec, numba, river.base, scipy.sparse.csgraph, scipy.sparse.linalg"
DECLARED = USED + ", filelock, kafka, prometheus_client, tqdm"


def against_a_loop(folder):
    small, large = (
        write_json_lines(folder / f"{n}.jsonl", synthetic(n, 16)) for n in (100_000, 1_000_000)
    )
    measured(COMMAND, "replay", small)  # Compiles the kernels, if that is still to do.
    small_peak = measured(COMMAND, "replay", small, "--state", folder / "small")[1]
    loops = {
        "A loop over `BothSides(StandardScaler()) \\| GCosLA()`": RIVER_LOOP,
        "A loop over River's scaler and logistic regression": RIVER_ALONE,
    }
    # The loops take the same time for each line, so they read a quarter of the file.
    (ours, peak), *theirs = in_turn(
        lambda n: (COMMAND, "replay", large, "--state", folder / f"large{n}"),
        *(
            lambda n, code=code: (sys.executable, "-c", code, large, 250_000)
            for code in loops.values()
        ),
    )
    yield (
        "`streamsim replay --state`",
        f"{ours:.1f}",
        f"peak {peak:.0f} MB, {peak / small_peak:.2f}× that of 100,000",
    )
    for (name, code), (quarter, _) in zip(loops.items(), theirs, strict=True):
        whole = 4 * quarter - 3 * measured(sys.executable, "-c", code, large, 1)[0]
        yield name, f"{whole:.1f}", f"replay is {whole / ours:.1f}× as fast"


def start_up(folder):
    commands = {
        "`streamsim --help`": [COMMAND, "--help"],
        "Importing the dependencies": [sys.executable, "-c", DECLARED],
        "Importing only those that a replay uses": [sys.executable, "-c", USED],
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
        yield name, path


def scaling(folder):
    for files in zip(*(recordings(folder, n) for n in (10, 50_000, 500_000)), strict=True):
        least, small, large = in_turn(
            *(lambda n, path=path: (COMMAND, "replay", path) for _, path in files)
        )
        times = small[0] - least[0], large[0] - least[0]
        yield (
            files[0][0],
            f"{500_000 / times[1]:,.0f}",
            f"{times[1] / times[0]:.1f}×",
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
