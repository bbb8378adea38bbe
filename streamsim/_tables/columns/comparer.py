"""Comparing records, as a whole and field by field, by what is usual in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.cores import on_all_cores, slices
from ..._base.growing import Growing
from ..._base.types import Array, Floats, Ints
from ..._inputs.long_text import condensed
from ..._inputs.tokens import Tokens, united
from ..._kernels.text import alignment
from .comparison import EQUAL, MISSING, Comparison
from .grouping import OTHERS
from .table import Table
from .text_field import Cells, TextField, TextStats
from .token_vectors import Lookup, TokenVectors
from .vector_field import VectorField, VectorStats
from .words import Aligner

# A record with less text than this share of a typical one's can't reach a cosine of 1.
_NEARLY_EMPTY = 0.7
_AT_ONCE = 20_000  # Pairs.
_OWN_FIGURES = len(Comparison._fields) - 1
FIGURES = _OWN_FIGURES + len(alignment.FIGURES)
COSINE, RARITY = 0, _OWN_FIGURES - 1  # Places among those figures.


class Compared(NamedTuple):
    """Some pairs, compared as whole records and in each field."""

    pairs: Ints
    cosine: Array  # Of the whole records.
    levels: Array  # Fields × pairs.
    # Fields × pairs × figures, from 0 to 255: those of a `Comparison`, then those of an alignment.
    figures: Array
    whole: Array  # Pairs × the figures of the whole records' alignment.
    is_copy: Array  # Equal in every field, and with at least half of what is usual.

    def only(self, which: Array | slice) -> "Compared":
        return Compared(
            *(own[:, which] if axis else own[which] for own, axis in zip(self, _AXES, strict=True))
        )

    @classmethod
    def joined(cls, parts: Sequence["Compared"]) -> "Compared":
        return cls(*map(np.concatenate, zip(*parts, strict=True), _AXES))


_AXES = 0, 0, 1, 1, 0, 0  # Along which each part of `Compared` has its pairs.


@dataclass
class TableStats:
    """What is usual in a table."""

    missing: list[str]  # Further values for "not known".
    texts: list[TextStats]
    vectors: list[VectorStats]
    rarity: Lookup  # Of the tokens of whole records,
    tokens: float  # and how many a typical record has.
    left_out: dict[str, str]  # Columns, with the reason.
    words: Lookup  # The weight of each.
    information: float = 0.0  # What the fields of a typical record say.

    @property
    def columns(self) -> list[list[str]]:
        """Those of each field."""
        return [own.columns for own in self.texts] + [own.columns for own in self.vectors]

    def known_columns(self) -> set[str]:
        return {*self.left_out, *(name for own in self.columns for name in own)}


class Prepared(NamedTuple):
    """Some records, column by column."""

    texts: Sequence[Cells]
    vectors: Sequence[Floats]
    whole: Tokens

    @classmethod
    def of(cls, count: int, texts: Sequence[Cells], vectors: Sequence[Floats]) -> "Prepared":
        return cls(texts, vectors, united(count, [(own.tokens, own.spelling) for own in texts]))

    def information(self, stats: TableStats) -> Floats:
        """What the fields that each record has say, as a rule."""
        present = [own.values != 0 for own in self.texts]
        present += [~np.isnan(own).all(axis=1) for own in self.vectors]
        fields: list[Any] = [*stats.texts, *stats.vectors]
        told = np.zeros(len(self.whole.sizes))
        for has, field in zip(present, fields, strict=True):
            told += has * (field.frequencies.information + 0.1)
        return told


class Comparer:
    """Records that can be compared. They are numbered from 0, as they are added."""

    def __init__(self, stats: TableStats) -> None:
        self.stats, self._whole, self._is_filled = stats, TokenVectors(stats.rarity), Growing(bool)
        self._texts = list(map(TextField, stats.texts))
        self._vectors = list(map(VectorField, stats.vectors))
        self._aligner = Aligner(stats.words, len(stats.texts))
        self.fields: list[TextField | VectorField] = [*self._texts, *self._vectors]

    def __len__(self) -> int:
        return len(self._whole)

    def add(self, table: Table) -> None:
        """Columns that it has never seen count among any other columns."""
        stats, new = self.stats, sorted(table.columns.keys() - self.stats.known_columns())
        texts = [own.read(table, stats.missing, new * (own.name == OTHERS)) for own in stats.texts]
        vectors = [table.vectors(own.columns, len(own.gain)) for own in stats.vectors]
        self._add(Prepared.of(table.size, texts, vectors))

    def _add(self, records: Prepared) -> None:
        for text, cells in zip(self._texts, records.texts, strict=True):
            text.add(cells)
        for field, vectors in zip(self._vectors, records.vectors, strict=True):
            field.add(vectors)
        self._aligner.add(len(records.whole.sizes), [(c.words, c.spelling) for c in records.texts])
        fullness = records.whole.sizes / (_NEARLY_EMPTY * self.stats.tokens + 1e-9)
        self._whole.add(records.whole, np.sqrt(np.minimum(fullness, 1)))
        self._is_filled.extend(records.information(self.stats) > self.stats.information / 2)

    def compare(self, pairs: Ints) -> Compared:
        spans = slices(max(1, len(pairs)), _AT_ONCE)
        parts = on_all_cores(lambda span: self._compare(pairs[span]), spans)
        return parts[0] if len(parts) == 1 else Compared.joined(parts)

    def _compare(self, pairs: Ints) -> Compared:
        fields, aligned = [field.compare(pairs) for field in self.fields], self._aligner(pairs)
        levels = np.array([own.level for own in fields])
        figures = np.zeros((len(fields), len(pairs), FIGURES), np.uint8)
        figures[: len(self._texts), :, _OWN_FIGURES:] = aligned[:-1]
        for own, written in zip(fields, figures, strict=True):
            written[:, :_OWN_FIGURES] = (254.9 * np.array(own[1:], np.float32)).T
        cosine = self._whole.products(pairs)
        if vectors := fields[len(self._texts) :]:
            # Where a pair has them, they are half of the whole, or more if the text says less.
            texts, told = (
                sum(own.frequencies.information for own in kind) + 1e-3
                for kind in (self.stats.texts, self.stats.vectors)
            )
            weight = max(1, told / texts)
            has = np.mean([own.level <= EQUAL for own in vectors], axis=0)
            theirs = np.mean([own.edit for own in vectors], axis=0)
            cosine = ((cosine + weight * theirs) / (1 + weight * has)).astype(np.float32)
        are_equal = ((levels == EQUAL) | (levels == MISSING)).all(axis=0)
        is_copy = are_equal & self._is_filled.values[pairs].all(axis=1)
        return Compared(pairs, cosine, levels, figures, aligned[-1].copy(), is_copy)

    def texts(self, rows: Ints) -> Array:
        """Each record's clean text by field, in an array of the rows' shape."""
        each, places = np.unique(rows, return_inverse=True)
        names, cells = [own.name for own in self._texts], [own.texts(each) for own in self._texts]
        found = np.empty(len(each), object)
        for i, row in enumerate(zip(*cells, strict=True)):
            found[i] = (
                condensed({n: cell for n, cell in zip(names, row, strict=True) if cell}) or None
            )
        return found[places.reshape(rows.shape)]
