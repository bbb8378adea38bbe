"""The report's charts. Each is a list of elements, and is empty when there is nothing to show."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from streamsim._base.types import Floats
from streamsim._graph.rs_graph import RSGraph
from streamsim._metrics.prequential import Metrics, PairMetrics
from streamsim._window.snapshot import Snapshot

from .node_positions import positions
from .svg import GREY, Frame, Markup, colour, legend, tag

_MOST_DRAWN = 1200
_MOST_FEATURES = 12
_BINS = 40


def learning_curve(metrics: Metrics, baseline: str) -> list[Markup]:
    counts, figures = metrics.curve()
    if not len(counts) or np.isnan(figures[:, :2]).all():
        return []
    low = min(0.9, np.floor(10 * np.nanmin(figures[:, :2])) / 10)
    frame = Frame((0, counts[-1]), (low, 1), "records learned")
    measure = "ROC AUC" if isinstance(metrics, PairMetrics) else "Accuracy"
    series = ("learned", colour(0), figures[:, 0]), (baseline, GREY, figures[:, 1])
    return [
        tag("p", f"{measure}, each record scored before it was learned."),
        frame.draw(
            f"{measure} over time",
            (frame.line(counts.tolist(), ys.tolist(), c) for _, c, ys in series[::-1]),
        ),
        legend((name, fill) for name, fill, _ in series),
    ]


def score_histogram(metrics: Metrics) -> list[Markup]:
    if not isinstance(metrics, PairMetrics) or not metrics.class_counts().any():
        return []
    counts = metrics.histogram(_BINS)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    frame = Frame((-1, 1), (0, 1.05 * shares.max()), "learned similarity", "{:.0%}".format)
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
        frame.draw("Scores of similar and dissimilar pairs", drawn),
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


def graph_picture(snapshot: Snapshot, points: Floats) -> list[Markup]:
    n = len(snapshot.ids)
    if not n:
        return []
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
    sizes = Counter(snapshot.clusters.tolist()).most_common(24)
    return [
        tag(
            "p",
            f"{shown} items in snapshot {snapshot.number}, joined to their neighbours. "
            "Hover for an id.",
        ),
        tag(
            "svg",
            tag("path", d=path, class_="edges"),
            *dots,
            viewBox="0 0 980 500",
            role="img",
            aria_label="The graph",
        ),
        legend((f"cluster {cluster} ({size:,})", colour(cluster)) for cluster, size in sizes),
    ]


def clusters_over_time(sizes: Mapping[int, Mapping[int, int]]) -> list[Markup]:
    """`sizes` has each snapshot's cluster sizes, by its number."""
    if not sizes:
        return []
    frame = Frame((min(sizes) - 0.5, max(sizes) + 0.5), (0, 1), "snapshot", "{:.0%}".format, 1)
    bars = []
    for number, clusters in sizes.items():
        below, total = 0.0, sum(clusters.values())
        for cluster, size in sorted(clusters.items()):
            title = f"snapshot {number}: cluster {cluster}, {size:,} items"
            bars.append(
                frame.bar(
                    (number - 0.45, number + 0.45),
                    (below, below + size / total),
                    title,
                    fill=colour(cluster),
                )
            )
            below += size / total
    return [
        tag("p", "Each cluster's share of the window. A cluster keeps its colour."),
        frame.draw("Clusters over time", bars),
    ]
