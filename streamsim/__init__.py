"""Learn what "similar" means from a stream."""

from typing import TYPE_CHECKING

from ._base import exports as _exports
from ._base import pickling as _pickling

if TYPE_CHECKING:
    from ._compat.batch_gcosla import BatchGCosLA as BatchGCosLA
    from ._compat.both_sides import BothSides
    from ._engine.saving import load, save
    from ._graph.forest import HierarchyForest
    from ._graph.rs_graph import RSGraph
    from ._learners.custom import CustomLearner
    from ._learners.embedder import Embedder
    from ._learners.factored import FactoredGCosLA
    from ._learners.gcosla import GCosLA
    from ._learners.kernel import KernelGCosLA
    from ._learners.knn import KNNClassifier
    from ._learners.matcher import Matcher
    from ._learners.merge import merge
    from ._learners.text import TextGCosLA
    from ._resolving.resolver import Resolver
    from ._search.index import Index
    from ._window.rs_window import RSWindow

# BatchGCosLA is left out, because `import *` must work without scikit-learn.
__all__ = [
    "BothSides",
    "CustomLearner",
    "Embedder",
    "FactoredGCosLA",
    "GCosLA",
    "HierarchyForest",
    "Index",
    "KNNClassifier",
    "KernelGCosLA",
    "Matcher",
    "RSGraph",
    "RSWindow",
    "Resolver",
    "TextGCosLA",
    "audit",
    "consolidate",
    "dedupe",
    "explain",
    "link",
    "load",
    "merge",
    "save",
    "suggest",
]

__getattr__, __dir__ = _exports.lazy_exports(__name__, [*__all__, "BatchGCosLA"])
_pickling.keep_old_modules()
