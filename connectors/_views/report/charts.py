"""The report's charts. Each is a list of elements, and is empty when there is nothing to show."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from streamsim._base.types import Floats
from streamsim._graph.rs_graph import RSGraph
from streamsim._metrics.prequential import Metrics, PairMetrics
from streamsim._window.snapshot import Snapshot

from .node_positions import positions, stand_ins
from .svg import Frame, Markup, colour, legend, number, picture, tag, ticks

_MOST_DRAWN = 1200
_MOST_FEATURES = 12
_BINS = 40


def score_histogram(metrics: Metrics) -> list[Markup]:
    if not isinstance(metrics, PairMetrics) or not metrics.class_counts().any():
        return []
    counts = metrics.histogram(_BINS)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    frame = Frame((-1, 1), (0, 1.05 * shares.max()), "{:.0%}".format)
    labels = [frame.below(value, number(value)) for value in ticks(-1, 1)]
    labels.append(frame.below(0, "learned similarity", 1))
    edges = np.linspace(-1, 1, _BINS + 1)
    kinds = (("dissimilar", colour(1)), ("similar", colour(0)))
    drawn = (
        frame.bar(
            (edges[j], edges[j + 1]),
            (0, shares[row, j]),
            f"{counts[row, j]:,} {name}",
            fill=fill,
            opacity=0.65,
        )
        for row, (name, fill) in enumerate(kinds)
        for j in np.flatnonzero(counts[row])
    )
    return [
        tag("p", "The share of each kind of pair at each score. Less overlap is better."),
        picture("The scores of pairs", 490, 262, *frame.grid(), *labels, *drawn),
        legend(kinds[::-1]),
    ]


def bars(weights: Sequence[tuple[str, float]], about: str, spec: str) -> list[Markup]:
    if not weights:
        return []
    rows = (
        tag(
            "tr",
            tag("td", name, title=name),
            tag("td", tag("b", style=f"width:{100 * weight / weights[0][1]:.0f}%")),
            tag("td", format(weight, spec)),
        )
        for name, weight in weights[:_MOST_FEATURES]
    )
    return [tag("p", about), tag("table", *rows, class_="bars")]


def graph_picture(snapshot: Snapshot, points: Floats | None) -> list[Markup]:
    """Only the latest snapshot still has its points."""
    if not (n := len(snapshot.ids)):
        return []
    points = stand_ins(snapshot.similarity) if points is None else points
    drawn = np.linspace(0, n - 1, min(n, _MOST_DRAWN), dtype=int)
    S = snapshot.similarity if len(drawn) == n else RSGraph.build(points[drawn]).similarity
    places = positions(points[drawn], S) * (960, 480) + 10
    edges = sparse.triu(S, 1).tocoo()
    path = "".join(
        "M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*places[i], *places[j])
        for i, j in zip(edges.row, edges.col, strict=True)
    )
    dots = []
    for node, (x, y) in zip(drawn, places.tolist(), strict=True):
        kind = f", class {snapshot.classes[node]}" if snapshot.classes[node] else ""
        title = tag("title", f"{snapshot.ids[node]} (cluster {snapshot.clusters[node]}{kind})")
        dots.append(tag("circle", title, cx=x, cy=y, r=4, fill=colour(snapshot.clusters[node])))
    shown = f"{len(drawn):,} of the {n:,}" if len(drawn) < n else f"The {n:,}"
    return [
        tag(
            "p",
            f"{shown} items in snapshot {snapshot.number}, joined to their neighbours. "
            "Hover for an id.",
        ),
        picture("The graph", 980, 500, tag("path", d=path, class_="edges"), *dots),
    ]
