"""What each departure from the paper is worth, where a setting can undo it."""

import numpy as np

from streamsim import GCosLA

from .common import PAIR_SETS, fresh_pairs, pair_set, table
from .endurance import recovery

VARIANTS = {
    "The defaults": {},
    "No cap on the step": {"max_step": 1e6},
    "A fixed threshold": {"threshold_rate": 0},
    "A margin of 0.1": {"margin": 0.1},
    "The uniform average": {"average": "uniform"},
    "No average": {"average": "none"},
}


def run():
    sets, long = (
        {name: pair_set(name) for name in PAIR_SETS[:7]},
        fresh_pairs("letter", 1_000_000, 0),
    )

    def row(name):
        model, letter = GCosLA(**VARIANTS[name]), sets["letter"]
        mean = np.mean([data.auc(data.teach(model.clone(), data.train)) for data in sets.values()])
        return (
            name,
            mean,
            letter.auc(letter.teach(model.clone(), long)),
            recovery(letter, long, model),
        )

    header = [
        "GCosLA with",
        "Mean AUC on seven sets",
        "Letter after a million pairs",
        "Pairs to recover on letter",
    ]
    table("One change at a time", header, map(row, VARIANTS))
