"""A study of a table: its fields, how any two records compare, and which are worth comparing."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.cores import on_all_cores, slices
from .._base.types import Array, Ints
from .._feeding.candidates import ByPoints, Finder
from .._inputs.records import Rows
from .dates import in_one_spelling
from .fields import EQUAL, Comparison, Field, TextField, VectorField
from .pairs import distinct_pairs
from .placeholders import without_placeholders
from .table import Table
from .token_vectors import nearest, products, shortened, tf_idf, tokens_in

_CHANCE_PAIRS = 60_000
# A record with less text than this share of a typical one's can't reach a cosine of 1.
_NEARLY_EMPTY = 0.7
_ROUGHLY = 0.8  # The least edit similarity of a rough copy.
_MOST_FOR_VECTORS = 100_000  # Records. Searching vectors takes time by the square of their number.


class Compared(NamedTuple):
    """Some pairs, with the cosine of their whole records and a comparison of each field."""

    pairs: Ints
    cosine: Array
    fields: list[Comparison]

    def only(self, which: Array | slice) -> "Compared":
        fields = [Comparison(*(part[which] for part in field)) for field in self.fields]
        return Compared(self.pairs[which], self.cosine[which], fields)


class Study:
    """What a table shows of itself with no labels. `missing` is further values for "not known"."""

    def __init__(self, table: Table, missing: Collection[str]) -> None:
        self.table, self.placeholders = table, Counter[str]()
        random = np.random.default_rng(0)
        drawn = [random.choice(rows, _CHANCE_PAIRS) for rows in (table.left, table.right)]
        chance, self._texts = distinct_pairs(np.column_stack(drawn)), list[TextField]()
        for name, written in table.text_columns().items():
            cells, found = without_placeholders(written, missing)
            self.placeholders += found
            dates = in_one_spelling([cells[: table.split], cells[table.split :]])
            self._texts.append(TextField(name, dates or cells, bool(dates), chance))
        self._vectors = [VectorField(*column) for column in table.vector_columns().items()]
        self.fields: list[Field] = [*self._texts, *self._vectors]

        whole = tf_idf(sum((f.tokens() for f in self._texts), tokens_in([""] * len(table.rows))))
        sizes = np.diff(whole.indptr)
        typical = min(np.median(sizes[rows]) for rows in (table.left, table.right))
        self._whole = shortened(whole, np.sqrt(sizes / (_NEARLY_EMPTY * typical + 1e-9)).clip(0, 1))
        by_field = [
            f.search_vectors() * np.float32(f.information + 1e-3) ** 0.5 for f in self._texts
        ]
        self._by_field = shortened(sparse.hstack(by_field or [whole], format="csr"))
        filled = sum(field.present * (field.information + 0.1) for field in self.fields)
        self._is_filled = np.asarray(filled > np.median(filled) / 2)
        self.chance = self.compare(chance)

    def compare(self, pairs: Ints) -> Compared:
        fields = on_all_cores(lambda field: field.compare(pairs), self.fields)
        cosine = products(self._whole, pairs)
        if self._vectors:  # Where a pair has them, they are half of the whole.
            has = np.mean([field.present[pairs].all(axis=1) for field in self._vectors], axis=0)
            theirs = np.mean([own.edit for own in fields[len(self._texts) :]], axis=0)
            cosine = (cosine + theirs) / (1 + has)
        return Compared(pairs, cosine, fields)

    def are_copies(self, compared: Compared, roughly: Array | bool) -> Array:
        """Which pairs are equal in every field, and hold at least half of what is usual.

        Where `roughly`, a field's letters may differ by a typo or two, though not its digits.
        """
        are_copies: Any = self._is_filled[compared.pairs].all(axis=1)
        for field, own in zip(self.fields, compared.fields, strict=True):
            agrees = (own.level == EQUAL) | ~field.present[compared.pairs].any(axis=1)
            ours, theirs = field.digits[compared.pairs].T
            are_copies &= agrees | (roughly & (own.edit >= _ROUGHLY) & (ours == theirs))
        return np.asarray(are_copies)

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        """Pairs of each query with its k nearest targets, by each of several searches.

        One is by the whole text. In another each field counts by how much it tells, which finds
        records that agree on one short field. Each vector has its own.
        """
        found = [nearest(rows, queries, targets, k) for rows in (self._whole, self._by_field)]
        for field in self._vectors if len(targets) <= _MOST_FOR_VECTORS else ():
            items = Rows.numeric(field.points.astype(float))
            found.append(found_by(ByPoints(None, items[targets]), items, queries, targets, k))
        return distinct_pairs(*found)


def found_by(finder: Finder, items: Rows, queries: Ints, targets: Ints, k: int) -> Ints:
    """Pairs of each query with the k targets that a finder among those gives."""
    spans = slices(len(queries), 2000)
    places = np.vstack(
        [np.empty((0, k), int), *(finder.nearest(items[queries[s]], k) for s in spans)]
    )
    return np.column_stack([queries.repeat(k), targets[places.ravel()]])[places.ravel() >= 0]
