"""Prequential k-NN beside River's."""

import time

import numpy as np
from river import neighbors, preprocessing

from streamsim import KNNClassifier

from .common import labelled, table

SHUFFLED = ["letter", "segment", "waveform", "spambase", "magic"]
DRIFTING = ["elec2", "weather", "insects-gradual", "outdoor"]


def stream(name):
    rows, classes = labelled(name)
    order = (
        np.random.default_rng(0).permutation(len(rows))
        if name in SHUFFLED
        else np.arange(len(rows))
    )
    return [(dict(enumerate(rows[i].tolist())), int(classes[i])) for i in order[:8000]]


def prequential(examples, *models):
    """Each one's accuracy and seconds. They take turns, since a machine's speed drifts."""
    found = np.zeros((len(models), 2))
    for first in range(0, len(examples), 500):
        for model, row in zip(models, found, strict=True):
            right, start = 0, time.perf_counter()
            for x, y in examples[first : first + 500]:
                right += model.predict_one(x) == y
                model.learn_one(x, y)
            row += right / len(examples), time.perf_counter() - start
    return found.ravel()


def rows():
    prequential(stream("letter")[:50], KNNClassifier())  # Loads the kernels.
    found = []
    for name in SHUFFLED + DRIFTING:
        examples = stream(name)
        river = preprocessing.StandardScaler() | neighbors.KNNClassifier(
            5, engine=neighbors.LazySearch(1000)
        )
        found.append(prequential(examples, river, KNNClassifier()))
        theirs, their_time, ours, our_time = found[-1]
        yield (
            name,
            theirs,
            ours,
            f"{100 * (ours - theirs):+.1f}",
            f"{len(examples) / our_time:,.0f}",
            f"{their_time / our_time:.1f}×",
        )
    theirs, their_time, ours, our_time = np.mean(found, axis=0)
    yield "all", theirs, ours, f"{100 * (ours - theirs):+.1f}", "", f"{their_time / our_time:.1f}×"


def run():
    table(
        "Accuracy on the first 8,000 rows",
        ["Stream", "River", "Ours", "Points", "Items a second", "Speed"],
        rows(),
    )
