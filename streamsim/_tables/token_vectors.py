"""TF-IDF among a table's own values, to compare them by and to search them by."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from .._base.cores import core_count, slices
from .._base.types import Array, Ints
from .._kernels.sparse_rows import pair_products
from .._models.matching.token_weights import TokenWeights
from .pairs import NO_PAIRS

# The rows that one query may touch, at least and at most, and that all of them may between those.
# So the cost of a query does not grow with the table.
_POSTINGS, _ALL_POSTINGS = (3000, 30_000), 1.5e8
_QUERIES_AT_ONCE = 4000


def tokens_in(texts: Sequence[str]) -> Any:
    """A sparse row for each text, with an entry for each of its words and their parts."""
    items = np.array([{"": text} if text else None for text in texts], object)
    return sparse.csr_matrix(TokenWeights(lone_words=False).vectors(items, learned=False))


def tf_idf(tokens: Any, copies: Array | None = None) -> Any:
    """Weigh each entry by how few rows have its token. A row may stand for several `copies`."""
    each = None if copies is None else np.repeat(copies, np.diff(tokens.indptr))
    counts = np.bincount(tokens.indices, each, tokens.shape[1])
    total = tokens.shape[0] if copies is None else copies.sum()
    rarity = (np.log((total + 1) / (counts + 1)) + 1).astype(np.float32)
    used = np.cumsum(counts > 0, dtype=np.int32)  # Tokens that no row has get no column.
    entries = rarity[tokens.indices], used[tokens.indices] - 1, tokens.indptr
    return sparse.csr_matrix(entries, (tokens.shape[0], max(1, used[-1])))


def lengths(rows: Any) -> Array:
    squares = sparse.csr_matrix((rows.data**2, rows.indices, rows.indptr), rows.shape)
    found: Array = np.sqrt(squares @ np.ones(rows.shape[1], np.float32))
    return found


def shortened(rows: Any, to: Array | float = 1.0) -> Any:
    """Rows at length 1, or at other lengths, in place."""
    rows.data *= np.repeat(to / np.maximum(lengths(rows), 1e-30), np.diff(rows.indptr))
    return rows


def products(rows: Any, pairs: Ints) -> Array:
    """The dot product of each pair of rows."""
    work = np.zeros(rows.shape[1], np.float32)
    starts, columns = (own.astype(np.int32, copy=False) for own in (rows.indptr, rows.indices))
    return pair_products(starts, columns, rows.data, np.ascontiguousarray(pairs, np.int64), work)


def nearest(rows: Any, queries: Ints, targets: Ints, k: int) -> Ints:
    """Pairs of each query with the k targets that share the most of its rarer tokens."""
    postings = rows[targets].T.tocsr()
    counts = np.diff(postings.indptr)
    most = int(np.clip(_ALL_POSTINGS / max(1, len(queries)), *_POSTINGS))

    def search(span: slice) -> Ints:
        rarest = _rarest(rows[queries[span]], counts, most)
        near = sp_matmul_topn(rarest, postings, k, n_threads=core_count())
        found = targets[near.indices[: near.indptr[-1]]]
        return np.column_stack([queries[span].repeat(np.diff(near.indptr)), found])

    return np.vstack([NO_PAIRS, *map(search, slices(len(queries), _QUERIES_AT_ONCE))])


def _rarest(queries: Any, counts: Array, most: int) -> Any:
    """Each row's rarest tokens, until they have led to the `most` targets allowed."""
    owners = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    costs = counts[queries.indices]
    order = np.argsort(owners << 32 | costs, kind="stable")
    before = np.append(0, np.cumsum(costs[order]))
    queries.data[order[before[:-1] - before[queries.indptr[owners]] >= most]] = 0
    queries.eliminate_zeros()
    return queries
