"""Whole tables with their answers, and pairwise F1."""

import pandas as pd

from . import common

SINGLE = ["people", "history-10k", "cora", "patents", "cds"]
LINKED = ["abt-buy", "payments", "amazon-google", "walmart-amazon", "dblp-acm", "restaurants"]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def pairs_within(*keys):
    sizes = pd.Series(zip(*keys, strict=True)).value_counts()
    return int((sizes * (sizes - 1)).sum()) // 2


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
            true, found = result.id.map(self.truth), result.entity
            return 2 * pairs_within(true, found) / (pairs_within(true) + pairs_within(found))
        left, right = (frame.id.map(self.truth).value_counts() for frame in self.frames())
        correct = (result.left_id.map(self.truth) == result.right_id.map(self.truth)).sum()
        return float(2 * correct / (len(result) + (left * right).sum()))
