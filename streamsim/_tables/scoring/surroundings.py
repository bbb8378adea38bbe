"""How a pair stands among the other candidates of its two records."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._base.types import Floats
from ..._kernels.sparse_rows import pair_products
from ..candidates.sparse_search import at_unit_length
from ..columns.comparer import Compared
from ..pairs import best_of_each

STANDINGS = 4


class Surroundings:
    """Each of `count` rows' candidates, and its best and worst cosine with them."""

    def __init__(self, candidates: Compared, count: int) -> None:
        self._candidates, (pairs, cosine, *_) = candidates, candidates
        self.best = best_of_each(pairs, cosine, count, 0.0)
        self.worst = -best_of_each(pairs, -cosine, count, -1.0)

    @cached_property
    def _neighbours(self) -> Any:
        (pairs, cosine, *_), count = self._candidates, len(self.best)
        graph = sparse.csr_matrix((cosine**2, tuple(pairs.T)), (count, count), np.float32)
        rows = at_unit_length(graph + graph.T + sparse.identity(count, np.float32, "csr"))
        rows.sort_indices()
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data

    def standings(self, compared: Compared) -> Floats:
        """How far behind each record's best it is, how crowded they are, and what they share."""
        pairs, cosine, *_ = compared
        behind = cosine[:, None] - np.sort(self.best[pairs])
        starts, columns, values = self._neighbours
        shared = pair_products(starts, columns, values, np.ascontiguousarray(pairs))
        return np.column_stack([behind, self.worst[pairs].sum(axis=1), shared])
