"""Comparing records, as a whole and field by field, by what is usual in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.cores import on_all_cores
from ..._base.growing import Growing
from ..._base.types import Array, Floats, Ints
from ..._inputs.long_text import condensed
from ..._inputs.tokens import Tokens, united
from .comparison import EQUAL, MISSING, Comparison
from .grouping import OTHERS
from .placeholders import without_placeholders
from .table import Table
from .text_field import Cells, TextField, TextStats
from .token_vectors import Lookup, TokenVectors
from .vector_field import VectorField, VectorStats

# A record with less text than this share of a typical one's can't reach a cosine of 1.
_NEARLY_EMPTY = 0.7
CROWD = 5  # Rough copies.
_WORTH_THREADS = 5000  # Pairs.


class Compared(NamedTuple):
    """Some pairs, with the cosine of their whole records and a comparison of each field."""

    pairs: Ints
    cosine: Array
    fields: list[Comparison]
    is_copy: Array  # Equal in every field, and with at least half of what is usual.
    is_rough_copy: Array  # Likewise, but a field may be only close.

    def only(self, which: Array | slice) -> "Compared":
        fields = [Comparison(*(part[which] for part in field)) for field in self.fields]
        copies = self.is_copy[which], self.is_rough_copy[which]
        return Compared(self.pairs[which], self.cosine[which], fields, *copies)

    def in_crowds(self, which: Any) -> "Compared":
        """A record that has very many rough copies is taken to match them."""
        return self._replace(is_copy=self.is_copy | (self.is_rough_copy & which))


@dataclass
class TableStats:
    """What is usual in a table."""

    missing: list[str]  # Further values for "not known".
    texts: list[TextStats]
    vectors: list[VectorStats]
    rarity: Lookup  # Of the tokens of whole records,
    tokens: float  # and how many a typical record has.
    left_out: dict[str, str]  # Columns, with the reason.
    information: float = 0.0  # What the fields of a typical record say.

    def known_columns(self) -> set[str]:
        fields: list[Any] = [*self.texts, *self.vectors]
        return {*self.left_out, *(name for own in fields for name in own.columns)}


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
        present = [own.present for own in self.texts]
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
        self.fields: list[TextField | VectorField] = [*self._texts, *self._vectors]

    def __len__(self) -> int:
        return len(self._whole)

    def add(self, table: Table) -> None:
        """Columns that it has never seen count among any other columns."""
        stats, texts = self.stats, []
        new = sorted(table.columns.keys() - stats.known_columns())
        for own, field in zip(stats.texts, self._texts, strict=True):
            sources = table.texts(own.columns + new * (own.name == OTHERS))
            sources = [without_placeholders(cells, stats.missing)[0] for cells in sources]
            texts.append(Cells(sources, field.kind))
        vectors = [table.vectors(own.columns, len(own.gain)) for own in stats.vectors]
        self._add(Prepared.of(table.size, texts, vectors))

    def _add(self, records: Prepared) -> None:
        for text, cells in zip(self._texts, records.texts, strict=True):
            text.add(cells)
        for field, vectors in zip(self._vectors, records.vectors, strict=True):
            field.add(vectors)
        fullness = records.whole.sizes / (_NEARLY_EMPTY * self.stats.tokens + 1e-9)
        self._whole.add(records.whole, np.sqrt(np.minimum(fullness, 1)))
        self._is_filled.extend(records.information(self.stats) > self.stats.information / 2)

    def compare(self, pairs: Ints) -> Compared:
        each: Any = on_all_cores if len(pairs) >= _WORTH_THREADS else map
        fields = list(each(lambda field: field.compare(pairs), self.fields))
        cosine = self._whole.products(pairs)
        if vectors := fields[len(self._texts) :]:
            # Where a pair has them, they are half of the whole, or more if the text says less.
            texts, told = (
                sum(own.frequencies.information for own in kind) + 1e-3
                for kind in (self.stats.texts, self.stats.vectors)
            )
            weight = max(1, told / texts)
            has = np.mean([own.level != MISSING for own in vectors], axis=0)
            theirs = np.mean([own.edit for own in vectors], axis=0)
            cosine = (cosine + weight * theirs) / (1 + weight * has)
        return Compared(pairs, cosine, fields, *self._copies(pairs, fields))

    def _copies(self, pairs: Ints, fields: list[Comparison]) -> tuple[Array, Array]:
        is_copy = np.asarray(self._is_filled.values[pairs].all(axis=1))
        is_rough = is_copy.copy()
        for own in fields:
            if not is_rough.any():
                break
            is_equal = (own.level >= EQUAL) & ~own.is_lone
            is_copy &= is_equal
            is_rough &= is_equal | own.is_close
        return is_copy, is_rough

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
