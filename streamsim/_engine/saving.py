"""Estimators to and from files."""

import os
from pathlib import Path
from typing import Any

from .._base import archive
from .._base.atomic_write import PRIVATE_FILE, write_atomically
from .._base.locking import lock_of
from .._base.pickling import blank
from .._base.types import State
from .._feeding.trainer import PairTrainer
from .._inputs.names import from_saved
from .._learners.base import kind_of, learner_class, learner_from_state, trainer_of
from .._search.index import Index
from .._window.rs_window import RSWindow
from .engine import Engine

CHECKPOINT, STORE = "checkpoint.npz", "resolver.sqlite"  # A state folder has one or the other.
MARK = ".streamsim"  # It has this from its start, before either.
_SQLITE = b"SQLite format 3\0"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a learner, an `RSWindow`, an `Index` or a `Resolver` to one file, atomically.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamsim import GCosLA, load, save
    >>> model = GCosLA(margin=0.2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.npz"))
    ...     load(pathlib.Path(folder, "model.npz")).margin
    0.2

    """
    is_resolver = type(model).__name__ == "Resolver"  # It is slow to import.
    with lock_of(model):
        data = model.__getstate__()["store"] if is_resolver else archive.to_bytes(_state(model))
    write_atomically(Path(path), data, PRIVATE_FILE)


def _state(model: Any) -> State:
    if type(model) is Index:
        items = model.__getstate__()
        return _state(items.pop("model")) | {"index": items}
    if type(model) is RSWindow:
        window = model.__getstate__()
        saved = _learner_state(model.learner) | window["__window__"]
        return {"window": saved | {"snapshots": window["__trail__"]}}
    return _learner_state(model)


def _learner_state(learner: Any) -> State:
    def is_ours(step: Any) -> bool:
        return isinstance(kind := kind_of(step), str) and type(step) is learner_class(kind)

    if is_ours(learner):
        return {"learner": trainer_of(learner).state()}
    foreign = next((s for s in getattr(learner, "steps", {}).values() if not is_ours(s)), learner)
    raise TypeError(
        f"cannot save {foreign}: only streamsim's own learners and RSWindow have a saved format. "
        'Use scale="standard" in place of a scaler, or pickle the whole pipeline as River does'
    )


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `save` wrote, or what a state folder holds. No code from the file is run.

    A folder needs no lock, so it can be read while a command writes to it.
    A damaged file, or one in a newer format, raises `ValueError`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from streamsim import Matcher, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(Matcher(), path := pathlib.Path(folder, "model.npz"))
    ...     round(load(path).similarity("Acme X-200", "acme x200"), 2)
    1.0

    """
    file = Path(path)
    if file.is_dir():
        file /= STORE if (file / STORE).exists() else CHECKPOINT
    with file.open("rb") as opened:
        is_store = opened.read(len(_SQLITE)) == _SQLITE or file.name == STORE
    if is_store:
        return _with_state("Resolver", {"store": file})
    state = archive.from_bytes(file.read_bytes(), file)
    with archive.opening(file):
        model = _model_in(state)
        if not (items := state.get("index")):
            return model
        names = {part: list(map(from_saved, items[part])) for part in ("ids", "features")}
        return _with_state(Index, items | names | {"model": model})


def _with_state(kind: str | type, state: State) -> Any:
    (made := blank(kind)).__setstate__(state)
    return made


def _model_in(state: State) -> Any:
    holder = state["engine"]["window"] if "engine" in state else state.get("window", state)
    learner = learner_from_state(holder["learner"])
    if "engine" in state and isinstance(trainer := trainer_of(learner), PairTrainer):
        trainer.labelled = Engine.from_state(state["engine"]).learned_pairs
    if "window" not in state:
        return learner
    window = RSWindow(learner, **holder["params"])
    parts = {"__window__": holder, "__trail__": holder["snapshots"]}
    window.__setstate__(window.__getstate__() | parts)
    return window
