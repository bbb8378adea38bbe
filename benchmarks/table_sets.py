"""Whole tables with their answers, and pairwise F1."""

from pathlib import Path
from unittest import mock

import pandas as pd

from streamsim._tables.scoring import network
from training.known import folds_of

from . import common

FOLDS = Path("folds")  # Where `make train` leaves them.


def names():
    """Every set but history-50k, which holds history-10k."""
    return sorted({own.name for own in (common.DATA / "tables").iterdir()} - {"history-50k"})


def unseen(name):
    """A context in which tables are scored by weights that saw none of this set's family."""
    weights = FOLDS / f"{folds_of([*names(), name])[name]}.npz"
    if not weights.exists():
        raise SystemExit(f"there is no {weights}: run `make train` first")
    return mock.patch.object(network, "WEIGHTS", weights)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def pairs_within(*keys):
    sizes = pd.Series(zip(*keys, strict=True)).value_counts()
    return int((sizes * (sizes - 1)).sum()) // 2


def pairwise_f1(true, found):
    return 2 * pairs_within(true, found) / (pairs_within(true) + pairs_within(found))


class TableSet:
    def __init__(self, name):
        self.name, folder = name, common.DATA / "tables" / name
        self.files = [f for part in ("table", "left", "right") for f in folder.glob(f"{part}.csv*")]
        self.truth = read(folder / "truth.csv.gz").set_index("id").entity
        self.is_linked = len(self.files) == 2

    def frames(self):
        return list(map(read, self.files))

    def f1(self, result):
        """Of a frame with `id` and `entity`, or with `left_id` and `right_id`."""
        if not self.is_linked:
            return pairwise_f1(result.id.map(self.truth), result.entity)
        left, right = (frame.id.map(self.truth).value_counts() for frame in self.frames())
        correct = (result.left_id.map(self.truth) == result.right_id.map(self.truth)).sum()
        return float(2 * correct / (len(result) + (left * right).sum()))
