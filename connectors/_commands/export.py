"""`streamsim export`: the learned map, or a snapshot, for other tools."""

import io
from pathlib import Path

import numpy as np

from streamsim._base.atomic_write import write_atomically
from streamsim._models.exporting import exported

from .._base.errors import InputError
from .._state.folder import read_model
from .._state.overwriting import check_outputs
from .._views.snapshot_formats import as_csv, as_graphml, find_snapshot


def export(
    state: Path, output: Path, dims: int | None, factors: bool, snapshot: int | None, nodes: bool
) -> None:
    kind, session = output.suffix.lower(), read_model(state)
    check_outputs([output], [str(state)] * state.is_file(), session.files)
    if kind == ".npz" and snapshot is None and not nodes:
        buffer = io.BytesIO()
        engine = session.engine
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
