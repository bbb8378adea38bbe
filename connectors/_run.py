"""The one loop that drives every source."""

import logging
import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

from streamsim._engine import Outcome

from ._errors import InputError
from ._policy import Policy
from ._rejections import where
from ._session import Session
from ._source import BATCH, Batch, Source

log = logging.getLogger("streamsim")

_ENOUGH_TO_JUDGE = 1000  # Records.
_MOST_LOGGED = 5  # Rejections a minute.


class Sink(Protocol):
    def write(self, batch: Batch, outcome: Outcome) -> None: ...

    def flush(self) -> None:
        """Make all that was written last."""


class MostlyRejected(InputError):
    """No checkpoint follows, so that a run with better options reads the same records again."""


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a request to stop. A second one stops at once."""
    stop = threading.Event()

    def request(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = (
        (signal.SIGINT, signal.SIGTERM)
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Run:
    """Applies batches to a session, writes what comes of them, and checkpoints."""

    def __init__(
        self,
        session: Session,
        sinks: Sequence[Sink],
        save: Callable[[Session], None],
        policy: Policy,
    ) -> None:
        self.session, self._sinks, self._save, self._policy = session, sinks, save, policy
        self._seen = self._rejected = self._unsaved = 0
        self._saved_at = time.monotonic()
        self._reasons = Counter[str]()
        self._logged: list[float] = [-math.inf] * _MOST_LOGGED

    def drive(self, source: Source, stop: threading.Event) -> None:
        """Run until the source ends or a stop is requested."""
        try:
            with suppress(InterruptedError):  # A stop, heard during a wait.
                for batch in source.batches(self.room):
                    self.apply(batch)
                    if stop.is_set():
                        break
                    if self.checkpoint_is_due():
                        self.checkpoint()
                        source.checkpointed()
                else:
                    self.finish()
        except MostlyRejected:
            raise
        except InputError:  # The input broke off. What came before it is good.
            if self._seen and not self._mostly_rejected():
                self.finish()
                self.checkpoint()
            raise
        self.checkpoint()
        source.checkpointed()

    def apply(self, batch: Batch) -> None:
        if not batch.records:
            return
        self._unsaved += len(batch.records)
        batch, outcome = self.session.apply(batch)
        self._write(batch, outcome)
        self._seen += len(batch.records)
        self._rejected += len(outcome.rejected)
        for index, reason in outcome.rejected:
            if len(self._reasons) < 100 or reason in self._reasons:
                self._reasons[reason] += 1
            if time.monotonic() > self._logged[0] + 60:
                self._logged = [*self._logged[1:], time.monotonic()]
                log.warning("rejected %s: %s", where(batch.position(batch.raws[index])), reason)
        for warning in outcome.warnings:
            log.warning("%s", warning)
        if self._seen >= _ENOUGH_TO_JUDGE and self._mostly_rejected():
            raise self._too_many()

    def finish(self) -> None:
        """The input has ended."""
        engine = self.session.engine
        total = engine.learned + engine.scored + engine.rejected
        if self._mostly_rejected() and engine.rejected > self._policy.max_rejected * total:
            raise self._too_many()
        self._write(Batch(), Outcome(snapshots=engine.finish()))

    def room(self) -> int:
        """A batch ends where a checkpoint is due."""
        every = self._policy.checkpoint_every
        return min(BATCH, every - self._unsaved % every)

    def checkpoint_is_due(self) -> bool:
        waited = time.monotonic() - self._saved_at
        late = self._unsaved and waited >= self._policy.checkpoint_seconds
        return (
            bool(late or self._unsaved >= self._policy.checkpoint_every)
            and not self._mostly_rejected()
        )

    def checkpoint(self) -> None:
        """Outputs first: after a crash they may be repeated or cut back, but are never missing."""
        for sink in self._sinks:
            sink.flush()
        self._save(self.session)
        self._unsaved, self._saved_at = 0, time.monotonic()

    def _write(self, batch: Batch, outcome: Outcome) -> None:
        for sink in self._sinks:
            sink.write(batch, outcome)

    def _mostly_rejected(self) -> bool:
        return self._rejected > self._policy.max_rejected * self._seen

    def _too_many(self) -> MostlyRejected:
        return MostlyRejected(
            f"most records were rejected ({self._rejected:,} of {self._seen:,}), so the run "
            "stopped; --max-rejected 1 lets it go on. The commonest reason: "
            + self._reasons.most_common(1)[0][0]
        )
