"""The state folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from streamsim._base import archive
from streamsim._base.atomic_write import PRIVATE_FILE, PRIVATE_FOLDER, TEMPORARY, write_atomically
from streamsim._base.checks import listed
from streamsim._engine.engine import Engine
from streamsim._engine.outcome import Outcome
from streamsim._engine.saving import CHECKPOINT, MARK, STORE, load
from streamsim._window.rs_window import RSWindow
from streamsim._window.snapshot import Snapshot, snapshot_bytes, snapshot_from_bytes

from .._base.batch import Batch
from .._base.errors import InputError
from .._base.policy import Policy
from .._files.paths import is_state
from .._running.session import Session
from .history import History
from .rejected_log import RejectedLog

WAITING = "waiting.sqlite"  # The pairs and labels of a join that do not fit in memory.
_RESERVED = (
    *(CHECKPOINT, f"{STORE}*", f"{WAITING}*", "rejected.jsonl", "rejected.[0-9]*.jsonl"),
    *("snapshots", "history", "journal", "journal-previous", "before-rollback*"),
)
_CLOCKS_DIFFER = 86_400  # Seconds, at most.


def read_session(folder: Path) -> Session:
    """The last checkpoint. It is replaced atomically, so reading it needs no lock."""
    file = folder if folder.is_file() else folder / CHECKPOINT
    check_kind(folder, of_resolver=False)
    if not file.exists():
        raise InputError(f"{folder} is not a state folder: it has no {CHECKPOINT}")
    return Session.from_bytes(file.read_bytes(), file)[0]


def read_model(path: Path) -> Session:
    """A state's last checkpoint, or a learner or a window that was saved from Python."""
    if not path.is_file() or "engine" in archive.from_bytes(path.read_bytes(), path):
        return read_session(path)
    model = load(path)
    try:
        return Session(Engine.of_window(model if type(model) is RSWindow else RSWindow(model)))
    except TypeError:
        raise InputError(f"{path} holds {model}, and not a learner or its window") from None


def has_store(folder: Path) -> bool:
    return (folder / STORE).exists()


def check_kind(folder: Path, of_resolver: bool) -> None:
    if of_resolver and (folder / CHECKPOINT).exists():
        raise InputError(f"{folder} holds a learner of pairs; `resolve` needs a folder of its own")
    if not of_resolver and has_store(folder):
        raise InputError(f"{folder} holds the records of `resolve`, which this command cannot use")


def snapshot_files(folder: Path) -> dict[int, Path]:
    files = (folder / "snapshots").glob(f"{'[0-9]' * 8}*.npz")
    return dict(sorted((int(path.stem), path) for path in files if path.stem.isdecimal()))


def read_snapshot(path: Path) -> Snapshot:
    return snapshot_from_bytes(path.read_bytes(), path)


def _is_reserved(name: str) -> bool:
    """Whether a state uses a name in its folder."""
    return any(fnmatch(name.lower(), pattern) for pattern in _RESERVED)


def belongs_to_a_state(path: Path) -> bool:
    path = path.resolve()
    return any(_is_reserved(own.name) and is_state(own.parent) for own in (path, path.parent))


def _check_free(path: Path) -> None:
    """A new state may share a folder, but only with files that it would never touch."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, not a state folder")
    theirs = sorted(own.name for own in path.glob("*") if _is_reserved(own.name))
    if theirs and not is_state(path):
        raise InputError(
            f"{path} is not a state folder, and a state would overwrite its {listed(theirs)}; "
            "name a new folder"
        )


@contextmanager
def locked(path: Path, of_resolver: bool = False) -> Iterator["StateFolder"]:
    """Hold a folder against other writers. Nothing in it changes until `begin`."""
    import filelock  # Slow to import, and only writers need it.

    _check_free(path)
    lock_file = path / ".lock"
    was_there, had_lock = path.exists(), lock_file.exists()
    path.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{path} is locked: it is in use by another streamsim process") from None
    folder = None
    try:
        check_kind(path, of_resolver)
        yield (folder := StateFolder(path))
    finally:
        is_unused = not (had_lock or (folder and folder.is_claimed))
        if is_unused:
            # While it is held, nobody else can have it. Windows forbids that, but deletes no
            # file that another has open, so there it is safe afterwards.
            with suppress(PermissionError):
                lock_file.unlink()
                is_unused = False
        lock.release()
        if is_unused:
            with suppress(PermissionError):
                lock_file.unlink(missing_ok=True)
        if not was_there and not any(path.iterdir()):
            path.rmdir()


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.checkpoint, self.journal = path, path / CHECKPOINT, path / "journal"
        self.is_claimed = False
        self.saved: Session | None = None
        # How long each log was at the checkpoint.
        self.marks: dict[str, Any] = {"rejected": 0, "journal": None}
        if self.checkpoint.exists():
            self.saved, state = Session.from_bytes(self.checkpoint.read_bytes(), self.checkpoint)
            self.marks = state["marks"]

    def claim(self) -> None:
        """Mark it as a state, before anything is written to it."""
        (self.path / MARK).touch()
        self.is_claimed = True

    def begin(self, session: Session, policy: Policy) -> None:
        """Cut everything back to the checkpoint, ready to go on from it."""
        self.claim()
        self._keep_snapshots = policy.keep_snapshots
        self.history = History(self.path / "history", policy.keep_checkpoints)
        self._rejected = RejectedLog(self.path, self.marks, policy.rejected_bytes)
        for number, file in snapshot_files(self.path).items():
            if number > session.engine.snapshots.trail.taken:
                file.unlink()
        for pattern in (
            TEMPORARY,
            f"snapshots/{TEMPORARY}",
            f"history/{TEMPORARY}",
            f"journal/{TEMPORARY}",
        ):
            for file in self.path.glob(pattern):
                file.unlink()
        # Held back until the first checkpoint, so that a run that fails at once binds no settings.
        self._start = None if self.saved else session.to_bytes(marks=self.marks)

    def write(self, batch: Batch, outcome: Outcome) -> None:
        self._rejected.write(batch, outcome)
        for snapshot in outcome.snapshots if self._keep_snapshots else ():
            (self.path / "snapshots").mkdir(PRIVATE_FOLDER, exist_ok=True)
            write_atomically(self.snapshot_path(snapshot), snapshot_bytes(snapshot))
            for file in list(snapshot_files(self.path).values())[: -self._keep_snapshots]:
                file.unlink()

    def snapshot_path(self, snapshot: Snapshot) -> Path:
        return self.path.absolute() / "snapshots" / f"{snapshot.number:08d}.npz"

    def flush(self) -> None:
        self._rejected.flush()

    def save(self, session: Session) -> None:
        if self._start:
            self.history.add_start(self._start)
            self._start = None
        write_atomically(self.checkpoint, session.to_bytes(marks=self.marks), PRIVATE_FILE)
        newest = session.engine.window.recent.newest_before(time.time() + _CLOCKS_DIFFER)
        self.history.add(
            self.checkpoint, session.engine.learned, time.time() if newest is None else newest
        )
