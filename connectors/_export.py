"""`streamsim export`: the learned map, or a snapshot, for other tools."""

import io
from pathlib import Path

import numpy as np

from streamsim._atomic import write_atomically
from streamsim._learner import MOST_FEATURES
from streamsim._saving import load
from streamsim._types import Floats
from streamsim._window import RSWindow

from ._errors import InputError
from ._folder import read_session
from ._snapshots import as_csv, as_graphml, find_snapshot


def export(
    state: Path, output: Path, dims: int | None, factors: bool, snapshot: int | None, nodes: bool
) -> None:
    kind = output.suffix.lower()
    if kind == ".npz" and snapshot is None and not nodes:
        data = _map_file(_window_in(state), dims, factors)
    elif kind in (".csv", ".graphml") and dims is None and not factors:
        chosen = find_snapshot(state, snapshot)
        data = as_graphml(chosen) if kind == ".graphml" else as_csv(chosen, nodes)
    else:
        raise InputError(
            "export writes the learned map to an .npz (with --dims or --factors), or a snapshot to "
            "a .csv or .graphml (with --snapshot or --nodes)"
        )
    write_atomically(output, data)


def _window_in(state: Path) -> RSWindow:
    """From a state folder, or from a file that `save` wrote."""
    if not state.is_file():
        return read_session(state).engine.window
    model = load(state)
    try:
        return model if type(model) is RSWindow else RSWindow(model)
    except TypeError:
        raise InputError(f"{state} holds {model}, which cannot be exported") from None


def _map_file(window: RSWindow, dims: int | None, factors: bool) -> bytes:
    learner = window.learner
    if not learner.features:
        raise InputError("nothing has been learned yet, so there is no map to export")
    affine = learner._map()
    arrays = {"features": np.array(list(map(str, learner.features))), "fill": affine.centre}
    arrays["model_sha256"] = learner._sha256()
    if learner._sides == 2:
        arrays |= {name: learner._get(name) for name in ("slope", "intercept")}
    if factors or len(learner.features) > MOST_FEATURES:
        if not isinstance(affine.factor, tuple) or dims:
            raise InputError(
                "only a model with a rank has factors, and they cannot be cut with --dims; past "
                f"{MOST_FEATURES:,} features they are the only export"
            )
        arrays |= dict(zip("UV", affine.factor, strict=True))
        arrays |= {
            "gain": affine.gain,
            "constant": np.array([affine.constant] if affine.constant else []),
        }
    else:
        weight, bias = affine.weight_and_bias()
        if dims:
            if dims > len(bias):
                raise InputError(f"--dims {dims} is more than the {len(bias)} that the model has")
            directions = _leading_directions(window, len(bias))[:dims]
            weight, bias = directions @ weight, directions @ bias
        arrays |= {"weight": weight, "bias": bias}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _leading_directions(window: RSWindow, size: int) -> Floats:
    """Orthonormal rows, by how much of the embedded items lies along each.

    The window shows where items lie. The matrix stands in for `size` more, in case it holds few.
    """
    records, inside = window._recent.live(len(window.learner.features))
    points, A = window.learner._map().embed(records.rows[inside]), window.learner._map().spread()
    directions: Floats = np.linalg.eigh(points.T @ points + size * A / np.trace(A))[1].T[::-1]
    return directions
