"""A diagonal A over tokens. A token weighs idf · exp(its own weight + its traits' weights).

`entries` has a row for each distinct token of a pair, and `weights` a column.
"""

import math

from ..._base.types import Array, Floats, Ints
from ..jit import kernel
from ..linalg import dot
from .tables import (
    CONTAINING,
    ITEMS,
    ITERATE,
    MEAN,
    OWN,
    PAIRS,
    THRESHOLD,
    TOKEN_SLOTS,
    TRAIT_SLOTS,
    Tables,
)
from .tokens import mix

LEFT, RIGHT, HASH, SLOT = range(4)  # Under a side is the token's first occurrence there, or -1.
CURRENT, AVERAGED, IDF = 0, 2, 4  # Each is followed by the right side's row of `weights`.
SHARPNESS = 20.0


@kernel
def distinct(tokens: Array, spans: Ints, salt: int, lookup: Array, entries: Ints) -> int:
    """Fill `entries` from each side's span of tokens, and return how many there are."""
    size, count = 16, 0
    while size < 2 * (spans[0, 1] - spans[0, 0] + spans[1, 1] - spans[1, 0]):
        size *= 2
    lookup[:size] = -1
    for side in range(2):
        for t in range(spans[side, 0], spans[side, 1]):
            code = tokens[t].hash
            j = code & (size - 1)
            while lookup[j] >= 0 and entries[lookup[j], HASH] != code:
                j = (j + 1) & (size - 1)
            if lookup[j] < 0:
                lookup[j] = count
                entries[count, LEFT] = entries[count, RIGHT] = -1
                entries[count, HASH], entries[count, SLOT] = code, mix(code, salt) % TOKEN_SLOTS
                count += 1
            tokens[t].entry = lookup[j]
            if entries[lookup[j], side] < 0:
                entries[lookup[j], side] = t
    return count


@kernel
def _trait(field: int, salt: int, trait: int) -> int:
    return (mix(field, salt + 1) + trait) % TRAIT_SLOTS


@kernel
def observe(tables: Tables, view: int, entries: Ints) -> None:
    tables.views[view, PAIRS] += 1
    tables.views[view, ITEMS] += 2
    for e in range(len(entries)):
        sides = (entries[e, LEFT] >= 0) + (entries[e, RIGHT] >= 0)
        tables.tokens[entries[e, SLOT], CONTAINING] += sides


@kernel
def weigh(
    tables: Tables, view: int, shrunk: float, tokens: Array, entries: Ints, weights: Floats
) -> None:
    """Both items as unit vectors: under the current traits, their average, and none."""
    traits, salt, items = tables.traits, tables.salts[view], tables.views[view, ITEMS]
    last_shape = last_place = -1
    current = averaged = 1.0
    for e in range(len(entries)):
        slot = entries[e, SLOT]
        idf = math.log(max(1.0, (items + 1) / (tables.tokens[slot, CONTAINING] + 1))) + 1
        own = idf * math.exp(min(50.0, shrunk * tables.tokens[slot, OWN]))
        for side in range(2):
            present = entries[e, side] >= 0
            if present:
                token = tokens[entries[e, side]]
                shape = _trait(token.field, salt, token.trait)
                place = _trait(token.field, salt, token.place)
                if shape != last_shape or place != last_place:  # A word's grams share them.
                    current = math.exp(min(50.0, traits[shape, ITERATE] + traits[place, ITERATE]))
                    averaged = math.exp(min(50.0, traits[shape, MEAN] + traits[place, MEAN]))
                    last_shape, last_place = shape, place
            weights[CURRENT + side, e] = present * own * current
            weights[AVERAGED + side, e] = present * own * averaged
            weights[IDF + side, e] = present * idf
    for row in range(len(weights)):
        vector = weights[row, : len(entries)]
        scale = 1 / max(math.sqrt(dot(vector, vector)), 1e-300)
        for e in range(len(entries)):
            vector[e] *= scale


@kernel
def similarity(weights: Floats, row: int, count: int) -> float:
    return min(1.0, dot(weights[row, :count], weights[row + 1, :count]))


@kernel
def weighted_error(label: float, log_odds: float) -> float:
    """No weight makes it larger than it could be with none, which keeps the steps stable."""
    error = abs(label) * ((label > 0) - 1 / (1 + math.exp(min(50.0, -log_odds))))
    return min(1.0, max(-1.0, error))


@kernel
def step(
    tables: Tables,
    view: int,
    shrunk: float,
    tokens: Array,
    entries: Ints,
    weights: Floats,
    label: float,
) -> None:
    """Up the gradient of the log-likelihood, with σ(20·(s − b)) as the chance of a match."""
    own, salt = tables.views[view], tables.salts[view]
    s = similarity(weights, CURRENT, len(entries))
    error = weighted_error(label, SHARPNESS * (s - own[THRESHOLD]))
    own[THRESHOLD] -= error * max(0.005, 0.3 / (own[PAIRS] + 2) ** 0.7)
    for e in range(len(entries)):
        for side in range(2):
            if entries[e, side] >= 0:
                token = tokens[entries[e, side]]
                ours, theirs = weights[CURRENT + side, e], weights[CURRENT + 1 - side, e]
                slope = error * ours * (theirs - s * ours)
                tables.tokens[entries[e, SLOT], OWN] += 6 * slope / shrunk
                tables.traits[_trait(token.field, salt, token.trait), ITERATE] += slope
                tables.traits[_trait(token.field, salt, token.place), ITERATE] += slope / 2
