"""A study of a table: what is usual in it, and which of its records are worth comparing."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._base.cores import slices
from .._base.types import Ints
from .._feeding.candidates import ByPoints, Finder
from .._inputs.records import Rows
from .comparer import Comparer, Norms, Prepared
from .dates import months_first
from .fields import VectorNorms
from .pairs import distinct_pairs
from .placeholders import without_placeholders
from .sparse_search import at_unit_length, nearest
from .table import Table
from .text_field import Cells, TextNorms
from .token_vectors import rarity_among

_CHANCE_PAIRS = 60_000
_MOST_FOR_VECTORS = 100_000  # Records. Searching vectors takes time by the square of their number.


class Study(Comparer):
    """A table's records, under the norms that they themselves show."""

    def __init__(self, table: Table, missing: Sequence[str]) -> None:
        """`missing` is further values for "not known"."""
        self.table, self.placeholders = table, Counter[str]()
        random = np.random.default_rng(0)
        drawn = [random.choice(rows, _CHANCE_PAIRS) for rows in (table.left, table.right)]
        chance, texts, columns = distinct_pairs(np.column_stack(drawn)), [], []
        for name, written in table.text_columns().items():
            cells, found = without_placeholders(written, missing)
            self.placeholders += found
            order = months_first([cells[: table.split], cells[table.split :]])
            columns.append(Cells(cells, table.split, order))
            texts.append(TextNorms.of(name, order, columns[-1], chance))
        vectors = table.vector_columns()
        records = Prepared.of(len(table.rows), columns, list(vectors.values()))
        tokens = float(min(np.median(records.whole.sizes[r]) for r in (table.left, table.right)))
        of_vectors = [VectorNorms.of(*column) for column in vectors.items()]
        norms = Norms(list(missing), texts, of_vectors, rarity_among(records.whole), tokens)
        norms.information = float(np.median(records.information(norms)))
        super().__init__(norms)
        self._add(records)
        self.chance = self.compare(chance)

    @cached_property
    def _searched(self) -> list[Any]:
        whole, each = self._whole.matrix(), zip(self._texts, self.norms.texts, strict=True)
        by_field = [
            field.search_vectors() * np.float32(norms.frequencies.information + 1e-3) ** 0.5
            for field, norms in each
        ]
        return [whole, at_unit_length(sparse.hstack(by_field, format="csr"))] if by_field else []

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        """Pairs of each query with its k nearest targets, by each of several searches.

        One is by the whole text. In another each field counts by how much it tells, which finds
        records that agree on one short field. Each vector has its own.
        """
        found = [nearest(rows, queries, targets, k) for rows in self._searched]
        for field in self._vectors if len(targets) <= _MOST_FOR_VECTORS else ():
            items = Rows.numeric(field.points.values.astype(float))
            found.append(found_by(ByPoints(None, items[targets]), items, queries, targets, k))
        return distinct_pairs(*found)


def found_by(finder: Finder, items: Rows, queries: Ints, targets: Ints, k: int) -> Ints:
    """Pairs of each query with the k targets that a finder among those gives."""
    spans = slices(len(queries), 2000)
    places = np.vstack(
        [np.empty((0, k), int), *(finder.nearest(items[queries[s]], k) for s in spans)]
    )
    return np.column_stack([queries.repeat(k), targets[places.ravel()]])[places.ravel() >= 0]
