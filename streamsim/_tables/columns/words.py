"""The words of a table's cells, each weighed by how rare it is, to align records by."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.growing import Growing
from ..._base.types import Array, Ints
from ..._inputs.mixed_items import folded
from ..._kernels.text.alignment import WORD, align, split
from .token_vectors import Lookup

_MOST_READ = 600  # Characters of a cell.

_SIGNS = "".join(c for c in map(chr, range(0x900, 0x10A0)) if unicodedata.category(c)[0] == "M")
_SYLLABLE = re.compile(f".[{_SIGNS}]+")  # In the scripts of India and South-East Asia.


def composed(text: str) -> str:
    """With each letter and its marks as one character, so that it is not that letter and a typo.

    Where Unicode has no such character, one of a rare script stands in.
    """
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    return _SYLLABLE.sub(lambda own: chr(0x1400 + zlib.crc32(own[0].encode()) % 0x1000), text)


class Words(NamedTuple):
    """Those of some cells, as `split` gives them."""

    letters: Array
    words: Array
    bounds: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        plain = [composed(folded(text[:_MOST_READ])) for text in texts]
        characters = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
        return cls(*map(np.copy, split(characters, np.cumsum([0, *map(len, plain)]))))


def word_weights(columns: Sequence[tuple[Words, Array]], records: int) -> Lookup:
    """From 1 for a word of one record, to near 0. Each cell comes with its number of copies."""
    keys = [np.empty(0, int), *(own.words["key"] for own, _ in columns)]
    copies = [
        np.empty(0),
        *(each.repeat(own.bounds[:, 2] - own.bounds[:, 0]) for own, each in columns),
    ]
    counts = np.bincount(np.hstack(keys), np.hstack(copies))
    shared = np.flatnonzero(counts > 1)
    weights = 1 - np.log(np.append(counts[shared], 1)) / np.log(records + 20)
    return Lookup(shared.astype(np.int32), weights.clip(0.05).astype(np.float32))


class Aligner:
    """The words of every field of some records."""

    def __init__(self, weights: Lookup, fields: int) -> None:
        self._weights, self._letters, self._words = weights, Growing(np.uint16), Growing(WORD)
        self._bounds, self._cells = Growing(np.int64, 3), Growing(np.int32, fields)

    def add(self, count: int, columns: Sequence[tuple[Words, Ints]]) -> None:
        """Each column comes with each record's place among its cells."""
        cells = np.empty((count, len(columns)), np.int32)
        for field, (own, places) in enumerate(columns):
            cells[:, field] = len(self._bounds) + places
            self._bounds.extend(own.bounds + len(self._words))
            words = own.words.copy()
            words["start"] += len(self._letters)
            words["weight"] = self._weights.of(words["key"])
            self._words.extend(words)
            self._letters.extend(own.letters)
        self._cells.extend(cells)

    def __call__(self, pairs: Ints) -> Array:
        parts = self._letters, self._words, self._bounds, self._cells
        letters, words, bounds, cells = (own.values for own in parts)
        return align(letters, words, bounds, cells, np.ascontiguousarray(pairs, np.int64))
