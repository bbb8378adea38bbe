"""The report's page, put together from its charts and tables."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from streamsim._base.atomic_write import write_atomically
from streamsim._base.locking import lock_of
from streamsim._engine.engine import Engine
from streamsim._window.rs_window import RSWindow
from streamsim._window.snapshot import Snapshot
from streamsim._window.trail import outline_of

from ..._state.folder import read_model, read_snapshot, snapshot_files
from ..._state.overwriting import check_outputs
from ..snapshot_formats import find_snapshot
from ..summary import baseline, decimal, heaviest, largest_shares, weight_in_words
from . import charts, tables
from .svg import Markup, tag
from .timeline import Timeline

_HEAD = f"""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>{Path(__file__).with_name("style.css").read_text()}</style>"""


def _section(title: str, content: Sequence[Markup], wide: bool = False) -> Markup:
    """One with nothing to show is left out."""
    section = tag("section", tag("h2", title), *content, class_="wide" * wide)
    return section if content else Markup()


def _headline(engine: Engine, rival: str | None) -> Markup:
    summary = engine.summary()
    name, key = ("ROC AUC", "roc_auc") if engine.trainer.sides == 2 else ("accuracy", "accuracy")
    scores = {
        f"{name}, learned": summary[key],
        f"{name}, {rival}": rival and summary[f"cosine_{key}"],
    }
    figures = {label: decimal(value) for label, value in scores.items() if value is not None}
    figures |= {count: f"{summary[count]:,}" for count in ("learned", "rejected", "snapshots")}
    each = (tag("p", tag("strong", value), label) for label, value in figures.items())
    return tag("section", *each, class_="wide figures")


def _the_model_now(engine: Engine) -> Iterator[Markup]:
    model, summary = engine.model, engine.summary()
    yield _section("Scores of similar and dissimilar pairs", charts.score_histogram(engine.metrics))
    yield _section("Precision and recall", tables.thresholds(engine))
    if views := [(view, share) for view, share in largest_shares(model) if share >= 0.005]:
        about = "Each view's share of the similarity."
        yield _section("What carries the score", charts.bars(views, about, ".0%"))
    figure = "roc_auc" if engine.trainer.sides == 2 else "accuracy"
    gain = (summary[figure] or 0) - (summary[f"cosine_{figure}"] or 0)
    # Unless learning gained more than chance would, the weights are noise.
    if (weights := heaviest(model)) and gain > max(0.005, 1.5 / math.sqrt(summary["learned"] or 1)):
        about = f"The largest of {len(weights):,} weights. Plain cosine gives each 1."
        yield _section("Features that came to matter", charts.bars(weights, about, ".2f"))
    yield _section("The worst mistakes", tables.mistakes(engine), wide=True)


def _of_snapshot(snapshot: Snapshot, engine: Engine) -> Iterator[Markup]:
    trail = engine.snapshots.trail
    points = trail.points if trail.last and snapshot.number == trail.last.number else None
    moved = [
        tag(
            "p",
            "The model has come to weigh features differently: "
            + "; ".join(map(weight_in_words, snapshot.weight_changes))
            + ".",
        )
    ]
    clusters = tables.clusters(snapshot) + (moved if snapshot.weight_changes else [])
    yield _section(f"The clusters of snapshot {snapshot.number}", clusters, wide=True)
    yield _section("The graph, by cluster", charts.graph_picture(snapshot, points), wide=True)


def _page(engine: Engine, title: str, outlines: list[dict[str, Any]], past: Snapshot | None) -> str:
    """As of a `past` snapshot, it leaves out what only the present model could show."""
    snapshot, end = past or engine.snapshots.trail.last, engine.window.passed
    if past:
        outlines = [own for own in outlines if own["snapshot"] <= past.number]
        end = outlines[-1]["record"]
    rival = baseline(engine.summary()) if engine.has_baseline else None
    timeline = Timeline(engine.monitor, outlines, end, rival)
    sha = past.model_sha256 if past else engine.model.fingerprint()
    about = f"streamsim's {type(engine.learner).__name__}, model {sha[:12]}"
    warnings = [] if past else [*engine.warnings(), *engine.monitor.alarms.values()]
    sections = [
        Markup() if past else _headline(engine, rival),
        _section("History", timeline.chart(), wide=True),
        _section("What changed", timeline.account(), wide=True),
        *(_of_snapshot(snapshot, engine) if snapshot else ()),
        *(() if past else _the_model_now(engine)),
    ]
    body = tag(
        "body",
        tag("h1", title),
        tag("p", about + (f", as of snapshot {past.number}" if past else "")),
        *(tag("p", f"Warning: {text}.", class_="warning") for text in warnings),
        tag("main", *sections),
    )
    page = tag("html", tag("head", Markup(_HEAD), tag("title", title)), body, lang="en")
    return f"<!doctype html>\n{page}\n"


def _outlines(engine: Engine, state: Path) -> list[dict[str, Any]]:
    """The checkpoint's, after those of any earlier snapshots that the folder keeps."""
    trail, earlier = engine.snapshots.trail, []
    first = trail.outlines[0]["snapshot"] if trail.outlines else trail.taken + 1
    for number, file in snapshot_files(state).items():
        if number < first and file.exists():  # A daemon may be writing and pruning meanwhile.
            earlier.append(outline_of(snapshot := read_snapshot(file), snapshot.learned))
    return earlier + trail.outlines


def write_report(
    state: Path, output: Path, title: str | None = None, snapshot: int | None = None
) -> None:
    session = read_model(state)
    check_outputs([output], [str(state)] * state.is_file(), session.files)
    past = None if snapshot is None else find_snapshot(state, snapshot)
    outlines = _outlines(session.engine, state)
    if past and past.number not in (own["snapshot"] for own in outlines):
        outlines = sorted(
            [*outlines, outline_of(past, past.learned)], key=lambda own: own["snapshot"]
        )
    page = _page(session.engine, title or f"What {state.resolve().name} learned", outlines, past)
    write_atomically(output, page.encode())


def framed_report(window: RSWindow) -> str:
    """For a notebook, in a frame that keeps its style to itself."""
    with lock_of(window):
        engine = Engine.of_window(window)
        page = _page(engine, "What the window learned", engine.snapshots.trail.outlines, None)
    return tag("iframe", srcdoc=page, sandbox="", style="width:100%;height:720px;border:0")
