"""`streamsim rollback`."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from streamsim._base.atomic_write import PRIVATE_FOLDER, sync_folder
from streamsim._engine.outcome import Outcome

from .._base.batch import Batch
from .._base.errors import InputError
from .._base.policy import Policy
from .._records.cells import seconds
from .._running.session import Session
from .._state import journal
from .._state.folder import StateFolder, locked, read_session
from .._state.history import History, Moment, link

_UNDO = "before-rollback"


def _target(moments: Sequence[Moment], to: str) -> Moment:
    """The last checkpoint that is at or before a count or a time."""
    count = to.replace(",", "").replace("_", "")
    time = None if count.isdecimal() else seconds(to)
    if count.isdecimal():
        earlier = [moment for moment in moments if moment.learned <= int(count)]
    elif time is not None:
        earlier = [moment for moment in moments if moment.milliseconds <= round(time * 1000)]
    else:
        raise InputError(
            f"--to takes a count of records learned, or a time such as 2026-03-01T09:00, not {to!r}"
        )
    if not earlier:
        raise InputError(
            f"no checkpoint that is kept is as early as {to}; `streamsim inspect` lists them"
        )
    return earlier[-1]


def rollback(path: Path, to: str | None, skips: Sequence[str]) -> Session:
    """Return to a checkpoint or, if `to` is None, to the state that the last rollback left."""
    read_session(path)
    with locked(path) as folder:
        assert folder.saved
        history, undo = History(path / "history"), History(path / _UNDO)
        if to is None:
            if not (undo.folder / folder.checkpoint.name).exists():
                raise InputError(f"{path} has no rollback to undo")
            session, kept = read_session(undo.folder), undo.moments()
        else:
            if to.isdecimal() and int(to) > folder.saved.engine.learned:
                raise InputError(
                    f"{path} has learned {folder.saved.engine.learned:,} records, fewer than {to}. "
                    "Write seconds since the epoch as @SECONDS; --undo takes a rollback back"
                )
            target = _target(history.moments(), to)
            session = read_session(target.path)
            session.skip(folder.saved.skips)
            session.reading = folder.saved.reading
            kept = [moment for moment in history.moments() if moment <= target]
        session.skip(skips)
        _switch(folder, session, history, kept)
    return session


def _switch(
    folder: StateFolder, session: Session, history: History, kept: Sequence[Moment]
) -> None:
    """A crash at any point leaves one whole checkpoint, the old or the new."""
    assert folder.saved
    aside = folder.path / f"{_UNDO}.new"
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir(PRIVATE_FOLDER)
    for file in folder.checkpoint, *(moment.path for moment in history.moments()):
        link(file, aside / file.name)
    sync_folder(aside)
    history.folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
    for moment in kept:
        if not (history.folder / moment.path.name).exists():
            link(moment.path, history.folder / moment.path.name)
    for moment in history.moments():
        if moment.path.name not in {other.path.name for other in kept}:
            moment.path.unlink()
    if folder.marks["journal"]:
        journal.retire(folder.journal, folder.marks["journal"])

    snapshots = session.engine.replace(folder.saved.engine)
    folder.begin(session, Policy(keep_checkpoints=0, keep_snapshots=1 << 30))
    folder.write(Batch(), Outcome(snapshots=snapshots))
    folder.flush()
    folder.save(session)
    shutil.rmtree(folder.path / _UNDO, ignore_errors=True)
    aside.rename(folder.path / _UNDO)
