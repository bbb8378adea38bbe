"""What a snapshot costs."""

import sys

import numpy as np
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

from streamsim import RSGraph
from streamsim._graph.neighbors import nearest_neighbors
from streamsim._graph.paths import Paths

from .common import measured, seconds, table

FULL_WINDOW = """
import numpy as np
from streamsim import FactoredGCosLA, RSWindow
window, random = RSWindow(FactoredGCosLA(), 100_000, 0), np.random.default_rng(0)
centres = random.normal(size=(10, 64)) / 2
for a, b in random.integers(10, size=(50_000, 2)):
    window.learn_one(centres[[a, b]] + random.normal(size=(2, 64)), a == b)
assert len(window.take_snapshot().ids) == 100_000
"""


def points(n):
    random = np.random.default_rng(0)
    return (random.normal(size=(10, 64)) / 2)[np.arange(n) % 10] + random.normal(size=(n, 64))


def stages(n):
    X, found = points(n), []
    search = seconds(lambda: found.extend(nearest_neighbors(X, 10)))
    graph, labels = RSGraph(X, *found), np.where(np.arange(n) % 101 == 0, np.arange(n) % 10, -1)
    steps = [
        lambda: RSGraph(X, *found),
        lambda: Paths(graph.similarity),
        lambda: graph.clusters(10),
        lambda: graph.clusters(10, "path"),
        graph.clusters,
        lambda: graph.spread_labels(labels),
    ]
    columns = np.ones((n, 10))
    linear = seconds(lambda: [graph.similarity @ columns for _ in range(100)], 2)
    return f"{n:,}", *(f"{t:.2f}" for t in (search, *(seconds(step, 2) for step in steps), linear))


def run():
    X = points(10_000)
    ours, theirs = (
        seconds(lambda: RSGraph.build(X), 4),
        seconds(lambda: barycenter_kneighbors_graph(X, 10), 3),
    )
    print(
        f"\n10,000 × 64: {ours:.2f} s, "
        f"{theirs / ours:.1f}× as fast as `barycenter_kneighbors_graph`."
    )
    header = [
        "Points",
        "Neighbours",
        "Weights",
        "Spanning forest",
        "`sparse`",
        "`path`",
        "Number chosen",
        "Spreading",
        "100 products with S",
    ]
    table("Seconds for each stage, 64 features", header, map(stages, [10_000, 30_000, 100_000]))
    print(
        "\nA process with a window of 100,000 × 64 peaks at "
        f"{measured(sys.executable, '-c', FULL_WINDOW)[1]:.0f} MB."
    )
