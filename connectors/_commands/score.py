"""`streamsim score`."""

import json
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from streamsim._engine.outcome import Outcome
from streamsim._inputs.names import spelling_key
from streamsim._inputs.records import singly

from .._base.batch import Batch, Sink
from .._base.errors import InputError
from .._files.paths import expand
from .._files.source import FileSource
from .._running.loop import drive
from .._running.runs import Run
from .._running.session import Session
from .._state.folder import read_session


def score(files: Sequence[str], state: Path, reading: Mapping[str, Any], threshold: float) -> None:
    session = Session.for_using(read_session(state), reading)
    session.engine.threshold = threshold
    source = FileSource(expand(files), session.decoder("ignored"))
    drive(source, {None: Run(partial(session.apply, learn=False), [_Printer(session, state)])})


class _Printer(Sink):
    """A sink that prints a line for each record: its score, or why it can't have one."""

    def __init__(self, session: Session, state: Path) -> None:
        self._state, self._known = state, session.engine.model.features
        self._checked = bool(session.reading.categorical) or not session.engine.model.has_vectors()

    def write(self, batch: Batch, outcome: Outcome) -> None:
        records = (record for record in singly(batch.parts) if not isinstance(record, str))
        if not self._checked and (first := next(records, None)):
            self._check_features(first)
        nothing = dict.fromkeys(("similarity", "probability", "prediction"))
        lines = dict(outcome.scored) | {
            i: nothing | {"rejected": why} for i, why in outcome.rejected
        }
        sys.stdout.writelines(
            json.dumps(lines[i] | batch.raws.position(i)) + "\n" for i in sorted(lines)
        )
        self.flush()

    def flush(self) -> None:
        sys.stdout.flush()

    def _check_features(self, record: Any) -> None:
        self._checked = True
        names = {name for item in record.items if isinstance(item, dict) for name in item}
        known = list(map(str, self._known.names))
        if names and known and {*map(spelling_key, known)}.isdisjoint(map(spelling_key, names)):
            raise InputError(
                f"none of the features here ({', '.join(sorted(names)[:5])}) was learned by "
                f"{self._state}, which has {', '.join(sorted(known)[:5])}"
            )
