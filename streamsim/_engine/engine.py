"""The stream engine: records in, scores and snapshots out. It does no I/O."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress, groupby
from typing import Any, Self

import numpy as np

from .._base.errors import SettingsError
from .._base.settings import SNAPSHOT_EVERY
from .._base.types import Array, Floats, State
from .._feeding.admission import BLANK, blank_records
from .._feeding.feeding import NO_TIME, Feeder
from .._feeding.ranking import learn_ranking
from .._feeding.trainer import ItemTrainer, PairTrainer
from .._inputs.records import Columns, Kind, Part, Record, size
from .._learners.base import Learner, learner_from_state, trainer_of
from .._learners.merge import merge
from .._learners.wrapping import parts_of
from .._metrics.prequential import Metrics
from .._metrics.ranks import Ranks
from .._models.model import Model
from .._window import alarms
from .._window.monitor import Monitor
from .._window.rs_window import RSWindow, parts_of_window
from .._window.snapshot import Snapshot
from .._window.trail import SnapshotTrail
from .from_settings import make_learner, make_window, settings_of, unfit_settings
from .joining import Joiner
from .learned_pairs import LearnedPairs
from .outcome import Outcome, in_words
from .snapshot_queue import SnapshotQueue, Windowed

_LEAST_YOUNG = 20  # Records.


def _is_ranking(part: Part) -> bool:
    return type(part) is Record and part.kind is Kind.RANKING


class Engine:
    """One learner, with its window and its metrics.

    Its state depends only on the settings and the sequence of records: not on the clock, on how
    the records are batched, or on when the state was saved and restored.
    """

    def __init__(self, settings: Mapping[str, Any], learner: Learner | None = None) -> None:
        self.given = dict(settings)
        self.scored = self.rejected = 0
        self.threshold = 0.5  # The probability above which a scored pair is called similar.
        self.watches_unlabelled = False  # Whether scored records enter the window.
        self.joiner: Joiner | None = None
        self.ranks = Ranks()
        self._snapped_at = 0  # The records that had entered the window by the last snapshot.
        self.is_rejecting = False  # Most recent records, as the run that feeds it judges.
        self.snapshots, self.learned_pairs = SnapshotQueue(SnapshotTrail()), LearnedPairs()
        self._start(learner or make_learner(settings))

    def _start(self, learner: Learner) -> None:
        self.learner, self.trainer = learner, trainer_of(learner)
        self.window = make_window(learner, self.given)
        self.monitor = Monitor(self.trainer.sides)
        # Labelled items are also classified without learning, to show what learning gains.
        self._plain = trainer_of(learner.clone({"step": 0.0})) if self.trainer.sides == 1 else None

    @classmethod
    def of_window(cls, estimator: RSWindow) -> Self:
        """One that shows what a window from Python holds. They share it all."""
        engine = cls({}, parts_of(estimator)[1])
        engine._plain = None
        engine.window, engine.monitor, engine.snapshots.trail = parts_of_window(estimator)
        return engine

    @property
    def metrics(self) -> Metrics:
        return self.monitor.metrics

    @property
    def model(self) -> Model:
        return self.trainer.model

    @property
    def has_baseline(self) -> bool:
        """Whether its figures have plain cosine's beside them."""
        return self.trainer.sides == 2 or self._plain is not None

    @property
    def reads_text(self) -> bool:
        return self.trainer.encoder.reads_text

    @property
    def learned(self) -> int:
        return self.window.learned

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.learner, self.window)

    def apply(
        self, parts: Sequence[Part], learn: bool = True, first_scores: Floats | None = None
    ) -> Outcome:
        """Learn from the labelled records and score the others, in order.

        The metrics take `first_scores` for pairs that had them before their labels came. A snapshot
        that falls among the records comes with a later outcome, or from `finish`.
        """
        outcome, index = Outcome(), 0
        for stretch in self._stretches(parts):
            first = stretch[0]
            if not self.learned and not isinstance(first, str):
                self._choose_model(first.record(0) if isinstance(first, Columns) else first)
            if not (isinstance(first, Record) and _is_ranking(first)):
                self._feed(stretch, index, learn, outcome, first_scores)
            elif learn:
                self._rank(first, index, outcome)
            else:
                match = Record(first.items[:2], None, first.ids and first.ids[:2], first.time)
                self._feed([match], index, learn, outcome, None)
            index += sum(map(size, stretch))
        self.scored += len(outcome.scored)
        self.rejected += len(outcome.rejected)
        outcome.snapshots = self.snapshots.finished() if learn else []
        return outcome

    def _stretches(self, parts: Sequence[Part]) -> Iterator[Sequence[Part]]:
        """A ranking goes alone, and so does each part while the model is still to be chosen."""
        for are_rankings, group in groupby(parts, _is_ranking):
            own, alone = list(group), 0
            while alone < len(own) and (are_rankings or not self.learned):
                yield own[alone : (alone := alone + 1)]
            yield from filter(None, [own[alone:]])

    @property
    def may_take_text(self) -> bool:
        """Whether text would still make the model a matcher."""
        return self._may_become("matcher")

    def _may_become(self, learner: str) -> bool:
        is_open = not self.learned and self.trainer.kind == "gcosla" and "learner" not in self.given
        return is_open and not unfit_settings(learner, self.given)

    def take_text(self) -> None:
        """The stream's items hold text, though the first of them may not."""
        if self.may_take_text:
            self._become("matcher")

    def _become(self, learner: str) -> None:
        """It keeps its scale and margin, which may be the defaults of an earlier version."""
        own = {name: self.model.params[name] for name in ("scale", "margin")}
        kept = {name: own[name] for name in own.keys() - unfit_settings(learner, own)}
        self._start(make_learner(kept | self.given | {"learner": learner}))

    def _choose_model(self, record: Record) -> None:
        """A stream turns out to be of single items or rankings before any pair is learned."""
        if record.kind is Kind.RANKING and self._may_become("factored"):
            self._become("factored")
        if record.kind is Kind.ITEM and self.trainer.sides == 2:
            if self.given.get("learner", "knn") != "knn":
                raise SettingsError(f"--learner {self.given['learner']} takes pairs, not items")
            self._become("knn")

    def _feed(
        self,
        parts: Sequence[Part],
        index: int,
        learn: bool,
        outcome: Outcome,
        first_scores: Floats | None,
    ) -> None:
        feeder = Feeder(self.trainer, learn, self.window)
        for indices, records, teaches, features in feeder.runs(parts, index):
            if teaches:
                outcome.warnings += self._learn(
                    records, None if first_scores is None else first_scores[list(indices)]
                )
                continue
            blank = blank_records(self.model, features, records.rows)
            feeder.rejected += [(place, BLANK) for place in compress(indices, blank)]
            if len(records := records[~blank]):
                figures = self.model.score(records.rows).tolist()
                outcome.figures += figures
                outcome.scored += zip(
                    compress(indices, ~blank),
                    in_words(self.trainer, figures, records.ids, self.threshold),
                    strict=True,
                )
                if learn and self.watches_unlabelled and self.learned:
                    self._watch(records)
        outcome.rejected += sorted(feeder.rejected)

    def _watch(self, records: Columns) -> None:
        """Let records that have no label into the window, with the features that are known."""
        names, labels = self.model.features.names, np.full(len(records), -1)
        own = replace(records, names=names, rows=records.rows.widened(len(names)), labels=labels)
        own = own[~np.isnan(own.times)] if self.window.needs_time else own
        for part in self.window.between_snapshots(own):
            self._keep(part)

    def _keep(self, records: Columns) -> None:
        if self.window.keep(records, self.trainer.restarts):
            self._snapshot()

    def _snapshot(self) -> None:
        self._snapped_at = self.window.passed
        self.snapshots.add(Windowed(self.learner, self.window))

    def _rank(self, record: Record, index: int, outcome: Outcome) -> None:
        try:
            if not isinstance(self.trainer, PairTrainer):
                raise ValueError(
                    "the record is a ranking, but this model learns from labelled items"
                )
            if self.window.needs_time and record.time is None:
                raise ValueError(NO_TIME)
            pairs, scores, ranks = learn_ranking(self.trainer, record.items, record.skipped or 0)
        except ValueError as error:
            outcome.rejected.append((index, str(error)))
            return
        match = Columns.anonymous(self.model.features.names, pairs[:1], np.ones(1, bool))
        match.ids[0], match.times[0] = (record.ids or (None, None))[:2], record.time
        self._keep(match)
        self.learned_pairs.add(match)
        if ranks:
            self.ranks.add(*ranks)
            places = self.window.places(1).repeat(len(scores))
            times = match.times.repeat(len(scores))
            labels = np.arange(len(scores)) == 0
            outcome.warnings += self.monitor.add(labels, scores, places, times, ())

    def _learn(self, records: Columns, first_scores: Floats | None) -> list[str]:
        parts, takeovers = list[Array](), list[int]()
        for part in self.window.between_snapshots(records):
            done = sum(map(len, parts))
            parts.append(self.trainer.learn(part.rows, part.labels))
            takeovers += [done + place for place in self.trainer.takeovers()]
            self._keep(part)
        scores = np.concatenate(parts)
        if isinstance(self._plain, ItemTrainer):
            scores = np.column_stack([scores, self._plain.learn_beside(self.trainer, records)])
        else:
            self.learned_pairs.add(records)
        scores = scores if first_scores is None else first_scores
        places = self.window.places(len(records))
        return self.monitor.add(records.labels, scores, places, records.times, takeovers)

    def snapshot_if_young(self) -> None:
        """For a live stream, whose first snapshot by the default count may be days away."""
        passed, is_default = self.window.passed, "snapshot_every" not in self.given
        if is_default and max(_LEAST_YOUNG, 4 * self._snapped_at) <= passed < SNAPSHOT_EVERY:
            self._snapshot()

    def finish(self) -> list[Snapshot]:
        """The input has ended: take a snapshot of whatever the last one has not seen."""
        has_watched = self.window.unlabelled and self.window.passed > self._snapped_at
        if self.window.takes_snapshots and (has_watched or self.learned > self.snapshots.covers):
            self._snapshot()
        return self.snapshots.finished(patience=None)

    def replace(self, later: "Engine") -> list[Snapshot]:
        """Take the place of another, as in a rollback, and take a snapshot to show it.

        The other's snapshots stay as a record of what happened, so their numbering goes on.
        """
        self.snapshots.finished(patience=None)
        unwritten = later.snapshots.finished(patience=None)
        self.snapshots = SnapshotQueue(self.snapshots.trail.after(later.snapshots.trail))
        if self.window.takes_snapshots and self.learned:
            self.snapshots.add(Windowed(self.learner, self.window))
        return unwritten + self.snapshots.finished(patience=None)

    def follow(self, earlier: "Engine") -> None:
        """Go on from another's snapshots: their numbers and, if it can, their clusters."""
        trail, names = earlier.snapshots.trail, earlier.model.features.names
        fits = (
            earlier.trainer.kind == self.trainer.kind
            and self.model.features.names[: len(names)] == names
        )
        self.snapshots = SnapshotQueue(trail if fits else SnapshotTrail().after(trail))

    @classmethod
    def merged(cls, engines: Sequence["Engine"]) -> Self:
        """It has the first one's settings, and a share of each one's window."""
        learner = merge(engine.learner for engine in engines)
        result = cls({k: v for k, v in engines[0].settings.items() if v is not None}, learner)
        model = result.model
        share = max(1, result.window.params["window_size"] // 2 // len(engines))
        for engine in engines:
            result.learned_pairs.absorb_verdicts(engine.learned_pairs)
            result.scored += engine.scored
            result.rejected += engine.rejected
            result.metrics.absorb(engine.metrics)
            result.ranks.absorb(engine.ranks)
            result.window.learned += engine.learned
            recent = engine.window.recent.live(engine.model.features)[0][-share:]
            for records, keep in [
                (recent, result.window.recent.add),
                (engine.learned_pairs.whole(), result.learned_pairs.keep),
            ]:
                if records:
                    values = model.features.arranged(records.names, records.rows.values)[1]
                    records.names, records.rows.values = model.features.names, values
                    keep(records)
        return result

    def counts(self) -> dict[str, int]:
        return {
            "learned": self.learned,
            "scored": self.scored,
            "rejected": self.rejected,
            "snapshots": self.snapshots.trail.taken,
        } | (self.joiner.counts() if self.joiner else {})

    def summary(self) -> dict[str, Any]:
        summary = (
            self.counts()
            | self.metrics.summary()
            | self.ranks.summary()
            | {"model_sha256": self.model.fingerprint()}
        )
        return summary | ({} if self.model.has_vectors() else {"baseline": "TF-IDF"})

    def warnings(self) -> list[str]:
        """About everything learned so far."""
        if self.scored and not self.learned and not self.joiner:
            return ["no record had a label, so nothing was learned; --label names the field"]
        return self.trainer.warnings() + alarms.about_the_whole(self.metrics)

    def is_ringing(self, kind: str) -> bool:
        own = {"shape": bool(self.trainer.guard.alarm()), "rejections": self.is_rejecting}
        return own.get(kind, kind in self.monitor.alarms)

    def state(self) -> State:
        return {
            "given": self.given,
            "window": Windowed(self.learner, self.window).state()
            | {"snapshots": self.snapshots.state()},
            **self.monitor.state(),
            "plain": self._plain and self._plain.state(),
            "scored": self.scored,
            "rejected": self.rejected,
            "joiner": self.joiner and self.joiner.state(),
            "ranks": asdict(self.ranks),
            "snapped_at": self._snapped_at,
            "labelled": self.learned_pairs.state(),
            "misfits": [self.trainer.guard.misfits, self.trainer.guard.misfit_length],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        learner, window = Windowed.from_state(state["window"])
        engine = cls(state["given"], learner)
        engine.window = window
        engine.snapshots = SnapshotQueue.from_state(state["window"]["snapshots"])
        engine.monitor.restore(state)
        engine._plain = state["plain"] and trainer_of(learner_from_state(state["plain"]))
        engine.scored, engine.rejected = state["scored"], state["rejected"]
        engine.learned_pairs.restore(state["labelled"])
        if "features" not in state["labelled"] and window.sides == 2:  # Only its window has any.
            records = window.recent.live(engine.model.features)[0]
            engine.learned_pairs.add(records[records.labels >= 0])
        engine.joiner = state["joiner"] and Joiner.from_state(state["joiner"])
        engine.ranks, engine._snapped_at = Ranks(**state["ranks"]), state["snapped_at"]
        guard = engine.trainer.guard
        guard.misfits, guard.misfit_length = state["misfits"]
        return engine
