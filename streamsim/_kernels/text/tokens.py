"""From text to hashed tokens: words without punctuation, 3-grams, and 5-grams of part numbers."""

from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array, Ints
from ..jit import ZERO, kernel

WORD, THREE, FIVE = range(3)  # Kinds of token. A word's grams follow it.
DIGITS, LETTERS, MIXED = range(3)  # Shapes of word.
SHAPES = 45  # Kinds × shapes × lengths. A field's traits are those, and then its places.

TOKEN = np.dtype(
    [
        ("hash", np.int64),
        ("field", np.int64),  # The key of its field.
        *((name, np.int32) for name in ("kind", "shape", "trait", "place")),
        ("start", np.int32),  # Where its word lies among the item's letters,
        ("length", np.int32),
        ("entry", np.int32),  # and its own row among a view's distinct tokens.
    ],
    align=True,
)


class Texts(NamedTuple):
    """Folded text. Item i has the fields from `firsts[i]` to `firsts[i + 1]`."""

    characters: Array  # Code points.
    starts: Ints  # Of each field's characters, and then their end.
    keys: Ints  # A hash of each field's name.
    views: Ints  # Each field's own view, or 0 if it has none.
    firsts: Ints


@kernel
def mix(state: int, value: int) -> int:
    """A 64-bit hash that is the same everywhere. Only unsigned integers may overflow."""
    mixed: Any = np.uint64(state ^ value) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed ^ (mixed >> np.uint64(32))))


@kernel
def _hash(kind: int, letters: Array, start: int, stop: int, first: int, last: int) -> int:
    """Of the letters from `start` to `stop`. Outside the word, from `first` to `last`, is blank."""
    state = mix(1, kind + 2)
    for j in range(start, stop):
        state = mix(state, letters[j] if first <= j < last else 32)
    return state


@kernel
def tokenise(
    texts: Texts, field: int, tokens: Array, count: int, letters: Array, size: int
) -> tuple[int, int]:
    """Append a field's tokens, at most two a character, and its letters. Return the new lengths."""
    stop, position, first, digits, is_open = texts.starts[field + 1], 0, size, 0, False
    for i in range(texts.starts[field], stop + 1):
        c = texts.characters[i] if i < stop else 32
        if c > 32:
            is_open = True
            if c > 127 or 97 <= c <= 122 or 48 <= c <= 57:
                letters[size] = c
                size += 1
                digits += c <= 57
            continue
        position, length = position + is_open, size - first
        shape = DIGITS if digits == length else MIXED if digits else LETTERS
        place = SHAPES
        while position >> (place - SHAPES):
            place += 1
        for j in range(1 + length + (max(0, length - 4) if digits else 0) if length else 0):
            if j == 0:
                kind, start, end = WORD, first, size
            elif j <= length:
                kind, start, end = THREE, first + j - 2, first + j + 1
            else:
                kind, start, end = FIVE, first + j - length - 1, first + j - length + 4
            token = tokens[count]
            token.hash = _hash(kind, letters, start, end, first, size)
            token.field = texts.keys[field]
            token.kind, token.shape, token.start, token.length = kind, shape, first, length
            token.trait, token.place = 15 * kind + 5 * shape + min(length, 8) // 2, place
            count += 1
        first, digits, is_open = size, 0, False
    return count, size


@kernel
def hashed_tokens(texts: Texts, room: int, slots: int) -> Ints:
    """Every token of every field, as one of so many `slots` after those of the fields before."""
    tokens, letters = np.empty(room, TOKEN), np.empty(room, np.uint32)
    found, total = np.empty(2 * len(texts.characters), np.int64), 0
    for field in range(len(texts.starts) - 1):
        for t in range(tokenise(texts, field, tokens, ZERO, letters, ZERO)[0]):
            found[total], total = field * slots + mix(tokens[t].hash, ZERO) % slots, total + 1
    return found[:total]
