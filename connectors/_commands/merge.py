"""`streamsim merge`: several states into one."""

from collections.abc import Mapping
from pathlib import Path

from streamsim._engine.outcome import Outcome

from .._base.batch import Batch
from .._base.errors import InputError
from .._base.policy import Policy
from .._running.session import Session
from .._state.folder import locked


def merge_into(target: Path, shards: Mapping[str, Session]) -> Session:
    merged = Session.merged(list(shards.values()))
    with locked(target) as folder:
        if folder.saved and (folder.marks.get("merged") != folder.saved.engine.learned):
            raise InputError(f"{target} already holds a state of its own; merge into a new folder")
        if folder.saved:  # Merging again refreshes a model that is being served.
            merged.engine.follow(folder.saved.engine)
        folder.marks["merged"] = merged.engine.learned
        folder.begin(merged, Policy(keep_checkpoints=0))
        folder.write(Batch(), Outcome(snapshots=merged.engine.finish()))
        folder.save(merged)
    return merged
