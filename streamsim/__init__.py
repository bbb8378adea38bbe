"""Learn what "similar" means from a stream."""

from typing import TYPE_CHECKING

from ._lazy import lazy_exports

if TYPE_CHECKING:
    from ._batch import BatchGCosLA as BatchGCosLA
    from ._both_sides import BothSides
    from ._embedder import Embedder
    from ._factored import FactoredGCosLA
    from ._forest import HierarchyForest
    from ._gcosla import GCosLA
    from ._graph.graph import RSGraph
    from ._knn import KNNClassifier
    from ._merge import merge
    from ._saving import load, save
    from ._window import RSWindow

# BatchGCosLA is left out, because `import *` must work without scikit-learn.
__all__ = [
    "BothSides",
    "Embedder",
    "FactoredGCosLA",
    "GCosLA",
    "HierarchyForest",
    "KNNClassifier",
    "RSGraph",
    "RSWindow",
    "load",
    "merge",
    "save",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    BatchGCosLA="_batch",
    BothSides="_both_sides",
    Embedder="_embedder",
    FactoredGCosLA="_factored",
    GCosLA="_gcosla",
    HierarchyForest="_forest",
    KNNClassifier="_knn",
    RSGraph="_graph.graph",
    RSWindow="_window",
    load="_saving",
    merge="_merge",
    save="_saving",
)
