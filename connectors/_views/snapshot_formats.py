"""Reading snapshots: an item's neighbours, and the graph as CSV or GraphML."""

import csv
import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from scipy import sparse

from streamsim._window.snapshot import Snapshot

from .._base.errors import InputError
from .._base.escaping import for_a_program
from .._state.folder import read_model, read_snapshot, snapshot_files

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def find_snapshot(state: Path, number: int | None) -> Snapshot:
    files = snapshot_files(state)
    if number is None or state.is_file():
        last = read_model(state).engine.snapshots.trail.last
        if not last:
            raise InputError(f"{state} has no snapshot yet")
        if number in (None, last.number):
            return last
        raise InputError(f"{state} holds only its last snapshot, {last.number}")
    if number not in files:
        kept = f"it keeps {min(files)} to {max(files)}" if files else "it has none"
        raise InputError(f"{state} has no snapshot {number}; {kept}")
    return read_snapshot(files[number])


def _edges(snapshot: Snapshot) -> list[tuple[int, int, float]]:
    upper = sparse.triu(snapshot.similarity, 1).tocoo()
    return list(zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True))


def as_csv(snapshot: Snapshot, nodes: bool) -> bytes:
    ids, clusters = list(map(for_a_program, snapshot.ids.tolist())), snapshot.clusters.tolist()
    text = io.StringIO()
    writer = csv.writer(text)
    if nodes:
        writer.writerow(["id", "cluster", "class"])
        writer.writerows(
            zip(ids, clusters, map(for_a_program, snapshot.classes.tolist()), strict=True)
        )
    else:
        writer.writerow(["source", "target", "weight", "source_cluster", "target_cluster"])
        writer.writerows(
            (ids[i], ids[j], s, clusters[i], clusters[j]) for i, j, s in _edges(snapshot)
        )
    return text.getvalue().encode("utf-8", "replace")


def as_graphml(snapshot: Snapshot) -> bytes:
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
