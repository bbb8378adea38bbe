"""The report's history: learning, change, alarms and clusters, along one axis."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamsim._base.types import Floats
from streamsim._window.monitor import Monitor

from ..summary import happenings, moment
from .svg import GREY, Frame, Markup, colour, legend, number, picture, tag, ticks

_WIDTH, _GAP = 960, 34
_ALARM, _TAKEOVER = "#b2182b", "#1b9e77"
_MOST_TOLD = 20


@dataclass
class Timeline:
    """The axis counts records, up to `end`. Its ticks carry their dates, where there are any."""

    monitor: Monitor
    outlines: list[dict[str, Any]]
    end: int
    baseline: str | None  # The name of the rival on the learning curve.

    def __post_init__(self) -> None:
        self._incidents = [own for own in self.monitor.incidents if own["record"] <= self.end]
        self.outlines = [own for own in self.outlines if own["record"] <= self.end]
        self._frames: list[Frame] = []

    def _lane(self, title: str, height: int, *y_axis: Any) -> list[Markup]:
        """Start a further chart, under the others."""
        top = self._frames[-1].top + self._frames[-1].height + _GAP if self._frames else _GAP
        frame = Frame((0, self.end), *y_axis)
        frame.width, frame.top, frame.height = _WIDTH, top, height
        self._frames.append(frame)
        return [tag("text", title, x=48, y=top - 9, class_="lane"), *frame.grid()]

    def _curve(self) -> Iterator[Markup]:
        counts, figures = self.monitor.metrics.curve()
        places = counts.astype(float)
        if len(marks := self.monitor.marks):  # Rankings and unlabelled records part the two.
            places += np.interp(counts, marks[:, 0], marks[:, 1] - marks[:, 0])
        figures, places = figures[places <= self.end], places[places <= self.end]
        if np.isnan(figures[:, 0]).all():
            return
        low = min(0.9, np.floor(10 * np.nanmin(figures[:, :2])) / 10)
        measure = "ROC AUC" if self.monitor.metrics.columns[0] == "roc_auc" else "Accuracy"
        yield from self._lane(f"{measure}, each record scored before it was learned", 130, (low, 1))
        if self.baseline:
            yield self._frames[-1].line(places.tolist(), figures[:, 1].tolist(), GREY)
        yield self._frames[-1].line(places.tolist(), figures[:, 0].tolist(), colour(0))

    def _spans(self) -> Iterator[tuple[tuple[float, float], dict[str, Any]]]:
        """Each snapshot stands for the records since the one before."""
        places = [own["record"] for own in self.outlines]
        first = (
            max(0, 2 * places[0] - places[1])
            if self.outlines[0]["snapshot"] > 1 and places[1:]
            else 0
        )
        for start, own in zip([first, *places], self.outlines, strict=False):
            yield (start + 0.04 * (own["record"] - start), own["record"]), own

    def _changes(self) -> Iterator[Markup]:
        if not (most := max((own["change"] for own in self.outlines), default=0)):
            return
        title = "Change since the snapshot before, as a share of the items"
        yield from self._lane(title, 60, (0, max(0.2, most)), "{:.0%}".format)
        for span, own in self._spans():
            if own["change"]:
                about = "\n".join([f"snapshot {own['snapshot']}", *own["differences"]])
                yield self._frames[-1].bar(span, (0, own["change"]), about, fill="#57606a")

    def _clusters(self) -> Iterator[Markup]:
        if not self.outlines:
            return
        yield from self._lane("Each cluster's share of the window", 110, (0, 1), "{:.0%}".format)
        for span, own in self._spans():
            below = 0.0
            for cluster, share in own["shares"]:
                about = f"snapshot {own['snapshot']}: cluster {cluster}, {share:.0%}"
                yield self._frames[-1].bar(
                    span, (below, below + share), about, fill=colour(cluster)
                )
                below += share

    def _dates(self, places: list[float]) -> list[str]:
        dated = [[own["record"], own["time"]] for own in self.outlines]
        known: Floats = np.array([*self.monitor.marks[:, 1:].tolist(), *dated], float).reshape(
            -1, 2
        )
        if not len(known := known[~np.isnan(known[:, 1])]):
            return []
        times = np.interp(places, *known[np.argsort(known[:, 0], kind="stable")].T)
        length = 10 if np.ptp(times) > 20 * 86_400 else 16 if np.ptp(times) > 1200 else 19
        return [moment(time)[:length].replace("T", " ") for time in times.tolist()]

    def chart(self) -> list[Markup]:
        if not (self.end and (marks := [*self._curve(), *self._changes(), *self._clusters()])):
            return []
        frame, places = self._frames[-1], ticks(0, self.end, 7, 1)
        bottom, dates = frame.top + frame.height, self._dates(places)
        marks += [frame.below(place, date) for place, date in zip(places, dates, strict=False)]
        marks += [frame.below(place, number(place), bool(dates)) for place in places]
        marks.append(
            frame.below(self.end / 2, "UTC, and records" if dates else "records", 1 + bool(dates))
        )
        keys = {"learned": colour(0)} | ({self.baseline: GREY} if self.baseline else {})
        for own in self._incidents:
            name, fill = (
                ("take-over", _TAKEOVER) if own["kind"] == "takeover" else ("alarm", _ALARM)
            )
            x, keys[name] = frame.x(own["record"]), fill
            rule = f"M{x:.1f} {_GAP}V{bottom}"
            marks.append(
                tag("path", tag("title", own["message"]), d=rule, stroke=fill, class_="rule")
            )
        return [picture("The history", _WIDTH + 108, bottom + 58, *marks), legend(keys.items())]

    def account(self) -> list[Markup]:
        """What happened, newest first."""
        told = happenings(self._incidents, self.outlines)[::-1]
        if not told:
            nothing = "Nothing, beyond chance: no alarm, and no snapshot differs from the last."
            return [tag("p", nothing)] if self.outlines[1:] else []
        rows = [
            tag("tr", tag("td", when), tag("td", *(tag("div", line) for line in lines)))
            for when, lines in told[:_MOST_TOLD]
        ]
        table, left_out = tag("table", *rows, class_="grid told"), len(told) - len(rows)
        return [table, tag("p", f"And {left_out:,} before those.")] if left_out else [table]
