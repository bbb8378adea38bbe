"""Snapshots, taken off the learning thread from frozen copies of the window.

Each is a function of its copy and of the snapshot before, so timing decides only when it is handed
over. One that is not yet handed over is saved as its copy, and taken again after a restart.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import NamedTuple, Self

from .._base.types import State
from .._learners.base import Learner, learner_from_state, trainer_of
from .._window.snapshot import Snapshot
from .._window.snapshotter import take_snapshot
from .._window.trail import SnapshotTrail
from .._window.window import Window

_MOST_WAITING = 3  # Then learning waits, which bounds the memory and the checkpoint.


class Windowed(NamedTuple):
    """A learner with its window, as a checkpoint stores them and a snapshot needs them."""

    learner: Learner
    window: Window

    def state(self) -> State:
        trainer = trainer_of(self.learner)
        return {"learner": trainer.state()} | self.window.state(trainer.model.features)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """It shares nothing that learning changes with where the state came from."""
        trainer = trainer_of(learner := learner_from_state(state["learner"]))
        window = Window(trainer.sides, state["params"])
        window.restore(state, trainer.model.features)
        return cls(learner, window)


@functools.cache
def _jobs() -> SimpleQueue[tuple[Callable[[], SnapshotTrail], Future[SnapshotTrail]]]:
    """One thread serves every model, in order. Unlike an executor's, it holds up no exit."""
    jobs: SimpleQueue[tuple[Callable[[], SnapshotTrail], Future[SnapshotTrail]]] = SimpleQueue()

    def work() -> None:
        while True:
            job, result = jobs.get()
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=work, name="snapshots", daemon=True).start()
    return jobs


class SnapshotQueue:
    def __init__(self, trail: SnapshotTrail, copies: Iterable[Windowed] = ()) -> None:
        self.trail = trail  # Up to the last that was handed over.
        self._copies: deque[Windowed] = deque(copies)
        self._results = deque[Future[SnapshotTrail]]()  # Of the copies that have been started.

    @property
    def covers(self) -> int:
        """The records learned by the time of the last snapshot, handed over or not."""
        last = self._copies[-1].window if self._copies else self.trail.last
        return last.learned if last else 0

    def add(self, live: Windowed) -> None:
        self._start()
        if len(self._results) >= _MOST_WAITING:
            self._results[-_MOST_WAITING].result()
        self._copies.append(Windowed.from_state(live.state()))
        self._start()

    def _start(self) -> None:
        for copy in list(self._copies)[len(self._results) :]:
            before = self._results[-1] if self._results else self.trail
            self._results.append(Future())
            _jobs().put((functools.partial(_take, copy, before), self._results[-1]))

    def finished(self, patience: float | None = 0.0) -> list[Snapshot]:
        """Hand over those that are done within some seconds, or with None all of them."""
        self._start()
        if self._results and patience != 0:
            wait(self._results, patience)
        snapshots = []
        while self._results and self._results[0].done():
            self.trail = self._results.popleft().result()
            self._copies.popleft()
            snapshots.append(self.trail.last)
        return list(filter(None, snapshots))

    def state(self) -> State:
        waiting = {str(n): copy.state() for n, copy in enumerate(self._copies)}
        return self.trail.state() | {"waiting": waiting}

    @classmethod
    def from_state(cls, state: State) -> Self:
        copies = map(Windowed.from_state, state["waiting"].values())
        return cls(SnapshotTrail.from_state(state), copies)


def _take(copy: Windowed, before: SnapshotTrail | Future[SnapshotTrail]) -> SnapshotTrail:
    trail = before if isinstance(before, SnapshotTrail) else before.result()
    return take_snapshot(trainer_of(copy.learner), copy.window, trail)
