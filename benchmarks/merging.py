"""Four merged shards beside one learner."""

import numpy as np

from streamsim import FactoredGCosLA, GCosLA, merge

from .common import fresh_pairs, pair_set, table


def row(name):
    data, pairs, cells = pair_set(name), fresh_pairs(name, 200_000, 1), []
    for kind in GCosLA, FactoredGCosLA:
        shards = [data.teach(kind(), part) for part in np.split(pairs, 4)]
        cells += data.auc(data.teach(kind(), pairs)), data.auc(merge(shards))
    return name, *cells


def run():
    header = ["Set", "GCosLA, one", "GCosLA, merged", "Factored, one", "Factored, merged"]
    table("Held-out AUC from 200,000 pairs", header, map(row, ["letter", "segment", "optdigits"]))
