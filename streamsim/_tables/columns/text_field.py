"""A field of text, numbers or dates. The last two are compared by their gap as well."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from rapidfuzz import distance, process

from ..._base.growing import Growing
from ..._base.types import Array, Floats, Ints
from ..._inputs.spelling import letters_of
from ..._inputs.tokens import Tokens, tokens_in
from ..._window.nodes import distinct
from .comparison import CLOSE, EQUAL, MISSING, Comparison, Frequencies, digest
from .kinds import KINDS, Settings, Text
from .token_vectors import Lookup, TokenVectors, rarity_among

_EDITED = 60  # The letters that an edit distance looks at,
_LONG = 1000  # which say little of a cell that has more than this.
_MOSTLY, _LEAST_QUANTITIES = 0.8, 20  # The share and count of values that make a column numbers.
_HAIR = 0.03  # Of the gap that a tenth of random pairs of measurements exceed.
_NOT_DIGITS = bytes(code for code in range(256) if code not in b"0123456789")
_BANDS = [(count, shift) for count in (16, 64, 256, 1024) for shift in (0, 0.5)]
_CELL = np.dtype(
    [
        ("value", "i8"),
        ("place", "f8"),
        ("digits", "i4"),
        ("spelling", "i4"),
        ("surprise", "f4"),
        ("is_long", "?"),
        ("is_fraction", "?"),
    ],
    align=True,
)


def _value(letters: str, place: float) -> int:
    """7.0 is 7, but a float can't tell long codes apart."""
    return digest((f" {place + 0.0}" if abs(place) < 1e15 else letters).encode("utf-8", "replace"))


class Cells:
    """Some cells of a column, ready to be compared. Work is done once for each spelling."""

    def __init__(self, sources: Sequence[Sequence[str]], kind: Text) -> None:
        cells = list[str]()
        for source, own in enumerate(sources):
            clean = {text: text and kind.clean(text, source) for text in set(own)}
            cells += map(clean.__getitem__, own)
        self.spelling, examples = distinct(cells)
        self.texts = texts = [cells[row] for row in examples.tolist()]
        places = np.array(list(map(kind.position, texts)), float)
        plain = list(map(letters_of, texts))
        self.tokens, self.starts = tokens_in(texts), [letters[:_EDITED] for letters in plain]
        self.each = np.zeros(len(texts), _CELL)
        self.each["value"] = [
            _value(letters, place) if text else 0
            for text, letters, place in zip(texts, plain, places.tolist(), strict=True)
        ]
        self.each["place"] = kind.scaled(places)
        self.each["digits"] = [
            zlib.crc32(own.encode().translate(None, _NOT_DIGITS)) >> 1 for own in plain
        ]
        self.each["is_long"] = [len(letters) > _LONG for letters in plain]
        self.each["is_fraction"] = places % 1 > 0
        self.present = self.each["value"][self.spelling] != 0


@dataclass
class TextStats:
    name: str
    columns: list[str]
    kind: str
    settings: Settings
    frequencies: Frequencies
    rarity: Lookup
    chance_gaps: Floats  # Between random pairs, in order. Only numbers and dates have any.

    @classmethod
    def of(cls, about: tuple[str, list[str], str, Settings], cells: Cells, chance: Ints) -> Self:
        rows = cells.each[cells.spelling]
        copies = np.bincount(cells.spelling, cells.present)
        gaps = abs(np.subtract(*rows["place"][chance].T))
        enough = max(_MOSTLY * cells.present.sum(), _LEAST_QUANTITIES)
        gaps = np.sort(gaps[(gaps == gaps) & (np.isfinite(rows["place"]).sum() > enough)])
        frequencies = Frequencies.among(rows["value"][cells.present])
        return cls(*about, frequencies, rarity_among(cells.tokens, copies), gaps)


class TextField:
    """The cells of a column of any kind but vectors."""

    def __init__(self, stats: TextStats) -> None:
        self.name, self._stats = stats.name, stats
        self.kind = KINDS[stats.kind](stats.settings)
        self._cells = Growing(_CELL)  # Of each row. The rest is of each spelling.
        self._vectors, self._starts = TokenVectors(stats.rarity), Growing(object)
        self._texts = Growing(object)

    def add(self, cells: Cells) -> None:
        each = cells.each
        each["spelling"] = len(self._starts) + np.arange(len(each))
        each["surprise"] = self._stats.frequencies.surprise.of(each["value"])
        self._cells.extend(each[cells.spelling])
        self._vectors.add(cells.tokens)
        self._starts.extend(np.array(cells.starts, object))
        self._texts.extend(np.array(cells.texts, object))

    def texts(self, rows: Ints) -> Array:
        """Their clean cells."""
        return np.asarray(self._texts.values[self._cells.values["spelling"][rows]])

    def search_vectors(self) -> Any:
        """A number or a date is searched by the bands of rank that it is in, not by its digits."""
        if not len(self._stats.chance_gaps):
            return self._vectors.matrix()[self._cells.values["spelling"]]
        known = np.isfinite(places := self._cells.values["place"])
        rank = np.searchsorted(np.sort(places[known]), places[known]) / known.sum()
        room = 1 + max(_BANDS)[0]
        bands = [(rank * n + shift).astype(int) + room * j for j, (n, shift) in enumerate(_BANDS)]
        tokens = Tokens(np.cumsum([0, *known * len(bands)]), np.column_stack(bands).ravel())
        (vectors := TokenVectors(rarity_among(tokens))).add(tokens)
        return vectors.matrix()

    def compare(self, pairs: Ints) -> Comparison:
        a, b = (self._cells.values.take(rows) for rows in pairs.T)
        has_a, has_b = a["value"] != 0, b["value"] != 0
        both = has_a & has_b
        level = np.where(both, EQUAL, MISSING).astype(np.int8)
        cosine, edit = both.astype(np.float32), both.astype(np.float32)
        differ = np.flatnonzero(both & (a["value"] != b["value"]))
        spellings = np.array([a["spelling"][differ], b["spelling"][differ]])
        cosine[differ] = self._vectors.products(spellings.T)
        starts = self._starts.values[spellings].tolist()
        edit[differ] = process.cpdist(*starts, scorer=distance.OSA.normalized_similarity)
        np.copyto(edit, cosine, where=a["is_long"] | b["is_long"])
        is_close = (edit >= CLOSE) & (a["digits"] == b["digits"])
        similarity = np.maximum(cosine[differ], edit[differ] ** 2)
        if len(chance := self._stats.chance_gaps):  # A gap that it gives once in 1,000 counts as 1.
            gaps = abs(a["place"][differ] - b["place"][differ])
            is_close[differ] |= (gaps < _HAIR * chance[len(chance) * 9 // 10]) & a["is_fraction"][
                differ
            ]
            rarity = np.log10(len(chance) / (chance.searchsorted(gaps, "right") + 1)) / 3
            similarity = np.where(gaps == gaps, np.maximum(0.8 * similarity, rarity), similarity)
        left, right = self._texts.values[spellings]
        similarity = self.kind.similarity(left, right, similarity)
        level[differ] = (10 * similarity).clip(0, 9)
        return Comparison(level, cosine, edit, a["surprise"].copy(), has_a != has_b, is_close)
