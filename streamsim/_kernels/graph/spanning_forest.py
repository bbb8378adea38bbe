"""Kruskal's merge tree of the maximum spanning forest.

Nodes below n are points, and each later node joins two earlier ones at the height of the edge that
joined them. The path similarity of two points is the height of their lowest common ancestor.
"""

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel


@kernel
def _root(top: Ints, node: int) -> int:
    while top[node] != node:
        top[node] = top[top[node]]
        node = top[node]
    return node


@kernel
def kruskal(n: int, rows: Ints, columns: Ints, weights: Floats) -> tuple[Ints, Floats, Array]:
    """From edges sorted strongest first: each node's parent (or -1), its height, the edges kept."""
    parent, height, top = np.full(2 * n, -1), np.zeros(2 * n), np.arange(2 * n)
    kept, size = np.zeros(len(rows), np.bool_), n
    for edge in range(len(rows)):
        a, b = _root(top, rows[edge]), _root(top, columns[edge])
        if a != b:
            parent[a] = parent[b] = top[a] = top[b] = size
            height[size], kept[edge] = weights[edge], True
            size += 1
    return parent[:size], height[:size], kept


@kernel
def bottleneck(parent: Ints, height: Floats, i: int, j: int) -> float:
    while i != j:
        i, j = parent[min(i, j)], max(i, j)
        if i < 0:
            return 0.0
    return float(height[i])


@kernel
def path_product(parent: Ints, height: Floats, x: Floats) -> Floats:
    """P·x in O(n), where P holds every path similarity and has a zero diagonal."""
    below, result = np.zeros(len(parent)), np.zeros(len(parent))
    for node in range(len(parent)):
        if node < len(x):
            below[node] = x[node]
        if parent[node] >= 0:
            below[parent[node]] += below[node]
    for node in range(len(parent) - 1, -1, -1):
        up = parent[node]
        if up >= 0:
            result[node] = result[up] + height[up] * (below[up] - below[node])
    return result[: len(x)]
