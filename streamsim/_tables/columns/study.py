"""A study of a table: each column's kind, and what is usual in it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.types import Array, Ints
from ..pairs import distinct_pairs
from .comparer import Compared, Comparer, Prepared, TableStats
from .fillers import fillers
from .grouping import Grouping, grouped
from .kinds import KINDS
from .placeholders import without_placeholders
from .table import Table
from .text_field import Cells, TextColumn, TextStats
from .token_vectors import rarity_among
from .vector_field import VectorStats, digests_of
from .words import word_weights

_CHANCE_PAIRS = 2000, 50_000  # At least and at most.


class Study(Comparer):
    """A table's records, to be compared by what they themselves show to be usual.

    Records that are equal in every field count as one.
    """

    def __init__(self, table: Table, missing: Sequence[str]) -> None:
        """`missing` is further values for "not known"."""
        self.table, self.placeholders, groups = table, Counter[str](), grouped(table)
        self._missing, self._left_out = list(missing), groups.left_out
        self._columns = self._read(groups)
        self._points = {n: (own[0], table.vectors(*own)) for n, own in groups.vectors.items()}
        self._take_stock()

    def _read(self, groups: Grouping) -> dict[str, tuple[TextColumn, Cells]]:
        table, columns, texts = self.table, dict[str, tuple[TextColumn, Cells]](), {}
        for name, parts in groups.texts.items():
            each = [without_placeholders(own, self._missing) for own in table.texts(parts)]
            self.placeholders += sum((found for _, found in each), Counter())
            texts[name] = sources = [cells for cells, _ in each]
            column = TextColumn.guessed(table, name, parts, groups.kinds.get(name), sources)
            if (cells := column.cells(sources)).values.any():
                columns[name] = column, cells
            else:
                self._left_out |= dict.fromkeys(parts, "empty")
        for name, (column, cells) in columns.items():
            if KINDS[column.kind].has_fillers:
                column.fillers = fillers(cells, [c for _, c in columns.values() if c is not cells])
            if column.fillers:
                found = cells.spelling[np.isin(cells.values, column.fillers)]
                self.placeholders.update(cells.texts[place] for place in found)
                columns[name] = column, column.cells(texts[name])
        return columns

    def leave_out(self, names: Sequence[str], reason: str) -> None:
        """Go on as if the table lacked these fields."""
        for name in names:
            parts = self._columns.pop(name)[0].columns
            self._left_out |= dict.fromkeys(parts, reason)
        self._take_stock()

    def _take_stock(self) -> None:
        table, cells = self.table, [own for _, own in self._columns.values()]
        vectors = [own for _, own in self._points.values()]
        self.originals = _originals(
            table, [*(own.values for own in cells), *map(digests_of, vectors)]
        )
        rows = np.flatnonzero(are_first := self.originals == np.arange(len(self.originals)))
        self.sides = [own[are_first[own]] for own in (table.left, table.right)]
        random, count = np.random.default_rng(0), np.clip(5 * len(rows), *_CHANCE_PAIRS)
        chance = distinct_pairs(np.column_stack([random.choice(s, count) for s in self.sides]))
        records = Prepared.of(len(are_first), cells, vectors)
        stats = TableStats(
            self._missing,
            [TextStats.of(*own, rows, chance) for own in self._columns.values()],
            [VectorStats.of(name, parts, own[rows]) for name, (parts, own) in self._points.items()],
            rarity_among(records.whole, are_first),
            float(min(np.median(records.whole.sizes[side]) for side in self.sides)),
            self._left_out,
            word_weights([(own.words, own.copies(rows)) for own in cells], len(rows)),
        )
        stats.information = float(np.median(records.information(stats)[rows]))
        super().__init__(stats)
        self._add(records)
        self._chance = chance
        self.chance_levels = np.array([field.compare(chance).level for field in self.fields])

    def copies(self) -> Ints:
        """Pairs of each record that has copies with each of those."""
        rows = np.flatnonzero(self.originals[: self.table.size] != np.arange(self.table.size))
        return np.column_stack([self.originals[rows], rows])

    def strangers(self) -> Compared:
        """Some random pairs that are less alike than most."""
        drawn = self.compare(self._chance[:: 1 + len(self._chance) // 1000])
        return drawn.only(drawn.cosine.argsort(kind="stable")[: len(drawn.pairs) // 2])

    def search_keys(self) -> tuple[Any, list[Any], list[Array]]:
        """Sparse rows of the whole text, those of each field by how much it tells, and vectors."""
        by_field = [
            field.search_vectors() * np.float32(stats.frequencies.information + 1e-3) ** 0.5
            for field, stats in zip(self._texts, self.stats.texts, strict=True)
        ]
        return self._whole.matrix(), by_field, [field.points.values for field in self._vectors]


def _originals(table: Table, columns: Sequence[Ints]) -> Ints:
    """For each record, the first of its source that is equal to it in every column of digests."""
    keys = np.append(table.sources, np.full(table.extra, -1))
    for digests in columns:
        keys = keys * 1_000_003 + digests
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    found: Ints = firsts[places]
    return found
