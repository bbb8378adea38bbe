"""From what earlier formats stored to what this one does."""

import math
from typing import Any

import numpy as np

from .errors import FormatError
from .types import State

VERSION = 4

# Format 3 and those before it had these as constants, and so did not store them.
_FORMER_SETTINGS: dict[str, State] = {
    "embedder": {"unit_length": True},
    "kernel": {"margin": 0.3, "scale": "standard"},
    "matcher": {"margin": 0.3, "scale": "standard", "parse_numbers": False},
}


def check_version(version: int, origin: object) -> None:
    if version > VERSION:
        raise FormatError(
            f"{origin} has format version {version}, newer than the {VERSION} that this "
            "streamsim reads; upgrade streamsim"
        )


def upgrade(state: State, version: int, origin: object = "the pickle") -> State:
    """Bring the `learner`, `window` or `engine` in a state up to date, in place."""
    check_version(version, origin)
    for name, step in {"learner": _learner, "window": _window, "engine": _engine}.items():
        if name in state:
            step(state[name])
    return state


def _add(state: State, **defaults: Any) -> None:
    state.update(defaults | state)


def _learner(state: State) -> None:
    state["params"] = _FORMER_SETTINGS.get(state["kind"], {}) | state["params"]
    state.get("gate", {}).pop("in_order", None)


def _window(state: State) -> None:
    _add(state, unlabelled=0, span_start=None)
    _add(state.get("params", {}), snapshot_seconds=None)
    _add(state["recent"], leaps=[])
    if "learner" in state:
        _learner(state["learner"])
    if snapshots := state.get("snapshots"):
        for waiting in snapshots.setdefault("waiting", {}).values():
            _window(waiting)
        _add(snapshots, sampled=np.empty((0, 2), np.int64), weights=[], outlines=[])
        if "kind" in snapshots.get("map", ()):
            _learner(snapshots["map"])


def _engine(state: State) -> None:
    _window(state["window"])
    _add(state, joiner=None, ranks={}, snapped_at=0, misfits=(0, 0), labelled={})
    _add(state["labelled"], marks=state.get("learned_pairs", ()), leaps=[])
    if state["plain"]:
        _learner(state["plain"])


def learner_of_format_1(old: State, kind: str, params: State) -> State:
    """Its pickles hold the state as attributes."""
    saved = {name.lstrip("_"): value for name, value in old.items() if name.startswith("_")}
    saved["features"], scalars = saved["features"].names, saved["scalars"]
    saved["scalars"] = {name: scalars[name].item() for name in scalars.dtype.names}
    saved |= {"kind": kind, "params": {name: old[name] for name in params if name in old}}
    return _public(old) | {"__model__": saved, "format": 1}


def window_of_format_1(old: State) -> State:
    kept, taker = vars(old["_recent"]), vars(old["_photographer"])
    newest = kept["newest"] if math.isfinite(kept["newest"]) else None
    recent: State = {"labels": [], "newest": newest}
    if kept["_parts"]:
        rows, *rest = zip(*kept["_parts"], strict=True)
        gaps = [[(0, 0), (0, 0), (0, len(old["learner"].features) - r.shape[2])] for r in rows]
        wide = [np.pad(r, gap, constant_values=np.nan) for r, gap in zip(rows, gaps, strict=True)]
        names = "rows", "labels", "ids", "times"
        recent |= zip(names, map(np.concatenate, [wide, *rest]), strict=True)
    trail = {"taken": taker["taken"], "next_cluster": taker["_next_cluster"]}
    if taker["last"]:
        last = vars(taker["last"]).copy()
        similarity = last.pop("similarity")
        last |= {name: getattr(similarity, name) for name in ("data", "indices", "indptr")}
        trail |= {"last": last, "rows": taker["_rows"], "map": taker["_map"].state()}
    window = {"learned": old["_learned"], "recent": recent}
    return _public(old) | {"__window__": window, "__trail__": trail, "format": 1}


def _public(attributes: State) -> State:
    return {name: value for name, value in attributes.items() if not name.startswith("_")}
