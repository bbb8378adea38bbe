"""Finding the nearest rows of a sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._base.cores import on_all_cores, slices
from ..._base.types import Array, Ints
from ..._kernels.sparse_rows import csr, top_products
from ..pairs import NO_PAIRS

# The rows that one query may touch, at least and at most, and that all of them may between those.
# So the cost of a query does not grow with the table.
_POSTINGS, _ALL_POSTINGS = (3000, 30_000), 1.5e8
_QUERIES_AT_ONCE = 1000


def at_unit_length(rows: Any) -> Any:
    """In place."""
    squares = sparse.csr_matrix((rows.data**2, rows.indices, rows.indptr), rows.shape)
    lengths = np.sqrt(squares @ np.ones(rows.shape[1], np.float32))
    rows.data /= np.repeat(np.maximum(lengths, 1e-30), np.diff(rows.indptr))
    return rows


def nearest(rows: Any, queries: Ints, targets: Ints, k: int, share: float = 1) -> Ints:
    """Pairs of each query with the k targets that share the most of its rarer tokens.

    If the targets are a `share` of the table, so are the rows that a query may touch.
    """
    if not (k := min(k, len(targets))):
        return NO_PAIRS
    postings = csr(rows[targets].T.tocsr())
    counts = np.diff(postings[0])
    most = int(share * np.clip(_ALL_POSTINGS / max(1, len(queries)), *_POSTINGS))

    def search(span: slice) -> Ints:
        rarest = _rarest(rows[queries[span]], counts, most)
        near = top_products(csr(rarest), postings, len(targets), k)
        own = np.column_stack([queries[span].repeat(k), targets[near.ravel()]])
        return own[near.ravel() >= 0]

    return np.vstack([NO_PAIRS, *on_all_cores(search, slices(len(queries), _QUERIES_AT_ONCE))])


def _rarest(queries: Any, counts: Array, most: int) -> Any:
    """Each row's rarest tokens, until they have led to the `most` targets allowed."""
    owners = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    costs = counts[queries.indices]
    order = np.argsort(owners << 32 | costs, kind="stable")
    before = np.append(0, np.cumsum(costs[order]))
    queries.data[order[before[:-1] - before[queries.indptr[owners]] >= most]] = 0
    queries.eliminate_zeros()
    return queries
