"""`streamsim export`: the learned map, or a snapshot, for other tools."""

import io
from pathlib import Path

import numpy as np

from streamsim._base.atomic_write import write_atomically
from streamsim._engine.engine import Engine
from streamsim._engine.saving import load
from streamsim._models.exporting import exported
from streamsim._window.rs_window import RSWindow, window_of

from .._base.errors import InputError
from .._state.folder import read_session
from .._state.overwriting import check_outputs
from .._views.snapshot_formats import as_csv, as_graphml, find_snapshot


def export(
    state: Path, output: Path, dims: int | None, factors: bool, snapshot: int | None, nodes: bool
) -> None:
    kind, session = output.suffix.lower(), None if state.is_file() else read_session(state)
    check_outputs([output], [str(state)] * state.is_file(), session.files if session else None)
    if kind == ".npz" and snapshot is None and not nodes:
        buffer = io.BytesIO()
        engine = session.engine if session else _engine_in(state)
        records, inside = engine.window.recent.live(engine.model.features)
        arrays = exported(engine.model, records.rows[inside], dims, factors)
        np.savez(buffer, allow_pickle=False, **arrays)
        data = buffer.getvalue()
    elif kind in (".csv", ".graphml") and dims is None and not factors:
        chosen = find_snapshot(state, snapshot)
        data = as_graphml(chosen) if kind == ".graphml" else as_csv(chosen, nodes)
    else:
        raise InputError(
            "export writes the learned map to an .npz (with --dims or --factors), or a snapshot to "
            "a .csv or .graphml (with --snapshot or --nodes)"
        )
    write_atomically(output, data)


def _engine_in(state: Path) -> Engine:
    """From a file that `save` wrote."""
    model = load(state)
    try:
        window = model if type(model) is RSWindow else RSWindow(model)
    except TypeError:
        raise InputError(f"{state} holds {model}, which cannot be exported") from None
    engine = Engine({}, window.learner)
    engine.window = window_of(window)
    return engine
