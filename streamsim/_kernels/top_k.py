"""Keeping the k nearest of many candidates."""

from .._base.types import Array, Floats, Ints
from .jit import kernel, simd_kernel, threaded_kernel

_RUN = 64  # Candidates screened at once.


@kernel
def offer(distances: Floats, indices: Ints, distance: float, index: int) -> None:
    """Insert a candidate into sorted lists, if it belongs there. Ties go to the lower index."""
    slot = len(distances)
    while slot and (distance, index) < (distances[slot - 1], indices[slot - 1]):
        if slot < len(distances):
            distances[slot], indices[slot] = distances[slot - 1], indices[slot - 1]
        slot -= 1
    if slot < len(distances):
        distances[slot], indices[slot] = distance, index


@simd_kernel
def squared_distance(x: Floats, z: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += (x[j] - z[j]) ** 2
    return total


@simd_kernel
def _any_within(bounds: Array, own: float, others: Array) -> bool:
    found = False
    for j in range(len(bounds)):
        found |= (bounds[j] < own) | (bounds[j] < others[j])
    return found


@threaded_kernel
def scan_tile(
    points: Floats,
    bounds: Array,
    first_row: int,
    first_column: int,
    reach: Array,
    distances: Floats,
    indices: Ints,
) -> None:
    """Offer each pair in a tile, below the diagonal, to both of its points.

    `bounds` are strict float32 lower bounds on squared distances, and `reach` is each point's k-th
    distance so far. Only the few pairs that may matter are measured exactly.
    """
    for row in range(len(bounds)):
        i = first_row + row
        for start in range(0, min(bounds.shape[1], i - first_column), _RUN):
            run = bounds[row, start : min(start + _RUN, i - first_column)]
            if not _any_within(run, reach[i], reach[first_column + start :]):
                continue
            for offset in range(len(run)):
                j = first_column + start + offset
                if run[offset] < reach[i] or run[offset] < reach[j]:
                    distance = squared_distance(points[i], points[j])
                    for own, other in (i, j), (j, i):
                        if distance <= distances[own, -1]:
                            offer(distances[own], indices[own], distance, other)
                            # Candidates come in rising order, so none can displace an exact copy.
                            reach[own] = distances[own, -1] if distances[own, -1] else -1e30


@simd_kernel
def _any_above(values: Floats, groups: Ints, own: int, own_floor: float, floor: float) -> bool:
    found = False
    for j in range(len(values)):
        found |= values[j] > (own_floor if groups[j] == own else floor)
    return found


@threaded_kernel
def scan_groups(
    products: Floats, first: int, groups: Ints, own: Ints, distances: Floats, indices: Ints
) -> None:
    """Offer a tile of points, from `first` on, to each query's list for the point's group.

    A query whose `own` group is not -1 has two lists: for that group, and for all the others.
    """
    for i in range(len(products)):
        own_floor = -distances[i, 0, -1]
        floor = -distances[i, :, -1].max() if own[i] < 0 else -distances[i, 1, -1]
        for start in range(0, products.shape[1], _RUN):
            run = products[i, start : start + _RUN]
            if not _any_above(run, groups[first + start :], own[i], own_floor, floor):
                continue
            for offset in range(len(run)):
                j = first + start + offset
                group = groups[j] if own[i] < 0 else int(groups[j] != own[i])
                if -run[offset] < distances[i, group, -1]:
                    offer(distances[i, group], indices[i, group], -run[offset], j)
