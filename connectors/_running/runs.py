"""Runs, which apply each batch, and decide when to checkpoint or give up."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence

from streamsim._engine.outcome import Outcome

from .._base.batch import MOST_RECORDS, Batch, Sink
from .._base.errors import InputError
from .._base.policy import Policy
from .._records.json_message import TOMBSTONE
from .reports import Logger
from .session import Session

log = logging.getLogger("streamsim")

_STARTING_SECONDS = 5.0  # Until then, an empty batch may only mean that no fetch has come back.
_MOST_REJECTED = 0.5
ENOUGH_TO_JUDGE = 1000  # Records.
_BATCH_SECONDS = 0.25  # Stops and checkpoints are heard between batches.
_SNAPSHOT_PATIENCE = 3.0  # Seconds, on a stop. A slower snapshot is left for the next run.


class Unsaved(InputError):
    """An error that the options are to blame for, such as that most records could not be used.

    No checkpoint follows, so that a run with better options reads the same records again.
    """


class Run:
    """One shard's work: it applies a step to batches and writes what comes of them."""

    def __init__(
        self,
        step: Callable[[Batch], tuple[Batch, Outcome]],
        sinks: Sequence[Sink] = (),
        most_rejected: float = _MOST_REJECTED,
    ) -> None:
        self._step, self._sinks, self._most_rejected = step, sinks, most_rejected
        self.seen = self.rejected = 0
        self._reasons = Counter[str]()
        self._room = 64

    def apply(self, batch: Batch) -> tuple[Batch, Outcome]:
        started, count = time.monotonic(), len(batch.raws)
        batch, outcome = self._step(batch)
        self._write(batch, outcome)
        self.seen += len(batch.raws)
        self.rejected += len(outcome.rejected)
        for _, reason in outcome.rejected:
            if len(self._reasons) < 100 or reason in self._reasons:
                self._reasons[reason] += 1
        if count:
            affordable = int(count * _BATCH_SECONDS / max(time.monotonic() - started, 1e-6))
            self._room = max(1, self._room // 8, min(4 * self._room, affordable, MOST_RECORDS))
        return batch, outcome

    def _write(self, batch: Batch, outcome: Outcome) -> None:
        for sink in self._sinks:
            sink.write(batch, outcome)

    def room(self) -> int:
        return self._room

    def finish(self) -> None:
        """The input has ended."""
        if self._mostly_rejected():
            raise self._too_many()

    def wind_down(self) -> None:
        """A stop was requested."""

    def salvage(self) -> None:
        """The input broke off."""

    def checkpoint_is_due(self) -> bool:
        return False

    def checkpoint(self) -> None:
        for sink in self._sinks:
            sink.flush()

    def _mostly_rejected(self) -> bool:
        return self.rejected > self._most_rejected * self.seen

    def _too_many(self, consequence: str = "") -> Unsaved:
        return Unsaved(
            f"most records were rejected ({self.rejected:,} of {self.seen:,}){consequence}. "
            f"The commonest reason: {self._reasons.most_common(1)[0][0]}"
        )


class Learning(Run):
    """A run that changes a session, and checkpoints it."""

    _STOPPED = ", so the run stopped; --max-rejected 1 lets it go on"

    def __init__(
        self,
        session: Session,
        sinks: Sequence[Sink],
        stores: Sequence[Callable[[Session], None]],
        policy: Policy,
        has_worked: Callable[[], bool] | None = None,
        is_live: bool = False,
    ) -> None:
        """A daemon has `has_worked`, and by default gives up only while that is false.

        A live run waits for more records when it has caught up.
        """
        most = policy.max_rejected
        super().__init__(
            session.apply, [*sinks, Logger()], _MOST_REJECTED if most is None else most
        )
        self._has_worked = has_worked if most is None else None
        self._recent_rejections = 0.0  # Their share of about the last thousand records.
        self.session, self._stores, self._policy = session, stores, policy
        self._early_from = time.monotonic() + _STARTING_SECONDS if is_live else math.inf
        self._unsaved, self._saved_at = 0, time.monotonic()
        self._saved_snapshots = session.engine.snapshots.trail.taken

    def apply(self, batch: Batch) -> tuple[Batch, Outcome]:
        self._unsaved += len(batch.raws)
        if not batch.raws and time.monotonic() > self._early_from:  # It has caught up.
            self.session.engine.snapshot_if_young()
        result = super().apply(batch)
        self._watch_rejections(len(result[0].raws), result[1])
        if self.seen >= ENOUGH_TO_JUDGE and self._mostly_rejected():
            raise self._too_many(self._STOPPED)
        return result

    def _watch_rejections(self, count: int, outcome: Outcome) -> None:
        weight, engine = 1 - math.exp(-count / ENOUGH_TO_JUDGE), self.session.engine
        self._recent_rejections += weight * (
            len(outcome.rejected) / max(1, count) - self._recent_rejections
        )
        was_ringing = engine.is_rejecting
        engine.is_rejecting = self._recent_rejections > _MOST_REJECTED
        if engine.is_rejecting and not was_ringing and outcome.rejected:
            log.warning("most recent records were rejected. The last: %s", outcome.rejected[-1][1])

    def _mostly_rejected(self) -> bool:
        if not super()._mostly_rejected() or self._has_worked is None:
            return super()._mostly_rejected()
        if self._reasons[TOMBSTONE] * 2 > self.rejected:  # They say nothing against the options.
            return False
        if self._has_worked():
            self._most_rejected = 1
        return super()._mostly_rejected()

    def room(self) -> int:
        """A batch ends where a checkpoint is due, and where the rejections are first judged."""
        every = self._policy.checkpoint_every
        judged = ENOUGH_TO_JUDGE - self.seen if self.seen < ENOUGH_TO_JUDGE else every
        return min(super().room(), every - self._unsaved % every, judged)

    def finish(self) -> None:
        engine = self.session.engine
        total = engine.learned + engine.scored + engine.rejected
        if self._mostly_rejected() and engine.rejected > self._most_rejected * total:
            raise self._too_many(self._STOPPED)
        self._write(Batch(), Outcome(snapshots=engine.finish()))

    def wind_down(self) -> None:
        snapshots = self.session.engine.snapshots.finished(_SNAPSHOT_PATIENCE)
        self._write(Batch(), Outcome(snapshots=snapshots))

    def salvage(self) -> None:
        if self.seen and not self._mostly_rejected():
            self.finish()
            self.checkpoint()

    def checkpoint_is_due(self) -> bool:
        changed = self._unsaved or self.session.engine.snapshots.trail.taken > self._saved_snapshots
        late = changed and time.monotonic() - self._saved_at >= self._policy.checkpoint_seconds
        return (
            bool(late or self._unsaved >= self._policy.checkpoint_every)
            and not self._mostly_rejected()
        )

    def checkpoint(self) -> None:
        """Outputs first: after a crash they may be repeated or cut back, but are never missing."""
        super().checkpoint()
        for store in self._stores:
            store(self.session)
        self._unsaved, self._saved_at = 0, time.monotonic()
        self._saved_snapshots = self.session.engine.snapshots.trail.taken
