"""A field of text, numbers or dates. The last two are compared by their gap as well."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz import distance, process

from .._base.growing import Growing
from .._base.types import Floats, Ints
from .._inputs.spelling import letters_of
from .._inputs.tokens import Tokens, tokens_in
from .._window.nodes import distinct
from .dates import day_number, respelled
from .fields import EQUAL, MISSING, Comparison, Field, Frequencies, digest
from .token_vectors import Lookup, TokenVectors, rarity_among

_EDITED = 60  # The letters that an edit distance looks at,
_LONG = 1000  # which say little of a cell that has more than this.
_MOSTLY, _LEAST_QUANTITIES = 0.8, 20  # The share and count of values that make a column numbers.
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
    ],
    align=True,
)


def _number(text: str) -> float:
    if text[:1].isalpha():  # It is quicker to see than to fail.
        return math.nan
    try:
        return number if math.isfinite(number := float(text)) else math.nan
    except ValueError:
        return math.nan


def _value(letters: str, place: float) -> int:
    """7.0 is 7, but a float can't tell long codes apart."""
    return digest((f" {place + 0.0}" if abs(place) < 1e15 else letters).encode("utf-8", "replace"))


class Cells:
    """Some cells of a column, ready to be compared. Work is done once for each spelling."""

    def __init__(self, cells: Sequence[str], split: int, months_first: Sequence[bool]) -> None:
        """Dates have an order for each table. The second table begins at `split`."""
        if months_first:
            sides = cells[:split], cells[split:]
            cells = respelled(sides[0], months_first[0]) + respelled(sides[1], months_first[-1])
        self.spelling, examples = distinct(cells)
        texts = [cells[row] for row in examples.tolist()]
        places = np.array(list(map(day_number if months_first else _number, texts)), float)
        plain = list(map(letters_of, texts))
        self.tokens, self.starts = tokens_in(texts), [letters[:_EDITED] for letters in plain]
        self.each = np.zeros(len(texts), _CELL)
        self.each["value"] = [
            _value(letters, place) if text else 0
            for text, letters, place in zip(texts, plain, places.tolist(), strict=True)
        ]
        self.each["place"] = places if months_first else np.sign(places) * np.log1p(abs(places))
        self.each["digits"] = [
            zlib.crc32(own.encode().translate(None, _NOT_DIGITS)) >> 1 for own in plain
        ]
        self.each["is_long"] = [len(letters) > _LONG for letters in plain]
        self.present = self.each["value"][self.spelling] != 0


@dataclass
class TextNorms:
    name: str
    months_first: list[bool]  # For each table. It is empty unless the column holds dates.
    frequencies: Frequencies
    rarity: Lookup
    chance_gaps: Floats  # Between random pairs, in order. Only numbers and dates have any.

    @classmethod
    def of(cls, name: str, months_first: list[bool], cells: Cells, chance: Ints) -> "TextNorms":
        rows = cells.each[cells.spelling]
        copies = np.bincount(cells.spelling, cells.present)
        gaps = abs(np.subtract(*rows["place"][chance].T))
        enough = max(_MOSTLY * cells.present.sum(), _LEAST_QUANTITIES)
        gaps = np.sort(gaps[(gaps == gaps) & (np.isfinite(rows["place"]).sum() > enough)])
        frequencies = Frequencies.among(rows["value"][cells.present])
        return cls(name, months_first, frequencies, rarity_among(cells.tokens, copies), gaps)


class TextField(Field):
    def __init__(self, norms: TextNorms) -> None:
        self.name, self._norms = norms.name, norms
        self._cells = Growing(_CELL)  # Of each row. The rest is of each spelling.
        self._vectors, self._starts = TokenVectors(norms.rarity), Growing(object)

    def add(self, cells: Cells) -> None:
        each = cells.each
        each["spelling"] = len(self._starts) + np.arange(len(each))
        each["surprise"] = self._norms.frequencies.surprise.of(each["value"])
        self._cells.extend(each[cells.spelling])
        self._vectors.add(cells.tokens)
        self._starts.extend(np.array(cells.starts, object))

    def search_vectors(self) -> Any:
        """A number or a date is searched by the bands of rank that it is in, not by its digits."""
        if not len(self._norms.chance_gaps):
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
        similarity = np.maximum(cosine[differ], edit[differ] ** 2)
        if len(chance := self._norms.chance_gaps):  # A gap that it gives once in 1,000 counts as 1.
            gaps = abs(a["place"][differ] - b["place"][differ])
            rarity = np.log10(len(chance) / (chance.searchsorted(gaps, "right") + 1)) / 3
            similarity = np.where(gaps == gaps, np.maximum(0.8 * similarity, rarity), similarity)
        level[differ] = (10 * similarity).clip(0, 9)
        same_digits = a["digits"] == b["digits"]
        return Comparison(level, cosine, edit, a["surprise"].copy(), has_a != has_b, same_digits)
