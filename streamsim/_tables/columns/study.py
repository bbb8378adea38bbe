"""A study of a table: each column's kind, and what is usual in it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.types import Array, Ints
from ..pairs import distinct_pairs
from .comparer import CROWD, Compared, Comparer, Prepared, TableStats
from .grouping import grouped
from .kinds import KINDS
from .placeholders import without_placeholders
from .table import Table
from .text_field import Cells, TextStats
from .token_vectors import rarity_among
from .vector_field import VectorStats

_CHANCE_PAIRS = 60_000


class Study(Comparer):
    """A table's records, to be compared by what they themselves show to be usual."""

    def __init__(self, table: Table, missing: Sequence[str]) -> None:
        """`missing` is further values for "not known"."""
        self.table, self.placeholders = table, Counter[str]()
        random, groups = np.random.default_rng(0), grouped(table)
        drawn = [random.choice(rows, _CHANCE_PAIRS) for rows in (table.left, table.right)]
        chance, texts, columns = distinct_pairs(np.column_stack(drawn)), [], []
        for name, parts in groups.texts.items():
            sources, found = zip(
                *(without_placeholders(own, missing) for own in table.texts(parts)), strict=True
            )
            self.placeholders += sum(found, Counter())
            if any(map(any, sources)):
                kind, settings = self._kind_of(name, list(sources))
                columns.append(Cells(sources, KINDS[kind](settings)))
                texts.append(TextStats.of((name, parts, kind, settings), columns[-1], chance))
            else:
                groups.left_out[name] = "empty"
        vectors = {name: table.vectors(*own) for name, own in groups.vectors.items()}
        records = Prepared.of(table.size + table.extra, columns, list(vectors.values()))
        tokens = float(min(np.median(records.whole.sizes[r]) for r in (table.left, table.right)))
        of_vectors = [VectorStats.of(n, groups.vectors[n][0], own) for n, own in vectors.items()]
        rarity = rarity_among(records.whole)
        stats = TableStats(list(missing), texts, of_vectors, rarity, tokens, groups.left_out)
        stats.information = float(np.median(records.information(stats)))
        super().__init__(stats)
        self._add(records)
        self._is_crowded = np.zeros(len(self), bool)
        self.chance = self.compare(chance)

    def _kind_of(self, name: str, sources: list[list[str]]) -> tuple[str, list[Any]]:
        decimals = list(self.table.decimals or "." * len(sources))
        for kind, own in () if name in self.table.as_text else KINDS.items():
            if (settings := own.recognise(name, sources, decimals)) is not None:
                return kind, settings
        return "text", []

    def compare(self, pairs: Ints) -> Compared:
        return super().compare(pairs).in_crowds(self._is_crowded[pairs].any(axis=1))

    def compare_candidates(self, pairs: Ints) -> Compared:
        """These also show which records have very many rough copies."""
        compared = super().compare(pairs)
        rough = pairs[compared.is_rough_copy].ravel()
        self._is_crowded = np.bincount(rough, minlength=len(self)) >= CROWD
        return compared.in_crowds(self._is_crowded[pairs].any(axis=1))

    def search_keys(self) -> tuple[Any, list[Any], list[Array]]:
        """Sparse rows of the whole text, those of each field by how much it tells, and vectors."""
        by_field = [
            field.search_vectors() * np.float32(stats.frequencies.information + 1e-3) ** 0.5
            for field, stats in zip(self._texts, self.stats.texts, strict=True)
        ]
        return self._whole.matrix(), by_field, [field.points.values for field in self._vectors]
