"""Learn what "similar" means from a stream."""

from typing import TYPE_CHECKING

from ._lazy import lazy_exports

if TYPE_CHECKING:
    from ._both_sides import BothSides
    from ._embedder import Embedder
    from ._factored import FactoredGCosLA
    from ._gcosla import GCosLA
    from ._graph.graph import RSGraph
    from ._knn import KNNClassifier
    from ._saving import load, save
    from ._window import RSWindow

__all__ = [
    "BothSides",
    "Embedder",
    "FactoredGCosLA",
    "GCosLA",
    "KNNClassifier",
    "RSGraph",
    "RSWindow",
    "load",
    "save",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    BothSides="_both_sides",
    Embedder="_embedder",
    FactoredGCosLA="_factored",
    GCosLA="_gcosla",
    KNNClassifier="_knn",
    RSGraph="_graph.graph",
    RSWindow="_window",
    load="_saving",
    save="_saving",
)
