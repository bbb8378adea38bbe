"""Pickles that outlast a move. They name this module's functions, which must stay here."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

from .exports import find, is_known, lazy_exports

# What format 1's pickles name, by the module that held it.
_MOVED = {
    "_affine": ["AffineMap"],
    "_batch": ["BatchGCosLA"],
    "_both_sides": ["BothSides", "PairPipeline"],
    "_embedder": ["Embedder"],
    "_factored": ["FactoredGCosLA"],
    "_features": ["Features"],
    "_forest": ["HierarchyForest"],
    "_gcosla": ["GCosLA"],
    "_graph.graph": ["RSGraph"],
    "_graph.photographer": [],
    "_graph.snapshot": ["Snapshot"],
    "_knn": ["KNNClassifier", "Neighbor"],
    "_recent": [],
}


class Pickled:
    """A class that pickles know by its name, and not by its module."""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        return blank, (kind.__name__ if is_known(kind) else kind,), self.__getstate__()


def blank(kind: str | type) -> Any:
    return object.__new__(find(kind) if isinstance(kind, str) else kind)


def built(name: str, *arguments: Any) -> Any:
    return find(name)(*arguments)


class _Columns(tuple[Any, ...]):
    def __new__(cls, *columns: Any) -> "_Columns":
        return super().__new__(cls, columns)


def keep_old_modules() -> None:
    """Classes that no longer exist unpickle as bare data, which their owners then convert."""
    gone: dict[str, dict[str, type]] = {
        "_graph.photographer": {"Photographer": SimpleNamespace},
        "_recent": {"Recent": SimpleNamespace, "Records": _Columns},
    }
    for name, moved in _MOVED.items():
        module = sys.modules[f"streamsim.{name}"] = ModuleType(f"streamsim.{name}")
        vars(module).update(gone.get(name, {}), __getattr__=lazy_exports(name, moved)[0])
