"""The run that drives a resolver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamsim._engine.outcome import Outcome
from streamsim._inputs.records import singly
from streamsim._inputs.written import UNAVAILABLE
from streamsim._resolving.fields import Fields, Id, fields_of
from streamsim._resolving.label_book import pair_of
from streamsim._resolving.resolution import Change, Resolution
from streamsim._resolving.store import Store

from .._base.batch import Batch, Sink
from .._files.bookmark import Bookmark
from .._records.changes import Meanings, Put, Removal, Verdict
from .reports import Logger
from .runs import ENOUGH_TO_JUDGE, Run


@dataclass
class Notes:
    """What is committed with a resolver's records, so that the next run can go on from there."""

    id: str | None = None
    files: dict[str, Bookmark] = field(default_factory=dict)
    topics: dict[str, Any] = field(default_factory=dict)
    rejected: int = 0
    marks: dict[str, Any] = field(default_factory=lambda: {"rejected": 0})  # The logs' lengths.
    untold: list[Change] = field(default_factory=list)  # They may not have reached the outputs.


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
        meanings: Meanings,
        sinks: Sequence[Sink],
        listeners: Sequence[Listener],
        is_daemon: bool,
    ) -> None:
        super().__init__(self._resolve, [*sinks, Logger()])
        self._resolution, self._store, self._notes = resolution, store, notes
        self._meanings, self._listeners, self._is_daemon = meanings, listeners, is_daemon
        self._is_saved = not notes.untold
        self._count()

    def _count(self) -> None:
        self.summary = self._resolution.summary() | {"rejected": self._notes.rejected}

    def _resolve(self, batch: Batch) -> tuple[Batch, Outcome]:
        outcome, resolution, changes = Outcome(), self._resolution, self._notes.untold
        arriving: list[tuple[Id, Fields]] = []

        def catch_up() -> None:
            changes.extend(resolution.add(arriving))
            arriving.clear()

        for index, record in enumerate(singly(batch.parts)):
            try:
                if isinstance(record, str):
                    raise ValueError(record)
                said = self._meanings.of(record, batch.raws.key(index))
                if isinstance(said, Put):
                    if unchanged := [
                        n
                        for n, cell in said.cells.items()
                        if type(cell) is str and cell == UNAVAILABLE
                    ]:
                        catch_up()
                        before = resolution.index.fields_by_id(said.id)
                        said.cells.update({name: before.get(name.casefold()) for name in unchanged})
                    arriving.append((said.id, fields_of(said.cells, resolution.options.ignore)))
                elif isinstance(said, Verdict):
                    pair_of(said.left_id, said.right_id)
            except ValueError as error:
                outcome.rejected.append((index, str(error)))
                continue
            if isinstance(said, Removal | Verdict):
                catch_up()
                changes += (
                    resolution.remove(*said)
                    if isinstance(said, Removal)
                    else resolution.label(*said)
                )
        catch_up()
        self._notes.rejected += len(outcome.rejected)
        self._is_saved &= not batch.parts
        return batch, outcome

    def apply(self, batch: Batch) -> tuple[Batch, Outcome]:
        result = super().apply(batch)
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
        self._store.commit(self._resolution, vars(self._notes))
        self._count()
        self._is_saved = not self._notes.untold  # Or the next run would tell them again.
        for listener in self._listeners:
            listener.tell(self._notes.untold)
        self._notes.untold = []
