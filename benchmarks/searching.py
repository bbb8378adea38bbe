"""The cost of an `Index`, on generated records and vectors."""

from functools import partial

import numpy as np

from examples import people
from streamsim import FactoredGCosLA, Index, Matcher

from .common import seconds, synthetic, table


def searches():
    data, random = synthetic(2000, 384), np.random.default_rng(0)
    vectors = data.items[random.integers(5000, size=50_000)] + random.normal(size=(50_000, 384))
    product = seconds(lambda: [vectors @ query for query in vectors[:50]], repeats=3)
    for model in FactoredGCosLA(), Matcher():
        index = Index(data.teach(model, data.train))
        index.add(range(50_000), vectors)
        for more in "no", "yes":
            search = seconds(lambda index=index: list(map(index.search, vectors[:50])), repeats=3)
            yield type(model).__name__, more, f"{20 * search:.1f}", f"{search / product:.2f}×"
            data.teach(model, data.train[:100])


def updates():
    """A search's time, and that of replacing one item and then searching."""
    rows, data = people.people(52_000), synthetic(2000, 16)
    texts = [{name: row[name] for name in row if name != "id"} for row in rows]
    vectors = np.random.default_rng(0).normal(size=(52_000, 16))
    for name, model, items in ("Text", Matcher(), texts), ("16 numbers", FactoredGCosLA(), vectors):
        index = Index(model if items is texts else data.teach(model, data.train))
        index.add(range(50_000), items[:50_000])
        index.search(items[0])
        index.add([0], items[:1])  # It loads the last of the kernels.
        search = np.median([seconds(partial(index.search, item)) for item in items[50_000:50_500]])

        def update(n, index=index, items=items):
            index.add([n * 24], items[50_000 + n : 50_001 + n])
            index.search(items[n])

        times = np.array([seconds(partial(update, n)) for n in range(2000)]) / search
        yield name, f"{1000 * search:.1f}", f"{np.median(times):.1f}×", f"{times.max():.1f}×"


def run():
    header = ["Learner", "Has learned since", "Milliseconds", "Of one matrix-vector product"]
    table("A search among 50,000 vectors of 384 features", header, searches())
    header = ["Items", "A search, milliseconds", "Median", "Longest"]
    table("An update and a search among 50,000 items, in searches", header, updates())
