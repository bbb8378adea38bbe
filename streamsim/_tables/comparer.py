"""Comparing records, as a whole and field by field, under the norms of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.cores import on_all_cores
from .._base.growing import Growing
from .._base.types import Array, Floats, Ints
from .._inputs.tokens import Tokens, united
from .fields import EQUAL, MISSING, Comparison, Field, VectorField, VectorNorms
from .placeholders import without_placeholders
from .table import Table
from .text_field import Cells, TextField, TextNorms
from .token_vectors import Lookup, TokenVectors

# A record with less text than this share of a typical one's can't reach a cosine of 1.
_NEARLY_EMPTY = 0.7
_ROUGHLY = 0.8  # The least edit similarity of a rough copy.
_WORTH_THREADS = 5000  # Pairs.


class Compared(NamedTuple):
    """Some pairs, with the cosine of their whole records and a comparison of each field."""

    pairs: Ints
    cosine: Array
    fields: list[Comparison]

    def only(self, which: Array | slice) -> "Compared":
        fields = [Comparison(*(part[which] for part in field)) for field in self.fields]
        return Compared(self.pairs[which], self.cosine[which], fields)


@dataclass
class Norms:
    """What is usual in a table."""

    missing: list[str]  # Further values for "not known".
    texts: list[TextNorms]
    vectors: list[VectorNorms]
    rarity: Lookup  # Of the tokens of whole records,
    tokens: float  # and how many a typical record has.
    information: float = 0.0  # What the fields of a typical record say.


class Prepared(NamedTuple):
    """Some records, column by column."""

    texts: Sequence[Cells]
    vectors: Sequence[Floats]
    whole: Tokens

    @classmethod
    def of(cls, count: int, texts: Sequence[Cells], vectors: Sequence[Floats]) -> "Prepared":
        return cls(texts, vectors, united(count, [(own.tokens, own.spelling) for own in texts]))

    def information(self, norms: Norms) -> Floats:
        """What the fields that each record has say, as a rule."""
        present = [own.present for own in self.texts]
        present += [~np.isnan(own).all(axis=1) for own in self.vectors]
        fields: list[Any] = [*norms.texts, *norms.vectors]
        told = np.zeros(len(self.whole.sizes))
        for has, field in zip(present, fields, strict=True):
            told += has * (field.frequencies.information + 0.1)
        return told


class Comparer:
    """Records that can be compared. They are numbered from 0, as they are added."""

    def __init__(self, norms: Norms) -> None:
        self.norms, self._whole, self._is_filled = norms, TokenVectors(norms.rarity), Growing(bool)
        self._texts = list(map(TextField, norms.texts))
        self._vectors = list(map(VectorField, norms.vectors))
        self.fields: list[Field] = [*self._texts, *self._vectors]

    def __len__(self) -> int:
        return len(self._whole)

    def add(self, table: Table) -> None:
        """One table's records, with the numbers that the studied one had, in the same order."""
        written, norms, texts = table.text_columns(), self.norms, []
        for own in norms.texts:
            cells = written.get(own.name, [""] * table.size)
            texts.append(Cells(without_placeholders(cells, norms.missing)[0], 0, own.months_first))
        self._add(Prepared.of(table.size, texts, list(table.vector_columns().values())))

    def _add(self, records: Prepared) -> None:
        for text, cells in zip(self._texts, records.texts, strict=True):
            text.add(cells)
        for field, vectors in zip(self._vectors, records.vectors, strict=True):
            field.add(vectors)
        fullness = records.whole.sizes / (_NEARLY_EMPTY * self.norms.tokens + 1e-9)
        self._whole.add(records.whole, np.sqrt(np.minimum(fullness, 1)))
        self._is_filled.extend(records.information(self.norms) > self.norms.information / 2)

    def compare(self, pairs: Ints) -> Compared:
        each: Any = on_all_cores if len(pairs) >= _WORTH_THREADS else map
        fields = list(each(lambda field: field.compare(pairs), self.fields))
        cosine = self._whole.products(pairs)
        if vectors := fields[len(self._texts) :]:
            # Where a pair has them, they are half of the whole, or more if the text says less.
            texts, told = (
                sum(own.frequencies.information for own in kind) + 1e-3
                for kind in (self.norms.texts, self.norms.vectors)
            )
            weight = max(1, told / texts)
            has = np.mean([own.level != MISSING for own in vectors], axis=0)
            theirs = np.mean([own.edit for own in vectors], axis=0)
            cosine = (cosine + weight * theirs) / (1 + weight * has)
        return Compared(pairs, cosine, fields)

    def are_copies(self, compared: Compared, roughly: Array | bool) -> Array:
        """Which pairs are equal in every field, and hold at least half of what is usual.

        Where `roughly`, a field's letters may differ by a typo or two, though not its digits.
        """
        are_copies = np.asarray(self._is_filled.values[compared.pairs].all(axis=1))
        for own in compared.fields:
            if not are_copies.any():
                break
            is_close = roughly & (own.edit >= _ROUGHLY) & own.same_digits
            are_copies &= ((own.level >= EQUAL) & ~own.is_lone) | is_close
        return are_copies
