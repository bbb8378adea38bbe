"""A state in words: the summary that ends a run, and `streamsim inspect`."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from streamsim._metrics.prequential import PairMetrics
from streamsim._models.model import Model
from streamsim._window.snapshot import Snapshot

from .._base.escaping import printable
from .._running.session import Session
from .._state.history import History

_OF_LABELS = ("waiting", "expired", "repeated", "contradicting")
_OF_SNAPSHOT = ("changed", "change", "differences", "events", "weight_changes")
_MOST_TOLD = 10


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

    def words(name: str, n: Any) -> str:
        if name == "audit":
            interval = "audited {} {estimate:.2f} ({low:.2f} to {high:.2f})"
            return ", ".join(interval.format(figure, **own) for figure, own in n.items())
        return f"{name} {n:.3f}" if isinstance(n, float) else f"{n:,} {name.replace('_', ' ')}"

    return ", ".join(words(name, n) for name, n in summary.items())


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


def event_in_words(event: dict[str, Any]) -> str:
    before, after = (", ".join(map(str, event[end])) for end in ("from", "to"))
    return {
        "birth": f"{after} appeared",
        "death": f"{before} vanished",
        "split": f"{before} split into {after}",
        "merge": f"{before} merged into {after}",
    }[event["kind"]]


def weight_in_words(moved: dict[str, Any]) -> str:
    return "{name} from {before:.2f} to {after:.2f}".format(**moved)


def cluster_summaries(snapshot: Snapshot) -> list[dict[str, Any]]:
    """A snapshot from before format 4 has only its clusters' sizes."""
    blank: dict[str, Any] = {"description": "", "trend": None, "typical": []}
    return list(snapshot.cluster_summaries) or [
        {"id": cluster, "size": size, "share": size / len(snapshot.ids)} | blank
        for cluster, size in Counter(snapshot.clusters.tolist()).most_common()
    ]


def happenings(
    incidents: list[dict[str, Any]], outlines: list[dict[str, Any]]
) -> list[tuple[str, list[str]]]:
    """Alarms, take-overs and changed snapshots, oldest first: when, and some lines on each."""
    told = [(own, [own["message"]]) for own in incidents]
    for own in outlines:
        if own["change"]:
            lead = f"snapshot {own['snapshot']} changed by {own['change']:.0%}"
            told.append((own, [lead, *own["differences"]]))
    return [(_when(own), lines) for own, lines in sorted(told, key=lambda pair: pair[0]["record"])]


def _when(own: dict[str, Any]) -> str:
    date = "" if own["time"] is None else moment(own["time"])[:19].replace("T", " ") + ", "
    return f"{date}record {own['record']:,}"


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
        "warnings": [*engine.warnings(), *engine.monitor.alarms.values()],
        "incidents": engine.monitor.incidents,
        "history": engine.snapshots.trail.outlines,
        "snapshot": snapshot
        and {
            "number": snapshot.number,
            **{name: getattr(snapshot, name) for name in _OF_SNAPSHOT},
            "cluster_summaries": cluster_summaries(snapshot),
        },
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
    last = found["snapshot"] or {"cluster_summaries": [], "weight_changes": []}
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
        "What changed": [
            f"{when}: {line}" if line is lines[0] else f"    {line}"
            for when, lines in happenings(found["incidents"], found["history"])[-_MOST_TOLD:]
            for line in lines
        ],
        "Clusters in the last snapshot": [
            ", ".join(
                filter(
                    None, [f"{own['id']}: {own['size']:,} items", own["trend"], own["description"]]
                )
            )
            for own in last["cluster_summaries"]
        ],
        "Weights that moved before it": list(map(weight_in_words, last["weight_changes"])),
        "Read so far": [*position_lines(found), *(f"skipping {s}" for s in found["skips"])],
        "Checkpoints to roll back to": [
            f"{c['learned']:>12,}  {c['time'] or 'the start'}" for c in found["checkpoints"]
        ],
    }
    yield from section_lines(sections)
