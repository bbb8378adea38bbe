"""The report's tables: the clusters, what a threshold would give, and the worst mistakes."""

import numpy as np

from streamsim._engine.engine import Engine
from streamsim._inputs.records import Columns
from streamsim._kernels.learning.pair_loop import PROBABILITY
from streamsim._metrics.prequential import PairMetrics
from streamsim._window.snapshot import Snapshot

from ..summary import cluster_summaries, event_in_words
from .svg import Markup, colour, tag

_MOST_MISTAKES, _MOST_FIELDS, _LONGEST = 3, 8, 240
_MOST_CLUSTERS = 24


def _row(cells: list[object], kind: str = "td", **attributes: object) -> Markup:
    return tag("tr", *(tag(kind, cell) for cell in cells), **attributes)


def clusters(snapshot: Snapshot) -> list[Markup]:
    rows = []
    for own in cluster_summaries(snapshot)[:_MOST_CLUSTERS]:
        name = tag(
            "span", tag("i", style=f"background:{colour(own['id'])}"), own["id"], class_="legend"
        )
        trend = f", {own['trend']} (from {own['share_before']:.0%})" if own["trend"] else ""
        typical = (tag("div", item["item"], title=item["id"]) for item in own["typical"])
        rows.append(
            _row([name, f"{own['share']:.0%}{trend}", own["description"], tag("div", *typical)])
        )
    header = _row(["Cluster", "Share", "What sets it apart", "Typical items"], "th")
    events = "; ".join(map(event_in_words, snapshot.events[:_MOST_CLUSTERS]))
    about = (
        [tag("p", f"Since the snapshot before: {events}.")]
        if events and snapshot.number > 1
        else []
    )
    return rows and [*about, tag("table", header, *rows, class_="grid clusters")]


def thresholds(engine: Engine) -> list[Markup]:
    if not isinstance(metrics := engine.metrics, PairMetrics) or not metrics.class_counts().all():
        return []
    rows = (
        _row(
            [
                f"{row['threshold']:.1f}",
                *("" if row[n] is None else f"{row[n]:.1%}" for n in ("precision", "recall")),
            ]
        )
        for row in metrics.by_threshold()
    )
    header = _row(["Probability above", "Of those, similar", "Of the similar, found"], "th")
    about = f"Each pair scored before it was learned. F1 is best near {metrics.best_threshold():g}."
    return [tag("p", about), tag("table", header, *rows, class_="grid")]


def mistakes(engine: Engine) -> list[Markup]:
    records = engine.window.recent.live(engine.model.features)[0]
    records = records[records.labels >= 0][-2000:]
    if engine.trainer.sides != 2 or not len(records):
        return []
    q = engine.model.score(records.rows)[:, PROBABILITY]
    wrongness, shown = np.where(records.labels, 1 - q, q), list[Markup]()
    worst = [i for i in np.argsort(-wrongness, kind="stable").tolist() if wrongness[i] > 0.5]
    for label, name in (False, "dissimilar"), (True, "similar"):
        for i in [i for i in worst if records.labels[i] == label][:_MOST_MISTAKES]:
            shown += (
                tag("h3", f"Labelled {name}, but given a probability of {q[i]:.2f}"),
                _side_by_side(records, i),
            )
    about = f"Having learned them, it gets {len(worst):,} of the last {len(records):,} pairs wrong."
    return [tag("p", about + " Some may be wrong labels." * bool(worst)), *shown]


def _side_by_side(records: Columns, i: int) -> Markup:
    record = records.record(i)
    left, right = record.items
    fields = sorted(
        {*left, *right}, key=lambda n: (not isinstance(left.get(n, right.get(n)), str), str(n))
    )
    rows = [
        _row(
            [
                "",
                *(
                    name or side
                    for name, side in zip(record.ids or ("", ""), ("left", "right"), strict=True)
                ),
            ],
            "th",
        )
    ]
    for name in fields[:_MOST_FIELDS]:
        values = (item.get(name, "") for item in (left, right))
        cells = [
            f"{v:.4g}" if isinstance(v, float) else v[:_LONGEST] + "…" * (len(v) > _LONGEST)
            for v in values
        ]
        rows.append(_row([name, *cells], class_="same" * (cells[0] == cells[1])))
    return tag("table", *rows, class_="grid sides")
