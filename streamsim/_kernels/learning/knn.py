"""Nearest neighbours over a ring of embedded items, and learning from the pairs that they offer."""

import math

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import kernel, simd_kernel
from ..linalg import dot, normalise
from ..top_k import offer
from . import full_matrix
from .full_matrix import ITERATE
from .scaling import observe, prepare
from .sparsity import choose_units, count_nonzero
from .triplet import learn_triplet

_TRIPLETS = 3


@kernel
def embed(frozen: Floats, raw: Floats) -> Floats:
    """An item's unit vector. The rows of `frozen` are the factor, then the centre and the gain."""
    size = frozen.shape[1]
    x, point = np.empty(size), np.empty(size)
    for j in range(size):  # The constant coordinate is a feature that is always 0.
        value = ((raw[j] if j < size - 1 else 0.0) - frozen[size, j]) * frozen[size + 1, j]
        x[j] = 0.0 if math.isnan(value) else min(1e300, max(-1e300, value))
    normalise(x)
    for j in range(size):
        point[j] = dot(frozen[j], x)
    normalise(point)
    return point


@simd_kernel
def squared_distances(points: Array, count: int, point: Floats) -> Array:
    """From a point to the first `count` columns. Differences keep float32 precise when close."""
    distances = np.zeros(count, np.float32)
    for j in range(len(point)):
        coordinate = np.float32(point[j])
        for slot in range(count):
            difference = points[j, slot] - coordinate
            distances[slot] += difference * difference
    return distances


@kernel
def nearest_by_group(
    distances: Array, groups: Ints, count: int, k: int, newest: int
) -> tuple[Floats, Ints]:
    """The distances and slots of the k nearest in each group, or of all if `count` is 1.

    Ties go to the newer item. Places left empty have an infinite distance.
    """
    best, ages = np.full((count, k), np.inf), np.zeros((count, k), np.int64)
    for age in range(len(distances)):  # Newest first: in a drifting stream those are the nearest.
        slot = newest - age + (len(distances) if age > newest else 0)
        group = groups[slot] if count > 1 else 0
        if distances[slot] < best[group, k - 1]:
            offer(best[group], ages[group], distances[slot], age)
    for group in range(count):
        for rank in range(k):
            ages[group, rank] = (newest - ages[group, rank]) % max(1, len(distances))
    return best, ages


@kernel
def _vote(
    distances: Array, codes: Ints, newest: int, k: int, symmetric: bool, shares: Floats
) -> None:
    best, slots = nearest_by_group(distances, codes, len(shares) if symmetric else 1, k, newest)
    shares[:] = 0.0
    for group in range(len(best)):
        found, total = 0, 0.0
        while found < k and best[group, found] < np.inf:
            total += best[group, found]
            if not symmetric:
                shares[codes[slots[group, found]]] += 1 / (math.sqrt(best[group, found]) + 1e-9)
            found += 1
        if symmetric and found:
            shares[group] = 1 / (math.sqrt(total / found) + 1e-9)
    total = max(shares.sum(), 1e-300)
    for code in range(len(shares)):
        shares[code] /= total


@kernel
def classify(
    seen: int,
    frozen: Floats,
    points: Array,
    codes: Ints,
    k: int,
    symmetric: bool,
    raw: Floats,
    shares: Floats,
) -> None:
    """Write each class's share of the vote."""
    distances = squared_distances(points, min(seen, len(codes)), embed(frozen, raw))
    _vote(distances, codes, (seen - 1) % len(codes), k, symmetric, shares)


@kernel
def learn_items(
    scalars: Array,
    scaler: Floats,
    matrices: Floats,
    frozen: Floats,
    points: Array,
    rows: Floats,
    codes: Ints,
    k: int,
    symmetric: bool,
    new_rows: Floats,
    new_codes: Ints,
    shares: Floats,
    winners: Ints,
) -> bool:
    """Classify each item (if there are `winners` to fill), learn from it, and keep it.

    Return whether the scaler's guard acted.
    """
    state, guarded = scalars[0], False
    size = matrices.shape[1]
    triplet, work = np.empty((3, size)), np.empty((4, size))
    for i in range(len(new_rows)):
        count, newest = min(state.seen, len(codes)), (state.seen - 1) % len(codes)
        point = embed(frozen, new_rows[i])
        distances = squared_distances(points, count, point)
        if len(winners):
            _vote(distances, codes, newest, k, symmetric, shares)
            winners[i] = shares.argmax() if count else -1
        if state.standardise:
            guarded |= observe(scaler, new_rows[i])
        if state.finds_sparse:
            count_nonzero(scaler, new_rows[i])
            state.bag_unit = choose_units(scaler)

        if state.max_step > 0:
            is_foe = np.empty(count, np.int64)
            for slot in range(count):
                is_foe[slot] = codes[slot] != new_codes[i]
            best, slots = nearest_by_group(distances, is_foe, 2, _TRIPLETS, newest)
            full_matrix.settle_average(state, matrices)
            for rank in range(_TRIPLETS):
                if max(best[0, rank], best[1, rank]) < np.inf:
                    for role in range(3):
                        raw = rows[slots[role - 1, rank]] if role else new_rows[i]
                        prepare(state, scaler, raw, triplet[role])
                        normalise(triplet[role])
                    learn_triplet(state, matrices[ITERATE], triplet, work)
                    state.updates += 2
            if (state.seen + 1) % full_matrix.SHRINK_EVERY == 0:
                full_matrix.shrink(matrices[ITERATE], full_matrix.SHRINK)

        slot = state.seen % len(codes)
        codes[slot] = new_codes[i]
        for j in range(size):
            points[j, slot] = point[j]
        for j in range(size - 1):
            rows[slot, j] = new_rows[i, j]
        state.seen += 1
        full_matrix.advance_average(state)
    return guarded
