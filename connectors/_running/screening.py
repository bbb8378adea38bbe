"""Reading records with no model to give them to."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streamsim._base.checks import WrongLength
from streamsim._engine.outcome import Outcome
from streamsim._inputs.features import Features
from streamsim._inputs.name_guard import NewNameGuard
from streamsim._inputs.records import Record, singly

from .._base.batch import Batch, Source
from .loop import apply_batches
from .reports import Logger
from .runs import Run


class Screen:
    """A step that learns nothing, and only rejects what a learner would."""

    def __init__(self) -> None:
        self._features, self._gate = Features(), NewNameGuard()

    def __call__(self, batch: Batch) -> tuple[Batch, Outcome]:
        outcome = Outcome()
        for index, record in enumerate(singly(batch.parts)):
            try:
                if isinstance(record, str):
                    raise ValueError(record)
                self._check_lengths(record.items)
            except ValueError as error:
                outcome.rejected.append((index, str(error)))
        return batch, outcome

    def _check_lengths(self, items: Sequence[Any]) -> None:
        """Only vectors can still be wrong. A dict may hold text or categories."""
        shapes = [
            dict.fromkeys(i, 0.0) if isinstance(i, dict) else i
            for i in items
            if not isinstance(i, str)
        ]
        if not self._features.width or not all(isinstance(item, dict) for item in shapes):
            try:
                self._features = self._features.encode(shapes)[0]
            except WrongLength as error:
                own = Features().encode(shapes)[0]
                if not self._gate.is_outvoted(self._features, error.found):
                    raise
                self._features = own
        self._gate.saw(self._features, np.empty((1, 0, 0)))


def screening() -> Run:
    return Run(Screen(), [Logger()])


def usable(source: Source, run: Run, stop: threading.Event | None = None) -> Iterator[Record]:
    for batch, outcome in apply_batches(source, {None: run}, stop):
        rejected = dict(outcome.rejected)
        for index, record in enumerate(singly(batch.parts)):
            if index not in rejected and not isinstance(record, str):
                yield record
