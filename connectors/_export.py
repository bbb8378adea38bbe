"""`streamsim export` and `streamsim neighbors`: the learned map, and snapshots, for other tools."""

import csv
import difflib
import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy import sparse

from streamsim._atomic import write_atomically
from streamsim._graph.snapshot import Snapshot
from streamsim._learner import MOST_FEATURES
from streamsim._types import Floats
from streamsim._window import RSWindow

from ._errors import InputError
from ._folder import read_session, read_snapshot, snapshot_files
from ._text import inert

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def export(
    state: Path, output: Path, dims: int | None, factors: bool, snapshot: int | None, nodes: bool
) -> None:
    kind = output.suffix.lower()
    if kind == ".npz" and snapshot is None and not nodes:
        data = _map_file(read_session(state).engine.window, dims, factors)
    elif kind in (".csv", ".graphml") and dims is None and not factors:
        chosen = find_snapshot(state, snapshot)
        data = _graphml(chosen) if kind == ".graphml" else _csv(chosen, nodes)
    else:
        raise InputError(
            "export writes the learned map to an .npz (with --dims or --factors), or a snapshot to "
            "a .csv or .graphml (with --snapshot or --nodes)"
        )
    write_atomically(output, data)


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


def find_snapshot(state: Path, number: int | None) -> Snapshot:
    files = snapshot_files(state)
    if number is None:
        if last := read_session(state).engine.window.snapshot:
            return last
        raise InputError(f"{state} has no snapshot yet")
    if number not in files:
        kept = f"it keeps {min(files)} to {max(files)}" if files else "it has none"
        raise InputError(f"{state} has no snapshot {number}; {kept}")
    return read_snapshot(files[number])


def _edges(snapshot: Snapshot) -> list[tuple[int, int, float]]:
    upper = sparse.triu(snapshot.similarity, 1).tocoo()
    return list(zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True))


def _csv(snapshot: Snapshot, nodes: bool) -> bytes:
    ids, clusters = list(map(inert, snapshot.ids.tolist())), snapshot.clusters.tolist()
    text = io.StringIO()
    writer = csv.writer(text)
    if nodes:
        writer.writerow(["id", "cluster", "class"])
        writer.writerows(zip(ids, clusters, map(inert, snapshot.classes.tolist()), strict=True))
    else:
        writer.writerow(["source", "target", "weight", "source_cluster", "target_cluster"])
        writer.writerows(
            (ids[i], ids[j], s, clusters[i], clusters[j]) for i, j, s in _edges(snapshot)
        )
    return text.getvalue().encode("utf-8", "replace")


def _graphml(snapshot: Snapshot) -> bytes:
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    keys = (
        ("label", "node", "string"),
        ("cluster", "node", "long"),
        ("class", "node", "string"),
        ("weight", "edge", "double"),
    )
    for name, owner, kind in keys:
        ElementTree.SubElement(
            root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind}
        )
    graph = ElementTree.SubElement(root, "graph", edgedefault="undirected")

    def add(tag: str, attributes: dict[str, str], data: dict[str, Any]) -> None:
        element = ElementTree.SubElement(graph, tag, attributes)
        for key, value in data.items():
            if value != "":
                ElementTree.SubElement(element, "data", key=key).text = _NOT_XML.sub(
                    "\ufffd", str(value)
                )

    for i, (name, cluster, kind) in enumerate(
        zip(snapshot.ids, snapshot.clusters, snapshot.classes, strict=True)
    ):
        add("node", {"id": f"n{i}"}, {"label": name, "cluster": int(cluster), "class": kind})
    for i, j, weight in _edges(snapshot):
        add("edge", {"source": f"n{i}", "target": f"n{j}"}, {"weight": weight})
    data: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return data


def neighbors(state: Path, name: str, number: int | None) -> dict[str, Any]:
    """An item's cluster and its nearest items, with any that are identical to it first."""
    snapshot = find_snapshot(state, number)
    ids = snapshot.ids.tolist()
    if name not in ids:
        close = difflib.get_close_matches(name, ids[:5000], 3) or ids[:3]
        raise InputError(
            f"snapshot {snapshot.number} has no item {name!r}; it has {', '.join(map(repr, close)) or 'none'}"
        )
    node = ids.index(name)
    twins = np.flatnonzero(snapshot.stands_for == snapshot.stands_for[node]).tolist()
    nearest = zip(
        snapshot.neighbors[node].tolist(),
        snapshot.neighbor_similarities[node].tolist(),
        strict=True,
    )
    return {
        "id": name,
        "snapshot": snapshot.number,
        "cluster": int(snapshot.clusters[node]),
        "neighbors": [
            {
                "id": ids[other],
                "similarity": round(similarity, 6),
                "weight": float(snapshot.similarity[snapshot.stands_for[node], other]),
                "cluster": int(snapshot.clusters[other]),
            }
            for other, similarity in [*((twin, 1.0) for twin in twins if twin != node), *nearest]
        ],
    }
