"""The report's page, put together from its charts and tables."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamsim._base.atomic_write import write_atomically
from streamsim._window.cluster_tracking import Event

from ..._running.session import Session
from ..._state.folder import read_session, read_snapshot, snapshot_files
from ..._state.overwriting import check_outputs
from ..summary import baseline, decimal, heaviest, largest_shares
from . import charts, tables
from .svg import Markup, tag

_MOST_EVENTS = 8
_HEAD = f"""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>{Path(__file__).with_name("style.css").read_text()}</style>"""


def _in_words(event: Event) -> str:
    before, after = (", ".join(map(str, event[end])) for end in ("from", "to"))
    return {
        "birth": f"{after} appeared",
        "death": f"{before} vanished",
        "split": f"{before} split into {after}",
        "merge": f"{before} merged into {after}",
    }[event["kind"]]


def _headline(session: Session) -> Markup:
    summary = session.summary()
    name, key = (
        ("ROC AUC", "roc_auc") if session.engine.trainer.sides == 2 else ("accuracy", "accuracy")
    )
    figures = {
        f"{name}, learned": decimal(summary[key]),
        f"{name}, {baseline(summary)}": decimal(summary[f"cosine_{key}"]),
        **{count: f"{summary[count]:,}" for count in ("learned", "rejected", "snapshots")},
    }
    return tag(
        "section",
        *(tag("p", tag("strong", value), label) for label, value in figures.items()),
        class_="wide figures",
    )


def _history(state: Path, taken: int) -> list[Markup]:
    sizes, events = {}, list[str]()
    for number, file in snapshot_files(state).items():
        if number <= taken and file.exists():  # A daemon may be writing and pruning meanwhile.
            snapshot = read_snapshot(file)
            sizes[number] = Counter(snapshot.clusters.tolist())
            events += [
                f"Snapshot {number}: {_in_words(event)}" for event in snapshot.events if number > 1
            ]
    chart = charts.clusters_over_time(sizes)
    return chart and [*chart, tag("ul", *(tag("li", event) for event in events[-_MOST_EVENTS:]))]


def _section(title: str, content: Sequence[Markup], wide: bool = False) -> Markup:
    return tag(
        "section",
        tag("h2", title),
        *(content or [tag("p", "Nothing to show.")]),
        class_="wide" * wide,
    )


def _what_counts(session: Session) -> Iterator[Markup]:
    model, summary = session.engine.model, session.summary()
    if views := [(view, share) for view, share in largest_shares(model) if share >= 0.005]:
        about = "Each view's share of the similarity."
        yield _section("What carries the score", charts.bars(views, about, ".0%"))
    figure = "roc_auc" if session.engine.trainer.sides == 2 else "accuracy"
    gain = (summary[figure] or 0) - (summary[f"cosine_{figure}"] or 0)
    # Unless learning gained more than chance would, the weights are noise.
    if (weights := heaviest(model)) and gain > max(0.005, 1.5 / math.sqrt(summary["learned"] or 1)):
        about = f"The largest of {len(weights):,} weights. Plain cosine gives each 1."
        yield _section("Features that came to matter", charts.bars(weights, about, ".2f"))


def write_report(state: Path, output: Path, title: str | None = None) -> None:
    session = read_session(state)
    check_outputs([output], [str(state)] * state.is_file(), session.files)
    engine, trail = session.engine, session.engine.snapshots.trail
    picture = charts.graph_picture(trail.last, trail.points) if trail.last else []
    title = title or f"What {state.resolve().name} learned"
    body = tag(
        "body",
        tag("h1", title),
        tag(
            "p",
            f"streamsim's {engine.settings['learner']} learner, "
            f"model {engine.model.fingerprint()[:12]}",
        ),
        *(
            tag("p", f"Warning: {text}.", class_="warning")
            for text in [*engine.warnings(), *engine.alarms.values()]
        ),
        tag(
            "main",
            _headline(session),
            _section(
                "Learning curve", charts.learning_curve(engine.metrics, baseline(session.summary()))
            ),
            _section(
                "Scores of similar and dissimilar pairs", charts.score_histogram(engine.metrics)
            ),
            _section("Precision and recall", tables.thresholds(engine)),
            *_what_counts(session),
            _section("The worst mistakes", tables.mistakes(engine), wide=True),
            _section("The graph, by cluster", picture, wide=True),
            _section("Clusters over time", _history(state, trail.taken)),
        ),
    )
    page = tag("html", tag("head", Markup(_HEAD), tag("title", title)), body, lang="en")
    write_atomically(output, f"<!doctype html>\n{page}\n".encode())
