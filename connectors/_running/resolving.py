"""The run that drives a resolver."""

import glob
import queue
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from streamsim._engine.outcome import Outcome
from streamsim._inputs.records import singly
from streamsim._resolving.fields import Fields, Id, without
from streamsim._resolving.resolution import Change, Resolution
from streamsim._resolving.store import Store

from .._base.batch import Batch, Sink
from .._files.bookmark import Bookmark
from .._records.changes import ChangeDecoder
from .reports import Logger
from .routing import Put, Removal, Router, Sources, Step, Verdict
from .runs import ENOUGH_TO_JUDGE, Run

Request = Verdict | Mapping[str, str]  # A label, or the kinds of some fields.

_UNTOLD = "untold "  # How the entry starts of a change that came in a run with no output.


@dataclass
class Notes:
    """What is committed with a resolver's records, so that the next run can go on from there."""

    id: str | None = None
    files: dict[str, Bookmark] = field(default_factory=dict)
    topics: dict[str, Any] = field(default_factory=dict)
    rejected: int = 0
    marks: dict[str, Any] = field(default_factory=lambda: {"rejected": 0})  # The logs' lengths.
    untold: list[Change] = field(default_factory=list)  # They may not have reached the outputs.
    sources: Sources = field(default_factory=Sources)


@lru_cache(100)
def _file(name: str) -> str:
    return f"file {Path(name).resolve()}"


class Listener(Protocol):
    def tell(self, changes: Sequence[Change]) -> None:
        """Return once they will last."""


class Resolving(Run):
    """Each batch is committed, and only then are its changes told.

    So an output never shows what the store lacks. After a crash, the last changes are told again.
    """

    def __init__(
        self,
        resolution: Resolution,
        store: Store,
        notes: Notes,
        decoder: ChangeDecoder,
        sinks: Sequence[Sink],
        listeners: Sequence[Listener],
        is_daemon: bool,
    ) -> None:
        super().__init__(self._resolve, [*sinks, Logger()])
        self.resolution, self._store, self._notes = resolution, store, notes
        self._listeners, self._is_daemon, self._entries = listeners, is_daemon, store.entries()
        self.router = Router(decoder, resolution, notes.sources, self._entries)
        resolution.membership.on_retired = lambda old, new: self._entries.put(f"retired {old}", new)
        self._asked = queue.SimpleQueue[tuple[Sequence[Request], Future[None]]]()
        self._done = list[Future[None]]()
        self._arriving: list[tuple[Id, Fields]] = []
        if listeners:
            names = [name for name in self._entries if name.startswith(_UNTOLD)]
            notes.untold[:0] = [Change(*self._entries[name]) for name in names]
            for name in names:
                self._entries.put(name, None)
        self._is_saved = not notes.untold
        self._count()

    def _count(self) -> None:
        self.summary = self.resolution.summary() | {"rejected": self._notes.rejected}

    @property
    def left_out(self) -> list[str]:
        """Patterns of the names in a message that are no field of its record."""
        return [*self.resolution.options.ignore, "__*", glob.escape(self._notes.id or "id")]

    def successor(self, entity: int) -> int:
        """The id that has taken the place of one that was merged away, or else that one."""
        while later := self._entries.get(f"retired {entity}"):
            entity = later
        return entity

    def ask(self, requests: Sequence[Request]) -> Future[None]:
        """From any thread. They are taken before the next batch, and are done once committed."""
        self._asked.put((requests, done := Future[None]()))
        return done

    def _take_requests(self) -> None:
        while not self._asked.empty():
            requests, done = self._asked.get()
            if done.set_running_or_notify_cancel():
                for request in requests:
                    self._take(request)
                self._done.append(done)
                self._is_saved = False

    def republish(self) -> None:
        groups, records = self.resolution.membership, self.resolution.index.records
        self._notes.untold += [
            Change(own.id, groups.entity[p]) for p, own in sorted(records.items())
        ]
        self._is_saved = False

    def ignore(self, patterns: list[str]) -> None:
        """Leave other fields out from now on, and take them out of the stored records."""
        resolution = self.resolution
        resolution.options.ignore, resolution.has_erased, self._is_saved = patterns, True, False
        stored = [
            (own.id, resolution.index.fields(p))
            for p, own in sorted(resolution.index.records.items())
        ]
        self._notes.untold += resolution.add(
            [(name, without(own, patterns)) for name, own in stored]
        )

    def _take(self, step: Step | Request) -> None:
        """New records are held back, to be scored together."""
        resolution, changes = self.resolution, self._notes.untold
        if isinstance(step, Put):
            self._arriving.append(step)
            return
        changes += resolution.add(self._arriving)
        self._arriving.clear()
        if isinstance(step, Removal):
            changes += resolution.remove(step.id)
        elif isinstance(step, Mapping):
            changes += resolution.correct_kinds(step)
        elif step and step.is_match is None:
            changes += resolution.withdraw(step.left_id, step.right_id)
        elif step:
            changes += resolution.label(step.left_id, step.right_id, bool(step.is_match))

    def _resolve(self, batch: Batch) -> tuple[Batch, Outcome]:
        self._take_requests()
        outcome, raws = Outcome(), batch.raws
        for index, record in enumerate(singly(batch.parts)):
            if isinstance(record, str):
                outcome.rejected.append((index, record))
                continue
            where = raws.position(index)
            source = where.get("topic") or _file(where["file"])
            steps = self.router.steps(record, source, raws.key(index), raws.headers(index))
            while True:
                try:
                    step = next(steps)
                except StopIteration:
                    break
                except ValueError as error:
                    outcome.rejected.append((index, str(error)))
                    break
                self._take(step)
        self.router.check_ids()
        self._take(None)
        self._notes.rejected += len(outcome.rejected)
        self._is_saved &= not batch.parts
        return batch, outcome

    def apply(self, batch: Batch) -> tuple[Batch, Outcome]:
        result = super().apply(batch)
        self._store.scrub()
        if self.seen >= ENOUGH_TO_JUDGE:
            self.finish()
        return result

    def _mostly_rejected(self) -> bool:
        """The options seem wrong. A daemon that has stored something only goes on rejecting."""
        has_worked = self.summary["records"] > (0 if self._is_daemon else self.rejected)
        return super()._mostly_rejected() and not has_worked

    def salvage(self) -> None:
        if self.checkpoint_is_due():
            self.checkpoint()

    def checkpoint_is_due(self) -> bool:
        return not self._is_saved and not self._mostly_rejected()

    def checkpoint(self) -> None:
        super().checkpoint()
        if not self._listeners:  # They wait for the next run that has an output.
            for change in self._notes.untold:
                self._entries.put(f"{_UNTOLD}{change.id}", list(change))
            self._notes.untold = []
        self._store.commit(self.resolution, vars(self._notes), self._entries)
        self._count()
        while self._done:
            self._done.pop().set_result(None)
        self._is_saved = not self._notes.untold  # Or the next run would tell them again.
        for listener in self._listeners:
            listener.tell(self._notes.untold)
        self._notes.untold = []
