"""Estimators to and from files."""

import os
from pathlib import Path
from typing import Any

from . import _format
from ._atomic import write_atomically
from ._estimators import learner_from_state, learner_state
from ._window import RSWindow

CHECKPOINT = "checkpoint.npz"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a learner or an `RSWindow` to one file, atomically and without pickle.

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
    is_window = type(model) is RSWindow
    state = {"window": model._state()} if is_window else {"learner": learner_state(model)}
    write_atomically(Path(path), _format.to_bytes(state))


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `save` wrote, or the learner in a state folder. No code from the file is run.

    A folder needs no lock, so it can be read while `streamsim replay` or `consume` writes to it.
    A damaged file, or one in a newer format, raises `ValueError`.
    """
    file = Path(path, CHECKPOINT) if Path(path).is_dir() else Path(path)
    state = _format.from_bytes(file.read_bytes(), file)
    with _format.opening(file):
        if "window" in state:
            return RSWindow._from_state(state["window"])
        holder = state["engine"]["window"] if "engine" in state else state
        return learner_from_state(holder["learner"])
