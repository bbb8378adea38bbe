"""Words that only one side of a pair has. "Upgrade" tells products apart, where "new" does not.

A cosine weighs a word alike whether both sides have it or one. This is a logistic correction to the
cosine, learned by AdaGrad, from each lone word and from what kind of word it is.
"""

import math

from ..._base.types import Array, Ints
from ..jit import kernel
from .diagonal import SLOT, weighted_error
from .tables import CONTAINING, ITEMS, PENDING, SQUARES, WEIGHT, WORD_SLOTS, Tables
from .tokens import WORD, mix

SIGNS = 5  # For each lone word. The first is the word itself.
_INSIDE, _NEAR, _ABSENT = range(3)  # How much of a lone word the other side has.
_SLOPE = 6.0
_WORD_RATE, _KIND_RATE, _BIAS_RATE = 0.25, 0.07, 0.3
_BIAS = 0  # Its slot.
_MOST_SEARCHED = 10_000  # Letters. Each lone word is sought in them all.


@kernel
def _occurs(letters: Array, start: int, length: int, first: int, stop: int) -> bool:
    for at in range(first, stop - length + 1):
        j = 0
        while j < length and letters[at + j] == letters[start + j]:
            j += 1
        if j == length:
            return True
    return False


@kernel
def _slot(sign: int, a: int, b: int) -> int:
    return 1 + mix(mix(mix(1, sign + 2), a), b) % (WORD_SLOTS - 1)


@kernel
def find_signs(
    tables: Tables, tokens: Array, letters: Array, spans: Ints, entries: Ints, signs: Ints
) -> int:
    """Fill `signs` with a row of slots for each lone word, then how many words its item has."""
    words, lone_shapes, count = [0, 0], [0, 0], 0
    for side in range(2):
        for t in range(spans[side, 0], spans[side, 1]):
            if tokens[t].kind == WORD and entries[tokens[t].entry, side] == t:
                words[side] += 1
                if entries[tokens[t].entry, 1 - side] < 0:
                    lone_shapes[side] |= 1 << tokens[t].shape
    for side in range(2):
        first, last = tokens[spans[1 - side, 0]], tokens[spans[1 - side, 1] - 1]
        for t in range(spans[side, 0], spans[side, 1]):
            word, entry = tokens[t], entries[tokens[t].entry]
            if word.kind != WORD or entry[side] != t or entry[1 - side] >= 0:
                continue
            shared = 0
            for gram in range(t + 1, t + 1 + word.length):
                shared += entries[tokens[gram].entry, 1 - side] >= 0
            level = _NEAR if 2 * shared >= word.length else _ABSENT
            stop = last.start + last.length
            is_sought = word.length >= 3 and stop - first.start <= _MOST_SEARCHED
            if is_sought and _occurs(letters, word.start, word.length, first.start, stop):
                level = _INSIDE  # As x200 is in "X 200".
            rarity = (tables.views[0, ITEMS] + 1) / (tables.tokens[entry[SLOT], CONTAINING] + 1)
            band = min(8, int(math.log(max(1.0, rarity))))
            conflicts = (lone_shapes[1 - side] >> word.shape) & 1
            signs[count, 0] = _slot(0, word.hash, level == _INSIDE)
            signs[count, 1] = _slot(1, word.field, 3 * word.trait + level)
            signs[count, 2] = _slot(2, word.field, 3 * word.place + level)
            signs[count, 3] = _slot(3, word.field, 3 * (2 * word.shape + conflicts) + level)
            signs[count, 4] = _slot(4, band, 3 * word.shape + level)
            signs[count, SIGNS] = words[side]
            count += 1
    return count


@kernel
def corrected(words: Array, signs: Ints, s: float) -> float:
    """The cosine s, moved by the lone words. Each counts for less in a longer item."""
    for row in range(len(signs)):
        for j in range(SIGNS):
            s += math.sqrt(10 / signs[row, SIGNS]) * words[signs[row, j], WEIGHT] / _SLOPE
    return s


@kernel
def _descend(words: Array, slot: int, rate: float, gradient: float) -> None:
    words[slot, SQUARES] += gradient * gradient
    words[slot, WEIGHT] += rate * gradient / math.sqrt(1 + words[slot, SQUARES])


@kernel
def correct(words: Array, signs: Ints, s: float, label: float) -> None:
    """Learn from a pair whose corrected cosine was s."""
    error = weighted_error(label, _SLOPE * (s - 0.5) + words[_BIAS, WEIGHT])
    _descend(words, _BIAS, _BIAS_RATE, error)
    for row in range(len(signs)):
        for j in range(SIGNS):
            words[signs[row, j], PENDING] += math.sqrt(10 / signs[row, SIGNS])
    for row in range(len(signs)):
        for j in range(SIGNS):
            slot = signs[row, j]
            _descend(words, slot, _KIND_RATE if j else _WORD_RATE, error * words[slot, PENDING])
            words[slot, PENDING] = 0.0
