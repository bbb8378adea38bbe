"""Path similarity, read off the maximum spanning forest."""

from typing import Any

import numpy as np
from scipy import sparse

from .._base.types import Floats
from .._kernels.graph.spanning_forest import bottleneck, kruskal, path_product


class Paths:
    """A maximum spanning forest, from which the similarity of any two nodes is read."""

    def __init__(self, S: Any) -> None:
        edges = sparse.triu(S, 1, format="csr").tocoo()
        order = np.argsort(-edges.data, kind="stable")  # Ties stay in (row, column) order.
        rows, columns = edges.row[order].astype(np.int64), edges.col[order].astype(np.int64)
        weights = edges.data[order]
        self._parent, self._height, kept = kruskal(S.shape[0], rows, columns, weights)
        upper = sparse.csr_array((weights[kept], (rows[kept], columns[kept])), shape=S.shape)
        self.forest = upper + upper.T

    def between(self, i: int, j: int) -> float:
        return bottleneck(self._parent, self._height, i, j)

    def multiply(self, x: Floats) -> Floats:
        return path_product(self._parent, self._height, np.ascontiguousarray(x))
