"""Joining finite files whole, however far a label is from its pair."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamsim._engine.joining import Joiner
from streamsim._engine.outcome import Outcome
from streamsim._engine.overflow import Overflow

from .._base.batch import Batch, Sink
from .._records.options import Reading
from .._running.session import Session
from .folder import WAITING, StateFolder


@dataclass
class _Committing(Sink):
    overflow: Overflow

    def write(self, batch: Batch, outcome: Outcome) -> None:
        pass

    def flush(self) -> None:
        self.overflow.commit()


@contextmanager
def whole_join(session: Session, folder: StateFolder | None) -> Iterator[list[Sink]]:
    """Give a session's join an overflow, unless its options say that pairs are to expire by number.

    The sinks put it on disk before each checkpoint.
    """
    reading, engine = session.reading, session.engine
    if not reading.join_on or reading.learn_expired or reading.join_size != Reading.join_size:
        yield []
        return
    engine.joiner = joiner = engine.joiner or Joiner()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(folder.path if folder else scratch, WAITING)
        with closing(Overflow(path, joiner.overflow_length)) as joiner.overflow:
            yield [_Committing(joiner.overflow)]


def bound_join(session: Session, folder: StateFolder | None) -> None:
    """For a run that may never end, and so holds what waits in memory."""
    if folder and (joiner := session.engine.joiner) and joiner.overflow_length:
        with closing(Overflow(folder.path / WAITING, joiner.overflow_length)) as overflow:
            joiner.leave(overflow, session.reading.join_size)
