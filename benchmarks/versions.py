"""This checkout beside other installs of streamsim, such as its releases."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from examples import people
from streamsim import GCosLA

from . import common
from .common import COMMAND, in_turn, measured, seconds, synthetic, table, write_json_lines
from .replay import recordings

COUNT = 1_000_000


def installs():
    """Their commands, with this checkout's first."""
    return [COMMAND, *common.BESIDE]


def beside(times):
    """Our speed as a multiple of each other install's, from their times. Some may have none."""
    ours, *others = times
    return ["" if pd.isna(theirs) else f"{theirs / ours:.2f}×" for theirs in others]


def first_runs(folder):
    people.write(folder / "people.csv", people.people(2000))
    pairs = write_json_lines(folder / "pairs.jsonl", synthetic(3000, 16))

    def cold(*arguments):
        return lambda n: ("env", f"NUMBA_CACHE_DIR={tempfile.mkdtemp(dir=folder)}", *arguments)

    for name, *arguments in [("replay", pairs), ("dedupe", folder / "people.csv"), ("warm-up",)]:
        able = [c for c in installs() if f"  {name} " in output(c, "--help")]
        times = in_turn(*(cold(c, name, *arguments) for c in able), rounds=3 if able[1:] else 1)
        found = dict(zip(able, times[:, 0], strict=True))
        yield f"`{name}`", f"{found[COMMAND]:.1f}", *beside(map(found.get, installs()))


def replays(folder):
    data = synthetic(COUNT, 16)
    sides, labels = data.sides(data.train), data.train[:, 2]

    def turn(path):
        """Each install's seconds and peak MB, and then the seconds of the kernel alone."""
        runs = [measured(command, "replay", path) for command in installs()]
        return *runs, (seconds(lambda: GCosLA().learn_many(sides, labels)), 0)

    for name, path in recordings(folder, COUNT):
        if name in ("JSON Lines", "CSV", "Parquet", ".npz"):
            (*times, kernel), (*peaks, _) = np.median([turn(path) for _ in range(3)], axis=0).T
            memory = " / ".join(f"{peak:.0f}" for peak in peaks)
            yield name, f"{times[0]:.1f}", *beside(times), f"{kernel / times[0]:.2f}×", memory


# Each install runs this. It prints the least microseconds that `learn_one` took for each learner.
_LEARN_ONE = """
import json, time, numpy, streamsim
rows = numpy.random.default_rng(0).normal(size=(3000, 2, 16)).tolist()
pairs = [[{f"f{j}": x for j, x in enumerate(item)} for item in pair] for pair in rows]
texts = [[{"name": f"kettle k{x:.3f}", "price": abs(z)} for x, z, *_ in pair] for pair in rows]
labels, least = [x[0] * z[0] > 0 for x, z in rows], {}
streams = dict.fromkeys(["GCosLA", "FactoredGCosLA", "KernelGCosLA", "Matcher"], pairs)
streams |= {"KNNClassifier": [x for x, _ in pairs], "TextGCosLA": texts, "Matcher on text": texts}
kinds = {name: getattr(streamsim, name.split()[0], None) for name in streams}
for name, model in 4 * [(name, kind()) for name, kind in kinds.items() if kind]:
    start = time.perf_counter()
    for x, y in zip(streams[name], labels):
        model.learn_one(x, y)
    least[name] = min(least.get(name, 1e9), (time.perf_counter() - start) / len(labels) * 1e6)
print(json.dumps(least))
"""


def learning_singly():
    pythons = [Path(command).with_name("python") for command in installs()]
    runs = [json.loads(output(python, "-P", "-c", _LEARN_ONE)) for python in 4 * pythons]
    least = pd.DataFrame(runs, index=4 * pythons).groupby(level=0, sort=False).min()
    for name, times in least.items():
        yield name, f"{times.iloc[0]:.1f}", *beside(times)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def run():
    speeds = [f"Speed beside {Path(command).parent.parent.name}" for command in common.BESIDE]
    with tempfile.TemporaryDirectory() as folder:
        header = ["Command", "Seconds", *speeds]
        table("A first run, with nothing compiled", header, first_runs(Path(folder)))
        header = ["Learner", "Microseconds", *speeds]
        table("`learn_one`, on 16 numbers or on text", header, learning_singly())
        header = ["Format", "Seconds", *speeds, "Beside the kernel", "Peak MB of each"]
        table("A million pairs of 16 features", header, replays(Path(folder)))
