"""The module of each name that users or pickles know.

Names load on first use, so that the command line answers without waiting for Numba.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

_MODULES = {
    "AffineMap": "_models.matrices.affine_map",
    "BatchGCosLA": "_compat.batch_gcosla",
    "BothSides": "_compat.both_sides",
    "CustomLearner": "_learners.custom",
    "Embedder": "_learners.embedder",
    "FactoredGCosLA": "_learners.factored",
    "Features": "_inputs.features",
    "GCosLA": "_learners.gcosla",
    "HierarchyForest": "_graph.forest",
    "Index": "_search.index",
    "KNNClassifier": "_learners.knn",
    "KernelGCosLA": "_learners.kernel",
    "Matcher": "_learners.matcher",
    "Neighbor": "_learners.knn",
    "Space": "_learners.wrapping",
    "PairPipeline": "_compat.both_sides",
    "RSGraph": "_graph.rs_graph",
    "RSWindow": "_window.rs_window",
    "Resolver": "_resolving.resolver",
    "Snapshot": "_window.snapshot",
    "TextGCosLA": "_learners.text",
    "audit": "connectors._matching.frames",
    "consolidate": "connectors._matching.frames",
    "dedupe": "connectors._matching.frames",
    "explain": "connectors._matching.frames",
    "framed_report": "connectors._views.report.page",
    "iter_file": "connectors._iterators",
    "iter_kafka": "connectors._iterators",
    "link": "connectors._matching.frames",
    "load": "_engine.saving",
    "merge": "_learners.merge",
    "save": "_engine.saving",
    "suggest": "connectors._matching.frames",
}


def is_known(kind: type) -> bool:
    return kind.__module__ == f"streamsim.{_MODULES.get(kind.__name__)}"


def find(name: str) -> Any:
    return getattr(import_module(f"streamsim.{_MODULES[name]}"), name)


def lazy_exports(
    module: str, names: Iterable[str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`."""
    exported = sorted(names)

    def export(name: str) -> Any:
        if name not in exported:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return find(name)

    return export, exported.copy
