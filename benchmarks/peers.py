"""Quality beside the peers, on the same pairs with the same scaling."""

import numpy as np
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, GCosLA
from streamsim._kernels.learning.scaling import MEAN, VARIANCE, new_scaler, observe
from streamsim._metrics.splits import split_pairs

from .common import PAIR_SETS, cosines, pair_set, table
from .rivals import PEERS, tuned

OURS = {
    "GCosLA": GCosLA(),
    "Factored": FactoredGCosLA(),
    "rank=64": FactoredGCosLA(rank=64),
}


def scaled_online(data):
    """Training pairs as our scaler gives them while it learns, and test pairs as it ends up."""
    scaler = new_scaler(data.items.shape[1])
    train, test = data.items[data.train[:, :2]], data.items[data.test[:, :2]]
    for pairs in train, test:
        for pair in pairs:
            for item in pair if pairs is train else ():
                observe(scaler, item)
            spread = np.sqrt(scaler[VARIANCE])
            pair[:] = (pair - scaler[MEAN]) / np.where(spread > 0, spread, np.inf)
    return (train[:, 0], train[:, 1]), (test[:, 0], test[:, 1])


def row(name, data):
    train, test = scaled_online(data)
    theirs = [cosines(*data.sides(data.test)), cosines(*test)]
    theirs += [tuned(*peer, *train, data.train[:, 2])(*test) for peer in PEERS.values()]
    ours = {
        n: data.teach(m.clone(), data.train).score_many(data.sides(data.test))
        for n, m in OURS.items()
    }
    lead = roc_auc_score(data.test[:, 2], ours["Factored"]) - max(
        roc_auc_score(data.test[:, 2], s) for s in theirs
    )
    return name, *map(data.figures, [*theirs, *ours.values()]), f"{lead:+.3f}"


def run():
    sets = {name: pair_set(name) for name in PAIR_SETS}
    pairs = np.vstack([sets["abt-buy"].train, sets["abt-buy"].test])
    split = split_pairs(pairs, np.random.default_rng(0))
    sets["abt-buy, unseen records"] = sets["abt-buy"]._replace(
        train=pairs[split.train], test=pairs[split.held]
    )
    header = ["Set", "Raw cosine", "Scaled cosine", *PEERS, *OURS, "Factored's lead"]
    table("Held-out AUC (average precision)", header, (row(*entry) for entry in sets.items()))
