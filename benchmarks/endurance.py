"""Long streams, and abrupt drift."""

import numpy as np

from streamsim import FactoredGCosLA, GCosLA

from .common import fresh_pairs, pair_set, synthetic, table

MODELS = {
    "GCosLA": GCosLA(),
    "Factored": FactoredGCosLA(),
    "rank=8": FactoredGCosLA(rank=8),
}
WIDE = {"Factored": MODELS["Factored"], "rank=64": FactoredGCosLA(rank=64)}


def aged(data, pairs, model):
    model = data.teach(model.clone(), pairs[:10_000])
    return f"{data.auc(model):.3f} → {data.auc(data.teach(model, pairs[10_000:])):.3f}"


def recovery(data, pairs, model):
    """After 200,000 pairs the features swap places. Count pairs until a new model is no better."""
    scaled = (data.items - data.items.mean(axis=0)) / np.maximum(data.items.std(axis=0), 1e-9)
    before, after = data._replace(items=scaled), data._replace(items=scaled[:, ::-1].copy())
    old, fresh = before.teach(model.clone(), pairs[:200_000]), model.clone()
    behind = 0
    for count in range(1000, 41_000, 1000):
        part = pairs[199_000 + count : 200_000 + count]
        if after.auc(after.teach(old, part)) < after.auc(after.teach(fresh, part)) - 0.02:
            behind = count
    return "over 40,000" if behind == 40_000 else f"{behind + 1000:,}"


def run():
    streams = {
        name: (pair_set(name), fresh_pairs(name, 1_000_000, 0))
        for name in ("letter", "segment", "optdigits")
    }
    wide = synthetic(1_000_000, 384)
    for title, measure in (
        ("Held-out AUC after 10,000 → 1,000,000 pairs", aged),
        ("Pairs to recover from a drift", recovery),
    ):
        table(
            title,
            ["Set", *MODELS],
            (
                [name, *(measure(*stream, m) for m in MODELS.values())]
                for name, stream in streams.items()
            ),
        )
        table(
            title,
            ["Set", *WIDE],
            [["synthetic, 384 features", *(measure(wide, wide.train, m) for m in WIDE.values())]],
        )
