"""A state in words: the summary that ends a run, and `streamsim inspect`."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamsim._metrics.prequential import PairMetrics
from streamsim._models.model import Model

from .._base.escaping import printable
from .._running.session import Session
from .._state.history import History

_OF_LABELS = ("waiting", "expired", "repeated", "contradicting")


def decimal(value: float | None) -> str:
    return "  n/a" if value is None else f"{value:.3f}"


def moment(seconds: float) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError, OSError):
        return f"@{seconds:.0f}"


def baseline(summary: dict[str, Any]) -> str:
    return str(summary.get("baseline", "plain cosine"))


def _compared(summary: dict[str, Any], figure: str) -> str:
    learned, plain = decimal(summary[figure]), decimal(summary[f"cosine_{figure}"])
    return f"{learned} learned, {plain} {baseline(summary)}"


def counts_line(summary: dict[str, Any]) -> str:
    """That of a table's or a resolver's summary."""
    return ", ".join(
        f"{name} {n:.3f}" if isinstance(n, float) else f"{n:,} {name.replace('_', ' ')}"
        for name, n in summary.items()
    )


def positions(reader: Any) -> dict[str, Any]:
    """How far a session or a resolver has read."""
    return {
        "files": {name: mark.count + bool(mark.unfinished) for name, mark in reader.files.items()},
        "topics": {name: topic["offsets"] for name, topic in reader.topics.items()},
    }


def position_lines(found: dict[str, Any]) -> list[str]:
    return [
        *(f"{' '.join(name.splitlines())}: {n:,} records" for name, n in found["files"].items()),
        *(
            f"{name} partition {partition}: next offset {offset:,}"
            for name, offsets in found["topics"].items()
            for partition, offset in offsets.items()
        ),
    ]


def section_lines(sections: dict[str, list[str]]) -> Iterator[str]:
    for title, rows in sections.items():
        if rows:
            yield from ("", title, *(f"  {printable(row)}" for row in rows))


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    counts = ("learned", "scored", "rejected", "skipped", "waiting", "expired", "snapshots")
    yield ", ".join(f"{summary[name]:,} {name}" for name in counts if name in summary)
    if summary.get("cosine_accuracy") is not None:
        yield f"accuracy  {_compared(summary, 'accuracy')}"
    elif summary.get("accuracy") is not None:
        yield f"ROC AUC   {_compared(summary, 'roc_auc')}"
        yield f"accuracy  {decimal(summary['accuracy'])}"
    if "mrr" in summary:
        yield f"recall@1  {_compared(summary, 'recall_at_1')}"
        yield f"MRR       {_compared(summary, 'mrr')}"
    if odd := [name for name in _OF_LABELS if summary.get(f"{name}_labels")]:
        yield "labels    " + ", ".join(f"{summary[f'{name}_labels']:,} {name}" for name in odd)
    if reused := summary.get("reused_keys"):
        yield f"keys      {reused:,} reused for another pair, which taught nothing"
    if "model_sha256" in summary:
        yield f"model     {summary['model_sha256']}"


def heaviest(model: Model) -> list[tuple[str, float]]:
    return sorted(model.weights().items(), key=lambda entry: -entry[1])


def largest_shares(model: Model) -> list[tuple[str, float]]:
    return sorted(model.shares().items(), key=lambda entry: -entry[1])


def details(session: Session, folder: Path) -> dict[str, Any]:
    engine = session.engine
    counts, snapshot = engine.metrics.class_counts(), engine.snapshots.trail.last
    found = session.summary() | {
        "settings": engine.settings,
        "reading": session.reading.remembered(),
        "features": dict(heaviest(engine.model)),
        "views": dict(largest_shares(engine.model)),
        "recent": engine.metrics.latest(),
        **positions(session),
        "skips": session.skips,
        "checkpoints": [
            {"learned": m.learned, "time": moment(m.milliseconds / 1000) if m.learned else None}
            for m in History(folder / "history").moments()
        ],
        "clusters": dict(Counter(snapshot.clusters.tolist()).most_common()) if snapshot else {},
        "warnings": [*engine.warnings(), *engine.alarms.values()],
    }
    if isinstance(engine.metrics, PairMetrics) and counts.any():
        found["always_no_accuracy"] = float(counts[0] / counts.sum())
        found["thresholds"] = engine.metrics.by_threshold()
    return found


def detail_lines(found: dict[str, Any]) -> Iterator[str]:
    for line in summary_lines(found):
        if line.startswith("accuracy") and "always_no_accuracy" in found:
            line += f', where "always no" gets {found["always_no_accuracy"]:.3f}'
        yield line
    yield from (f"warning: {warning}" for warning in found["warnings"])
    options = found["settings"] | found["reading"]
    features = list(found["features"].items())
    sections = {
        "Settings": [f"{name} = {value}" for name, value in options.items() if value is not None],
        "The last 1,000 labels": [
            f"{name:<16}{value:.3f}" for name, value in found["recent"].items() if value is not None
        ],
        "Probability above, precision, recall": [
            f"{row['threshold']:.1f}  {decimal(row['precision'])}  {decimal(row['recall'])}"
            for row in found.get("thresholds", ())
        ],
        "Views, by their share of the similarity": [
            f"{share:6.0%}  {name}" for name, share in found["views"].items()
        ],
        f"Heaviest of {len(features)} features (plain cosine gives each 1)": [
            f"{weight:6.2f}  {name}" for name, weight in features[:10]
        ],
        "Clusters in the last snapshot": [
            f"{n}: {size:,} items" for n, size in found["clusters"].items()
        ],
        "Read so far": [*position_lines(found), *(f"skipping {s}" for s in found["skips"])],
        "Checkpoints to roll back to": [
            f"{c['learned']:>12,}  {c['time'] or 'the start'}" for c in found["checkpoints"]
        ],
    }
    yield from section_lines(sections)
