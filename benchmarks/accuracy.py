"""One pass of each rule behind River's scaler, and `streamsim evaluate` on Abt-Buy."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from river import preprocessing

from streamsim import BothSides, FactoredGCosLA, GCosLA

from .common import COMMAND, PAIR_SETS, pair_set, table


def row(name):
    data, scaler = pair_set(name), BothSides(preprocessing.StandardScaler())
    learners = {
        "cosine": GCosLA(scale="none"),
        "published": GCosLA(0.3, scale="none", rule="published"),
        "gcosla": GCosLA(scale="none"),
        "factored": FactoredGCosLA(scale="none"),
    }
    cells = {"published": "too slow"} if data.items.shape[1] > 100 else {}
    items = [dict(enumerate(item)) for item in data.items.tolist()]
    for i, j, y in data.train:  # What `scaler | learner` does, with the scaler's work shared.
        scaler.learn_one((items[i], items[j]))
        pair = scaler.transform_one((items[i], items[j]))
        for rule in learners.keys() - cells.keys() - {"cosine"}:
            try:
                learners[rule].learn_one(pair, y)
            except OverflowError:
                cells[rule] = "overflows"
    test = [scaler.transform_one((items[i], items[j])) for i, j, _ in data.test]
    return name, *(
        cells.get(rule) or data.figures(list(map(learner.score_one, test)))
        for rule, learner in learners.items()
    )


def evaluated():
    data = pair_set("abt-buy")
    pairs = np.vstack([data.train, data.test])
    shuffled = np.column_stack([pairs[:, :2], np.random.default_rng(0).permutation(pairs[:, 2])])
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in {
            "as published": pairs,
            "sorted by label": pairs[np.argsort(pairs[:, 2])],
            "random labels": shuffled,
        }.items():
            left, right = data.sides(rows)
            np.savez(Path(folder, "pairs.npz"), left=left, right=right, label=rows[:, 2])
            start = time.perf_counter()
            result = json.loads(
                subprocess.run(
                    [COMMAND, "evaluate", folder, "--json"], capture_output=True, check=True
                ).stdout
            )
            precisions = (
                result[scorer]["average_precision"]
                for scorer in ("raw_cosine", "scaled_cosine", "learned")
            )
            yield name, *precisions, result["helps"], f"{time.perf_counter() - start:.0f}"


def run():
    table(
        "Held-out AUC (average precision)",
        ["Set", "Cosine", "Published rule", "GCosLA", "Factored"],
        map(row, PAIR_SETS),
    )
    table(
        "`evaluate` on Abt-Buy, average precision",
        ["File", "Raw", "Scaled", "Learned", "Helps", "Seconds"],
        evaluated(),
    )
