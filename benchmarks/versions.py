"""This checkout beside another install of streamsim, such as the last release."""

import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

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


# Each install runs this. It prints the least microseconds that `learn_one` took for each learner.
_LEARN_ONE = """
import json, time, numpy, streamsim
rows = numpy.random.default_rng(0).normal(size=(3000, 2, 16)).tolist()
pairs = [[{f"f{j}": x for j, x in enumerate(item)} for item in pair] for pair in rows]
texts = [[{"name": f"kettle k{x:.3f}", "price": abs(z)} for x, z, *_ in pair] for pair in rows]
labels, least = [x[0] * z[0] > 0 for x, z in rows], {}
streams = dict.fromkeys(["GCosLA", "FactoredGCosLA", "KernelGCosLA", "Matcher"], pairs)
streams |= {"KNNClassifier": [x for x, _ in pairs], "TextGCosLA": texts, "Matcher on text": texts}
models = {name: getattr(streamsim, name.split()[0])() for name in streams}
for name, model in 4 * list(models.items()):
    start = time.perf_counter()
    for x, y in zip(streams[name], labels):
        model.learn_one(x, y)
    least[name] = min(least.get(name, 1e9), (time.perf_counter() - start) / len(labels) * 1e6)
print(json.dumps(least))
"""


def learn_one_rows(folder):
    pythons = [Path(command).with_name("python") for command in (common.BESIDE, COMMAND)]
    runs = [subprocess.check_output([p, "-c", _LEARN_ONE], cwd=folder) for p in 4 * pythons]
    theirs, ours = (pd.DataFrame(map(json.loads, runs[i::2])).min() for i in (0, 1))
    for name, time in ours.items():
        against_kernel = f"{time / ours['KernelGCosLA']:.2f}×"
        yield name, f"{time:.1f}", f"{theirs[name] / time:.2f}×", against_kernel


def run():
    with tempfile.TemporaryDirectory() as folder:
        header = ["Learner", "Microseconds", "Speed", "Time beside the kernel's"]
        table("`learn_one`, on 16 numbers or on text", header, learn_one_rows(folder))
        header = ["Format", "Seconds", "Speed", "Peak memory", "The same model"]
        table("A million pairs of 16 features, with default settings", header, rows(Path(folder)))
