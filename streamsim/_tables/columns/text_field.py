"""A field of text, numbers or dates. The last two are compared by their gap as well."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from rapidfuzz import distance, process

from ..._base.growing import Growing
from ..._base.types import Array, Floats, Ints
from ..._inputs.spelling import letters_of
from ..._inputs.tokens import Tokens, tokens_in
from ..._window.nodes import distinct
from .comparison import EQUAL, Comparison, Frequencies, digest, missing_levels
from .kinds import KINDS, kind_of
from .kinds.text import Settings, Text, latin
from .placeholders import without_placeholders
from .table import Table
from .token_vectors import Lookup, TokenVectors, rarity_among
from .words import Words, composed

_EDITED = 60  # The letters that an edit distance looks at,
_LONG = 1000  # which say little of a cell that has more than this.
_MOSTLY, _LEAST_QUANTITIES = 0.8, 20  # The share and count of values that make a column numbers.
_BANDS = [(count, shift) for count in (16, 64, 256, 1024) for shift in (0, 0.5)]
_CELL = np.dtype(
    [("value", "i8"), ("place", "f8"), ("spelling", "i4"), ("rarity", "f4"), ("length", "i4")],
    align=True,
)


def _value(letters: str, place: float) -> int:
    """7.0 is 7, but a float can't tell long codes apart."""
    return digest((f" {place + 0.0}" if abs(place) < 1e15 else letters).encode("utf-8", "replace"))


class Cells:
    """Some cells of a column, ready to be compared. Work is done once for each spelling."""

    def __init__(
        self, sources: Sequence[Sequence[str]], kind: Text, fillers: Collection[int] = ()
    ) -> None:
        """`fillers` are the digests of values that are to be missing."""
        cells = list[str]()
        for source, own in enumerate(sources):
            clean = {text: text and kind.clean(latin(text), source) for text in set(own)}
            cells += map(clean.__getitem__, own)
        self.spelling, examples = distinct(cells)
        texts = [cells[row] for row in examples.tolist()]
        places = np.array(list(map(kind.position, texts)), float)
        plain = list(map(letters_of, texts))
        self.each = np.zeros(len(texts), _CELL)
        self.each["value"] = [
            _value(letters, place) if text else 0
            for text, letters, place in zip(texts, plain, places.tolist(), strict=True)
        ]
        plain = list(map(composed, plain))
        self.each["place"], self.each["length"] = kind.scaled(places), list(map(len, plain))
        for place in np.flatnonzero(np.isin(self.each["value"], list(fillers))) if fillers else ():
            texts[place], self.each["value"][place], self.each["place"][place] = "", 0, np.nan
        self.texts, self.starts = texts, [letters[:_EDITED] for letters in plain]
        self.tokens, self.words = tokens_in(texts), Words.of(texts)
        self.values = self.each["value"][self.spelling]

    def copies(self, rows: Ints) -> Array:
        """How many of these rows have each spelling."""
        return np.bincount(self.spelling[rows], self.values[rows] != 0, len(self.texts))


@dataclass
class TextColumn:
    """What a field of text is made of, and how its cells are read."""

    name: str
    columns: list[str]
    kind: str
    settings: Settings
    fillers: list[int]

    @staticmethod
    def guessed(
        table: Table, name: str, columns: list[str], kind: str | None, sources: list[list[str]]
    ) -> "TextColumn":
        """From each source's cells, unless its `kind` is known."""
        kind, decimals = kind or kind_of(name, sources), table.decimals or "." * len(sources)
        return TextColumn(
            name, columns, kind, KINDS[kind].settings_for(sources, list(decimals)), []
        )

    def read(self, table: Table, missing: Collection[str], more: Sequence[str] = ()) -> Cells:
        """Those of any table with such columns. `more` columns are read as part of it."""
        sources = table.texts([*self.columns, *more])
        return self.cells([without_placeholders(cells, missing)[0] for cells in sources])

    def cells(self, sources: Sequence[Sequence[str]]) -> Cells:
        return Cells(sources, KINDS[self.kind](self.settings), self.fillers)


@dataclass
class TextStats(TextColumn):
    frequencies: Frequencies
    rarity: Lookup
    letters: float  # In a typical cell.
    chance_gaps: Floats  # Between random pairs, in order. Only numbers and dates have any.

    @classmethod
    def of(cls, column: TextColumn, cells: Cells, rows: Ints, chance: Ints) -> Self:
        """Among some `rows`."""
        places, values = cells.each["place"][cells.spelling], cells.values[rows]
        gaps = abs(np.subtract(*places[chance].T))
        enough = max(_MOSTLY * np.count_nonzero(values), _LEAST_QUANTITIES)
        gaps = np.sort(gaps[(gaps == gaps) & (np.isfinite(places[rows]).sum() > enough)])
        frequencies = Frequencies.among(values[values != 0])
        rarity = rarity_among(cells.tokens, cells.copies(rows))
        letters = float(np.median(cells.each["length"][cells.spelling[rows]][values != 0]))
        return cls(
            **vars(column),
            frequencies=frequencies,
            rarity=rarity,
            letters=letters,
            chance_gaps=gaps,
        )


class TextField:
    """The cells of a column of any kind but vectors."""

    def __init__(self, stats: TextStats) -> None:
        self.name, self._stats = stats.name, stats
        self._cells = Growing(_CELL)  # Of each row. The rest is of each spelling.
        self._vectors, self._starts = TokenVectors(stats.rarity), Growing(object)
        self._texts = Growing(object)

    def add(self, cells: Cells) -> None:
        each = cells.each
        each["spelling"] = len(self._starts) + np.arange(len(each))
        each["rarity"] = self._stats.frequencies.rarity(each["value"])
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
        level = missing_levels(a["value"] != 0, b["value"] != 0)
        cosine, edit, is_one_edit, nearness = np.zeros((4, len(pairs)), np.float32)
        cosine[:] = edit[:] = nearness[:] = level == EQUAL
        rarity = a["rarity"] * (a["value"] == b["value"]) * cosine
        differ = np.flatnonzero((level == EQUAL) & (a["value"] != b["value"]))
        a, b = a.take(differ), b.take(differ)
        spellings = np.array([a["spelling"], b["spelling"]])
        cosine[differ] = self._vectors.products(spellings.T)
        starts = self._starts.values[spellings].tolist()
        lengths = np.maximum(a["length"], b["length"])
        edits = process.cpdist(*starts, scorer=distance.OSA.distance)
        by_edits = 1 - edits / lengths.clip(1, _EDITED)
        edit[differ] = np.where(lengths > _LONG, cosine[differ], by_edits)
        is_one_edit[differ] = (edits == 1) & (lengths > 2)
        similarity = np.maximum(cosine[differ], edit[differ] ** 2)
        gaps = abs(a["place"] - b["place"])
        nearness[differ] = np.nan_to_num(0.5 - np.log10(gaps + 1e-4) / 8).clip(0)
        if len(chance := self._stats.chance_gaps):  # A gap that it gives once in 1,000 counts as 1.
            by_gap = np.log10(len(chance) / (chance.searchsorted(gaps, "right") + 1)) / 3
            similarity = np.where(gaps == gaps, np.maximum(0.8 * similarity, by_gap), similarity)
        level[differ] = (10 * similarity).clip(0, 9)
        return Comparison(level, cosine, edit, is_one_edit, nearness, rarity)
