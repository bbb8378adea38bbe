"""The loops over pairs of texts, and over single ones."""

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import ZERO, kernel, threaded_kernel
from .diagonal import AVERAGED, IDF, SLOT, distinct, observe, similarity, step, weigh
from .lone_words import SIGNS, correct, corrected, find_signs
from .tables import ITERATE, MEAN, SHRINK, SHRINK_EVERY, Tables
from .tokens import TOKEN, Texts, tokenise

TF_IDF, LONE_WORDS, LEARNED = range(3)  # The columns of `found`. The fields' views follow.
SWEEP_EVERY = 20_000  # Pairs. No call may run past a multiple of it.


@kernel
def shrinkage(pairs: int) -> float:
    """How far the tokens' own weights have shrunk since the last sweep."""
    return float(SHRINK ** float(pairs % SWEEP_EVERY // SHRINK_EVERY))


@kernel
def _average_and_shrink(traits: Floats, rounds: int) -> None:
    weight = max(3 / (rounds + 3), 1 - 2 ** (-SHRINK_EVERY / 2000))
    for j in range(len(traits)):
        traits[j, MEAN] = (1 - weight) * traits[j, MEAN] + weight * traits[j, ITERATE]
        traits[j, ITERATE] *= SHRINK


@threaded_kernel
def run(tables: Tables, pairs: int, texts: Texts, room: int, labels: Array, found: Floats) -> None:
    """Score each pair under each view, and then learn its label if there are any.

    `pairs` were learned before, and none of these has more than `room` tokens. A view that has
    nothing on one side is left as it is in `found`.
    """
    tokens, letters = np.empty(room, TOKEN), np.empty(room, np.uint32)
    lookup, all_entries = np.empty(4 * room + 16, np.int32), np.empty((room, 4), np.int64)
    weights, all_signs = np.empty((6, room)), np.empty((room, SIGNS + 1), np.int64)
    spans = np.empty((len(tables.views), 2, 2), np.int64)
    for i in range(len(found)):
        spans[:] = 0
        count = size = ZERO
        for side in range(2):
            spans[0, side, 0] = count
            for field in range(texts.firsts[2 * i + side], texts.firsts[2 * i + side + 1]):
                if texts.views[field]:
                    spans[texts.views[field], side, 0] = count
                count, size = tokenise(texts, field, tokens, count, letters, size)
                spans[texts.views[field], side, 1] = spans[0, side, 1] = count
        shrunk = shrinkage(pairs)
        for view in range(len(spans)):
            own = spans[view]
            if own[0, 0] >= own[0, 1] or own[1, 0] >= own[1, 1]:
                continue
            entries = all_entries[: distinct(tokens, own, tables.salts[view], lookup, all_entries)]
            if len(labels):
                observe(tables, view, entries)
            weigh(tables, view, shrunk, tokens, entries, weights)
            found[i, LEARNED + view] = similarity(weights, AVERAGED, len(entries))
            if view == 0:
                found[i, TF_IDF] = similarity(weights, IDF, len(entries))
            if view == 0 and len(tables.words):
                signs = all_signs[: find_signs(tables, tokens, letters, own, entries, all_signs)]
                s = corrected(tables.words, signs, found[i, LEARNED])
                found[i, LONE_WORDS] = min(1.0, max(-1.0, s))
                if len(labels):
                    correct(tables.words, signs, s, labels[i])
            if len(labels):
                step(tables, view, shrunk, tokens, entries, weights, labels[i])
        if len(labels):
            pairs += 1
            if pairs % SHRINK_EVERY == 0:
                _average_and_shrink(tables.traits, pairs // SHRINK_EVERY)


@threaded_kernel
def vectors(
    tables: Tables, pairs: int, texts: Texts, room: int, row: int, slots: Ints, values: Floats
) -> Ints:
    """Each whole item under a `row` of weights, as a sparse unit vector. Return where each ends."""
    tokens, letters = np.empty(room, TOKEN), np.empty(room, np.uint32)
    lookup, all_entries = np.empty(4 * room + 16, np.int32), np.empty((room, 4), np.int64)
    weights, spans = np.empty((6, room)), np.zeros((2, 2), np.int64)
    ends = np.zeros(len(texts.firsts), np.int64)
    for i in range(len(ends) - 1):
        count = size = ZERO
        for field in range(texts.firsts[i], texts.firsts[i + 1]):
            count, size = tokenise(texts, field, tokens, count, letters, size)
        spans[0, 1] = count
        entries = all_entries[: distinct(tokens, spans, tables.salts[0], lookup, all_entries)]
        weigh(tables, ZERO, shrinkage(pairs), tokens, entries, weights)
        for e in range(len(entries)):
            slots[ends[i] + e], values[ends[i] + e] = entries[e, SLOT], weights[row, e]
        ends[i + 1] = ends[i] + len(entries)
    return ends
