"""What labels add to a graph: links between pairs, and the spreading of classes."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._base.types import Ints
from .._kernels.graph.label_spreading import spread_scores

_ALPHA = 0.9


def index_pairs(name: str, pairs: Any, n: int) -> Ints:
    """Validate rows of two indices. A point paired with itself says nothing, and is dropped."""
    rows = np.asarray([] if pairs is None else pairs)
    if rows.size == 0:
        return np.empty((0, 2), np.int64)
    if rows.ndim != 2 or rows.shape[1] != 2 or rows.dtype.kind not in "iu":
        raise ValueError(f"{name} must be rows of two whole indices, not {rows.dtype}{rows.shape}")
    if (outside := (rows < 0) | (rows >= n)).any():
        raise ValueError(f"{name} has index {rows[outside][0]}, out of range for {n} points")
    return np.ascontiguousarray(rows[rows[:, 0] != rows[:, 1]], np.int64)


def _mask(pairs: Ints, shape: tuple[int, int]) -> Any:
    both_ways = np.vstack([pairs, pairs[:, ::-1]])
    return sparse.csr_array((np.ones(len(both_ways)), both_ways.T), shape=shape).sign()


def with_links(S: Any, must_link: Ints, cannot_link: Ints) -> Any:
    """Set must-link edges to 1, then delete cannot-link edges."""
    if len(must_link):
        S = S.maximum(_mask(must_link, S.shape))
    if len(cannot_link):
        S = S - S * _mask(cannot_link, S.shape)
    return S


def spread(S: Any, labels: Ints) -> Ints:
    """Label spreading (Zhou et al. 2004). Classes count from 0, and -1 is unknown."""
    if not (labels >= 0).any():
        return labels.copy()
    classes = np.unique(labels[labels >= 0])
    scale = sparse.diags_array(np.maximum(S.sum(axis=1), 1e-300) ** -0.5)
    step = (_ALPHA * (scale @ S @ scale)).tocsr()
    codes = np.where(labels >= 0, np.searchsorted(classes, labels), -1)
    scores = spread_scores(step.indptr, step.indices, step.data, codes)
    component = connected_components(S, directed=False)[1]
    reachable = np.isin(component, component[labels >= 0])
    spreading = classes[scores.argmax(axis=1)]
    if (far := reachable & ~scores.any(axis=1)).any():  # So far from labels that scores underflow.
        sources = np.flatnonzero(labels >= 0)
        closest = sparse.csgraph.dijkstra(
            S, indices=sources, unweighted=True, min_only=True, return_predecessors=True
        )[2]
        spreading[far] = labels[closest[far]]
    return np.where(labels >= 0, labels, np.where(reachable, spreading, -1))
