import json
import os
import runpy
import subprocess
import sys
import time
import uuid
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from streamsim.connectors._cli import main

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("streamsim"))
NAMES = ["a", "b", "c", "d"]
PEOPLE = runpy.run_path(str(ROOT / "examples/people.py"))
people = PEOPLE["people"]


def make_pairs(n, p=4, seed=0, decisive=0):
    """Two items are similar when one feature has the same sign in both."""
    left, right = np.random.default_rng(seed).normal(size=(2, n, p)).round(6)
    return left, right, left[:, decisive] * right[:, decisive] > 0


def make_records(n, seed=0, ids=False):
    records = [
        {
            "left": dict(zip(NAMES, x, strict=True)),
            "right": dict(zip(NAMES, z, strict=True)),
            "label": int(y),
        }
        for x, z, y in zip(*(part.tolist() for part in make_pairs(n, seed=seed)), strict=True)
    ]
    for i, record in enumerate(records if ids else ()):
        record |= {"left_id": f"l{i}", "right_id": f"r{i}"}
    return records


def uuid_of(value):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(value)))


def make_blobs(n, centres=3, p=4, seed=0, spread=0.3):
    classes = np.arange(n) % centres
    return 4 * np.eye(centres, p)[classes] + np.random.default_rng(seed).normal(
        0, spread, (n, p)
    ), classes


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(path, content):
    """Write text, bytes, or a list of records as JSON Lines."""
    content = json_lines(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert status in (result.exit_code, None), result.output
    return result


def summary(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def error(*arguments, status=2):
    """The one line that a failing command ends with."""
    return cli(*arguments, status=status).stderr.splitlines()[-1]


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([COMMAND, *map(str, arguments)], **options)


def finish(process, stop=None, status=0):
    """Wait for a process that was started with --json, and return its summary."""
    if stop:
        process.send_signal(stop)
    out, err = process.communicate(timeout=120)
    assert process.returncode == status, err
    return json.loads(out) if status == 0 else err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def learned(state):
    return summary("inspect", state)["learned"] if (state / "checkpoint.npz").exists() else 0


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def missing(reason):
    """Skip for want of a tool, unless every test is required to run."""
    (pytest.fail if os.environ.get("STREAMSIM_TEST_EVERYTHING") else pytest.skip)(reason)


def make_products(n, seed=0):
    """Pairs of listings. The part number decides, and the wording misleads."""
    random, words = (
        np.random.default_rng(seed),
        ["acme", "steel", "red", "mini", "pro", "kettle", "pan", "lamp"],
    )

    def listing(part, wording):
        return {"title": f"{' '.join(wording)} {part}", "price": int(random.integers(5, 90))}

    records = []
    for label in random.random(n) < 0.4:
        part, other = (f"x{random.integers(1000, 9999)}" for _ in range(2))
        wording, reworded = random.choice(words, 4), random.choice(words, 4)
        right = listing(part.replace("x", "X-"), reworded) if label else listing(other, wording)
        records.append({"left": listing(part, wording), "right": right, "label": int(label)})
    return records


def make_rings(n, seed=0):
    """Two points are similar when both lie inside a circle, or both outside."""
    pairs = np.random.default_rng(seed).normal(size=(n, 2, 2)).round(6)
    inside = (pairs**2).sum(axis=2) < 1.4
    return pairs, inside[:, 0] == inside[:, 1]


def labels_of(records):
    return np.array([record["label"] for record in records], bool)


def taught(model, records, labels=None):
    model.learn_many(records, labels_of(records) if labels is None else labels)
    return model


def auc(model, records, labels=None):
    return roc_auc_score(
        labels_of(records) if labels is None else labels, model.score_many(records)
    )


def late_labels(records, delay):
    """Pairs a second apart, and their labels so many seconds later."""
    stamps = [{"pair_id": f"p{i}", "time": 1_700_000_000 + i} for i in range(len(records))]
    both = list(zip(records, stamps, strict=True))
    pairs = [{"left": r["left"], "right": r["right"]} | stamp for r, stamp in both]
    return pairs, [s | {"label": r["label"], "time": s["time"] + delay + 0.5} for r, s in both]


def make_measurements(n, seed=0):
    """Pairs in their own units. A ratio and a height decide, and an income is noise."""
    random = np.random.default_rng(seed)
    labels, (left, other, noise) = random.random(n) < 0.5, random.normal(size=(3, n, 3))
    right = np.where(labels[:, None] & [True, True, False], left + 0.3 * noise, other)
    items = (np.stack([left, right], 1) * [0.1, 10, 9000] + [0.5, 170, 40_000]).round(4).tolist()
    names = "ratio", "height", "income"
    return [
        {"left": dict(zip(names, x, strict=True)), "right": dict(zip(names, z, strict=True))}
        | {"label": int(y)}
        for (x, z), y in zip(items, labels, strict=True)
    ]


def make_bags(n, seed=0):
    """Pairs of word counts, which are similar when they have the same topic, out of 20."""
    random = np.random.default_rng(seed)

    def bag(topic):
        own, other = 10 * topic + random.integers(10, size=6), random.integers(200, size=2)
        return dict(Counter(f"w{word}" for word in [*own, *other]))

    records = []
    for label in random.random(n) < 0.5:
        first, second = random.choice(20, 2, replace=False)
        records.append(
            {"left": bag(first), "right": bag(first if label else second), "label": int(label)}
        )
    return records


def with_items(change, records):
    """The same pairs, with a function applied to each of their items."""
    return [r | {"left": change(r["left"]), "right": change(r["right"])} for r in records]


def flat(record):
    """A pair as a row of a table."""
    sides = {f"{s}_{name}": v for s in ("left", "right") for name, v in record[s].items()}
    return sides | {"label": record["label"]}


def accuracy(model, records):
    return np.mean(np.asarray(model.predict_many(records)) == labels_of(records))
