"""Pairs a second from Python, beside Vowpal Wabbit and River. No peer is timed making features."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from river import linear_model, preprocessing

from streamsim import FactoredGCosLA, GCosLA

from .common import seconds, synthetic, table
from .rivals import pair_features, vw_lines, vw_workspace


def feed(learn, *streams):
    for arguments in zip(*streams, strict=True):
        learn(*arguments)


def in_batches(p, count):
    data = synthetic(count, p)
    sides, labels = data.sides(data.train), data.train[:, 2]
    lines = vw_lines(*sides, labels)
    ours = count / seconds(lambda: FactoredGCosLA().learn_many(sides, labels), 5)
    from_python = count / seconds(partial(feed, vw_workspace().learn, lines), 2)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pairs").write_text("\n".join(lines))
        from_file = count / (
            seconds(lambda: vw_workspace(0.5, "-d", f"{folder}/pairs"), 2)
            - seconds(vw_workspace, 2)
        )
    return (
        p,
        f"{ours:,.0f}",
        *(f"{theirs:,.0f} ({ours / theirs:.1f}×)" for theirs in (from_python, from_file)),
    )


def one_at_a_time():
    data = synthetic(50_000, 16)
    items = [{f"f{j}": value for j, value in enumerate(row)} for row in data.items.tolist()]
    pairs = [{"left": dict(items[i]), "right": dict(items[j])} for i, j, _ in data.train]
    features, labels = pair_features(*data.sides(data.train)), (data.train[:, 2] > 0).tolist()
    river = seconds(lambda: feed(linear_model.LogisticRegression().learn_one, features, labels), 5)
    yield "River's `LogisticRegression`", f"{len(pairs) / river:,.0f}", ""
    for kind in GCosLA, FactoredGCosLA:
        ours = seconds(lambda kind=kind: feed(kind().learn_one, pairs, labels), 5)
        yield f"`{kind.__name__}`", f"{len(pairs) / ours:,.0f}", f"{river / ours:.2f}×"


def in_a_loop():
    """River's pipeline gets one item of the pair, so it has half as many numbers to read."""
    data = synthetic(20_000, 16)
    items = [{f"f{j}": value for j, value in enumerate(row)} for row in data.items.tolist()]
    pairs, labels = [(items[i], items[j]) for i, j, _ in data.train], data.train[:, 2] > 0
    river = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    totals = []
    for model in river, GCosLA(), FactoredGCosLA():
        inputs = [left for left, _ in pairs] if model is river else pairs
        learning = seconds(partial(feed, model.learn_one, inputs, labels.tolist()), 7)
        predicting = seconds(lambda m=model, X=inputs: list(map(m.predict_proba_one, X)), 7)
        totals.append(learning + predicting)
        each = (f"{own / len(pairs) * 1e6:.1f}" for own in (learning, predicting))
        yield str(model), *each, f"{totals[0] / totals[-1]:.2f}×"


def low_rank(p):
    data = synthetic(2000, p)
    pairs, labels = list(zip(*data.sides(data.train), strict=True)), data.train[:, 2]
    low = seconds(lambda: data.teach(FactoredGCosLA(rank=64), data.train), 2)
    full = seconds(lambda: data.teach(FactoredGCosLA(), data.train[:200])) * 10
    tracemalloc.start()
    feed(FactoredGCosLA(rank=64).learn_one, pairs, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        p,
        f"{2000 / low:,.0f}",
        f"{full / low:.1f}×",
        f"{peak / 1e6:.1f}",
        f"{8 * p * p / 1e6:.0f}",
    )


def run():
    table("Microseconds for one pair", ["Model", "Learning", "Predicting", "Both"], in_a_loop())
    header = [
        "Features",
        "`FactoredGCosLA.learn_many`",
        "Vowpal Wabbit from Python",
        "Vowpal Wabbit from a file",
    ]
    table(
        "Pairs a second",
        header,
        (in_batches(*size) for size in [(16, 100_000), (64, 30_000), (384, 5000)]),
    )
    table(
        "`learn_one` on dicts of 16 features", ["Model", "Pairs a second", "Ratio"], one_at_a_time()
    )
    header = [
        "Features",
        "Pairs a second",
        "Against the full matrix",
        "Peak MB",
        "One p × p matrix, MB",
    ]
    table("`rank=64`", header, map(low_rank, [768, 1536, 4096]))
