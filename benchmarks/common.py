"""Data, timing and tables."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from streamsim._metrics.splits import sample_pairs
from streamsim._models.matrices.affine_map import unit_rows

DATA = BESIDE = None
COMMAND = str(Path(sys.executable).with_name("streamsim"))
PAIR_SETS = [
    "wine",
    "balance",
    "ionosphere",
    "wdbc",
    "letter",
    "segment",
    "optdigits",
    "abt-buy",
    "dblp-acm",
]


class PairSet(NamedTuple):
    items: np.ndarray
    train: np.ndarray  # Rows of (left, right, label).
    test: np.ndarray

    def sides(self, pairs):
        return self.items[pairs[:, 0]], self.items[pairs[:, 1]]

    def teach(self, model, pairs):
        for start in range(0, len(pairs), 20_000):
            part = pairs[start : start + 20_000]
            model.learn_many(self.sides(part), part[:, 2])
        return model

    def auc(self, model):
        return roc_auc_score(self.test[:, 2], model.score_many(self.sides(self.test)))

    def figures(self, scores):
        """AUC and, where matches are rare, average precision in brackets."""
        labels = self.test[:, 2]
        precision = (
            f" ({average_precision_score(labels, scores):.3f})" if labels.mean() < 0.45 else ""
        )
        return f"{roc_auc_score(labels, scores):.3f}{precision}"


def pair_set(name):
    with np.load(DATA / "pairs" / f"{name}.npz") as file:
        return PairSet(
            file["items"].astype(float), file["train"].astype(int), file["test"].astype(int)
        )


def labelled(name):
    """The rows of a data set, and their classes counted from 0."""
    frame = pd.read_csv(next(DATA.glob(f"*/{name}.csv*")))
    return frame.iloc[:, :-1].to_numpy(float), pd.factorize(frame["label"])[0]


def fresh_pairs(name, count, seed):
    """More pairs of the items that a pair set trains on, for streams longer than its own."""
    members, classes = np.unique(pair_set(name).train[:, :2]), labelled(name)[1]
    return sample_pairs(members, classes, count + count // 10, np.random.default_rng(seed))[:count]


def synthetic(count, p, seed=0):
    """Pairs from ten overlapping classes, in which half the features are noise."""
    random, classes = np.random.default_rng(seed), np.arange(5000) % 10
    centres = random.normal(size=(10, p)) * (np.arange(p) < p / 2) * 4 / p**0.5
    items = (centres[classes] + random.normal(size=(5000, p))).round(6)
    pairs = sample_pairs(np.arange(5000), classes, count + 4000 + count // 50, random)
    return PairSet(items, pairs[:count], pairs[count : count + 3000])


def json_records(data):
    items = [
        json.dumps({f"f{j}": value for j, value in enumerate(row)}) for row in data.items.tolist()
    ]
    return (
        f'{{"left": {items[i]}, "right": {items[j]}, "label": {y}}}'
        for i, j, y in data.train.tolist()
    )


def write_json_lines(path, data):
    with path.open("w") as file:
        file.writelines(f"{record}\n" for record in json_records(data))
    return path


def cosines(left, right):
    return np.einsum("ij,ij->i", unit_rows(left), unit_rows(right))


def seconds(work, repeats=1):
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


# Linux counts a parent's memory towards its child's peak, so a small process has to be the parent.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def cpu_measured(*command):
    """A command's seconds, its CPU seconds, and its peak memory in MB."""
    output = subprocess.check_output(
        [sys.executable, "-c", _MEASURE, *map(str, command)], env=os.environ
    )
    elapsed, cpu, peak = map(float, output.split())
    return elapsed, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3)


def measured(*command):
    """A command's seconds, and its peak memory in MB."""
    return cpu_measured(*command)[::2]


def in_turn(*commands, rounds=3):
    """Each command's mean seconds and peak MB. Taking turns evens out a machine whose speed drifts.

    A command is a function of the round's number.
    """
    return np.mean([[measured(*command(n)) for command in commands] for n in range(rounds)], axis=0)


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(
            f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in row)} |",
            flush=True,
        )
