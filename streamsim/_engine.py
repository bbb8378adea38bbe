"""The stream engine: records in, scores and snapshots out. It does no I/O."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from . import _alarms
from ._configure import make_learner, make_window, settings_of
from ._errors import SettingsError
from ._estimators import learner_from_state, learner_state
from ._graph.snapshot import Snapshot
from ._kernels.pairs import PROBABILITY, SIMILARITY
from ._metrics import ItemMetrics, Metrics, PairMetrics
from ._recent import Records
from ._types import Floats, State
from ._window import RSWindow


class Record(NamedTuple):
    """A pair or a single item, with its label if it has one."""

    items: Any  # A tuple of items, or `Packed`.
    label: Any = None
    ids: tuple[str | None, ...] | None = None
    time: float | None = None


@dataclass
class Outcome:
    """What a batch gave. Records are known by their index in it."""

    rejected: list[tuple[int, str]] = field(default_factory=list)
    scored: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Engine:
    """One model, with its window and its metrics.

    Its state depends only on the settings and the sequence of records: not on the clock, on how
    the records are batched, or on when the state was saved and restored.
    """

    def __init__(self, settings: Mapping[str, Any], learner: Any = None) -> None:
        self.scored = self.rejected = 0
        self.threshold = 0.5  # The probability above which a scored pair is called similar.
        self.alarms: dict[str, str] = {}
        self._start(settings, learner or make_learner(settings))

    def _start(self, settings: Mapping[str, Any], learner: Any) -> None:
        self._given = dict(settings)
        learner._unshared = True  # Fetches, heartbeats and health checks go on while it learns.
        self.window = make_window(learner, settings)
        self.metrics: Metrics = PairMetrics() if learner._sides == 2 else ItemMetrics()
        # Labelled items are also classified without learning, to show what learning gains.
        self._plain = learner.clone({"step": 0.0}) if learner._sides == 1 else None

    @property
    def learner(self) -> Any:
        return self.window.learner

    @property
    def learned(self) -> int:
        return self.window._learned

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.window)

    def apply(self, records: Sequence[Record | str], learn: bool = True) -> Outcome:
        """Learn from the labelled records and score the others, in order.

        Text in place of a record is the reason that it could not be decoded.
        """
        outcome = Outcome()
        run: list[int] = []  # Consecutive records that take the same kernel call.
        rows, labelled = bytearray(), False
        features, sides = self.learner._features, self.learner._sides
        needs_time = self.window.window_time is not None
        for index, record in enumerate(records):
            try:
                if isinstance(record, str):
                    raise ValueError(record)
                teaches = learn and record.label is not None
                if len(record.items) != sides:
                    self._flush(records, run, rows, labelled, outcome)
                    run, rows = [], bytearray()
                    self._change_kind(len(record.items))
                    features, sides = self.learner._features, self.learner._sides
                shown, packed = features.encode(record.items)
                if teaches:
                    if needs_time:
                        self.window._event_time(record.time)
                    if sides == 1:
                        self.learner._check_label(record.label)
                    if shown is not features:
                        self.learner._check_width(shown.width)
            except SettingsError:
                raise
            except ValueError as error:
                outcome.rejected.append((index, str(error)))
                continue
            if teaches != labelled or shown is not features:
                self._flush(records, run, rows, labelled, outcome)
                run, rows, labelled = [], bytearray(), teaches
            if shown is not features and not teaches:
                self._score([index], np.frombuffer(bytearray(packed)), outcome)
                continue
            if shown is not features:
                for learner in filter(None, (self.learner, self._plain)):
                    learner._grow(shown)
                features = shown
            run.append(index)
            rows += packed
        self._flush(records, run, rows, labelled, outcome)
        self.scored += len(outcome.scored)
        self.rejected += len(outcome.rejected)
        return outcome

    def _change_kind(self, sides: int) -> None:
        """A stream turns out to be of single items when one comes before any pair is learned."""
        if sides == 1 and not self.learned:
            if self._given.get("learner", "knn") != "knn":
                raise SettingsError(f"--learner {self._given['learner']} takes pairs, not items")
            self._start(self._given, make_learner(self._given | {"learner": "knn"}))
        else:
            found, learned = ("a pair", "items") if sides == 2 else ("a single item", "pairs")
            raise ValueError(
                f"the record is {found}, but this model learns from labelled {learned}"
            )

    def _flush(
        self,
        records: Sequence[Any],
        run: list[int],
        rows: bytearray,
        labelled: bool,
        outcome: Outcome,
    ) -> None:
        if run and labelled:
            self._learn([records[index] for index in run], np.frombuffer(rows), outcome)
        elif run:
            self._score(run, np.frombuffer(rows), outcome)

    def _shaped(self, values: Floats, count: int) -> Floats:
        return values.reshape(
            count, self.learner._sides, len(values) // count // self.learner._sides
        )

    def _learn(self, records: list[Record], values: Floats, outcome: Outcome) -> None:
        rows = self._shaped(values, len(records))
        _, labels, ids, times = zip(*records, strict=True)
        codes = np.array(labels if self._plain is None else list(map(self.learner._code, labels)))
        batch = Records.anonymous(rows, codes)
        if any(ids):
            batch.ids[:] = [names or (None,) * self.learner._sides for names in ids]
        if times.count(None) < len(times):
            batch.times[:] = [math.nan if time is None else time for time in times]
        scores, snapshots = self.window._learn(batch)
        if self._plain is not None:
            self._plain._classes = self.learner._classes
            scores = np.column_stack([scores, self._plain._learn(rows, codes)])
        outcome.snapshots += snapshots
        for count, recent in self.metrics.add(codes, scores):
            alarms = _alarms.ringing(self.metrics.columns, recent)
            outcome.warnings += [
                f"by record {count:,}, {text}"
                for kind, text in alarms.items()
                if kind not in self.alarms
            ]
            self.alarms = alarms

    def _score(self, run: list[int], values: Floats, outcome: Outcome) -> None:
        rows, results = self._shaped(values, len(run)), list[dict[str, Any]]()
        if self.learner._sides == 2:
            for row in self.learner._score(rows).tolist():
                s, q = row[SIMILARITY], row[PROBABILITY]
                results.append(
                    {"similarity": s, "probability": q, "prediction": q > self.threshold}
                )
        else:
            classes = list(self.learner._classes) or [None]
            for row in rows[:, 0]:
                shares = self.learner._shares(row).tolist() or [0.0]
                best = max(shares)
                results.append({"prediction": classes[shares.index(best)], "probability": best})
        outcome.scored += zip(run, results, strict=True)

    def finish(self) -> list[Snapshot]:
        """The input has ended: take a snapshot of whatever the last one has not seen."""
        last = self.window.snapshot
        due = self.window.snapshot_every and self.learned > (last.learned if last else 0)
        return [self.window.take_snapshot()] if due else []

    def counts(self) -> dict[str, int]:
        return {
            "learned": self.learned,
            "scored": self.scored,
            "rejected": self.rejected,
            "snapshots": self.window._photographer.taken,
        }

    def summary(self) -> dict[str, Any]:
        return self.counts() | self.metrics.summary() | {"model_sha256": self.learner._sha256()}

    def state(self) -> State:
        return {
            "given": self._given,
            "window": self.window._state(),
            "metrics": self.metrics.state(),
            "plain": self._plain and learner_state(self._plain),
            "scored": self.scored,
            "rejected": self.rejected,
            "alarms": self.alarms,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        window = RSWindow._from_state(state["window"])
        engine = cls(state["given"], window.learner)
        engine.window = window
        engine.metrics.restore(state["metrics"])
        engine._plain = state["plain"] and learner_from_state(state["plain"])
        engine.scored, engine.rejected = state["scored"], state["rejected"]
        engine.alarms = state["alarms"]
        return engine
