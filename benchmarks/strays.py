"""Streams with a new key in every record, beside the same streams without."""

import json
import random
import tempfile
import uuid
import warnings
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import streamsim
from tests.support.broker import Broker

from .common import COMMAND, in_turn, json_records, seconds, synthetic, table
from .daemon import filled

COUNT, IN_PYTHON = 100_000, 10_000
SIDES = "left", "right"
_random = random.Random(0)


def stray(prefix=""):
    return {f"{prefix}{uuid.UUID(int=_random.getrandbits(128))}": 1}


def in_the_left(pair):
    return pair | {"left": pair["left"] | stray()}


def flat(pair):
    return {f"{s}_{n}": v for s in SIDES for n, v in pair[s].items()} | {"label": pair["label"]}


def item(pair):
    return pair["left"] | {"label": int(pair["left"]["f0"] > 0)}


def streams(pairs):
    """Each stream's name, its clean records, and its dirty ones."""
    yield "In the left item", pairs, map(in_the_left, pairs)
    yield "One in each item", pairs, (p | {s: p[s] | stray() for s in SIDES} for p in pairs)
    yield "Beside the items", pairs, (pair | stray() for pair in pairs)
    yield "Among flat keys", map(flat, pairs), (flat(pair) | stray("left_") for pair in pairs)
    yield "In single items", map(item, pairs), (item(pair) | stray() for pair in pairs)
    half = len(pairs) // 2
    yield "In the left, from half-way", pairs, [*pairs[:half], *map(in_the_left, pairs[half:])]
    flood = pairs[half]["left"] | {name: 1 for _ in range(4000) for name in stray()}
    flooded = [*pairs[:half], pairs[half] | {"left": flood}, *pairs[half + 1 :]]
    yield "4,000 in one record", pairs, flooded


def compared(folder, clean, dirty):
    def with_a_state(command):
        return lambda n: (COMMAND, *command, "--state", tempfile.mkdtemp(dir=folder))

    runs = with_a_state(clean), with_a_state(dirty)
    in_turn(*runs, rounds=1)  # This may compile kernels.
    before, after = in_turn(*runs, rounds=5)[:, 0]
    return f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}×"


def commands(folder, pairs):
    files = folder / "clean.jsonl", folder / "dirty.jsonl"
    for name, *both in streams(pairs):
        for file, records in zip(files, both, strict=True):
            file.write_text("".join(json.dumps(record) + "\n" for record in records))
        yield name, *compared(folder, *(("replay", file) for file in files))
    with closing(Broker(folder).start()) as broker:
        consume = "consume", "--bootstrap", broker.address, "--stop-at-end", "--topic"
        topics = [filled(broker, map(json.dumps, r), 1) for r in (pairs, map(in_the_left, pairs))]
        yield "In the left item, by `consume`", *compared(folder, *((*consume, t) for t in topics))


def feed(model, pairs, predicts):
    for pair in pairs:
        if predicts:
            model.predict_proba_one(pair)
        model.learn_one(pair, pair["label"])


def loop(name, pairs, predicts):
    both = pairs, list(map(in_the_left, pairs))
    runs = [(getattr(streamsim, name)(), own) for own in both]
    turns = [
        [seconds(partial(feed, model, own[i : i + 500], predicts)) for model, own in runs]
        for i in range(0, len(pairs), 500)
    ]
    before, after = 1e6 * np.mean(turns[1:], axis=0) / 500  # The first may compile kernels.
    return f"{before:.0f} to {after:.0f} ({after / before:.2f}×)"


def run():
    pairs = list(map(json.loads, json_records(synthetic(COUNT, 16))))
    with warnings.catch_warnings(action="ignore"):
        table(
            "Microseconds for a pair, clean and then with a uuid key in its left item",
            ["Learner", "Predict and learn", "Only learn"],
            (
                (name, *(loop(name, pairs[:IN_PYTHON], predicts) for predicts in (True, False)))
                for name in ("GCosLA", "FactoredGCosLA", "KernelGCosLA", "Matcher")
            ),
        )
    with tempfile.TemporaryDirectory() as folder:
        table(
            f"Seconds for {COUNT:,} records, start-up included",
            ["Uuid keys", "Clean", "With them", "Ratio"],
            commands(Path(folder), pairs),
        )
