"""What is believed of some records, as the page shows it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from streamsim._base.checks import brief
from streamsim._base.types import Floats, Ints
from streamsim._resolving.label_book import Pair, pair_of
from streamsim._tables.columns.cells import text_of
from streamsim._tables.review.explaining import Evidence, Explainer

from .._matching.results import Columns

Answers = Mapping[Pair, bool | None]  # None takes one back.

_MOST_MEMBERS = 25  # Of an entity, that are shown.


@dataclass
class Findings:
    """A record's name is its id, after any source's name."""

    explainer: Explainer
    entity: Ints  # Each row's, as the result has it.

    def __post_init__(self) -> None:
        self.table, self.result = self.explainer.scorer.table, self.explainer.entities
        self.names = list(map(self.explainer.name, range(self.table.size)))
        self._rows = {name: row for row, name in enumerate(self.names)}

    def rows(self, names: Iterable[str]) -> list[int]:
        try:
            return [self._rows[name] for name in names]
        except KeyError as error:
            raise LookupError(f"no record has the id {brief(error.args[0])}") from None

    def side_by_side(self, pair: Pair) -> list[Evidence]:
        a, b = self.rows(pair)
        return self.explainer.side_by_side(a, b)

    def named(self, pairs: Ints) -> list[Pair]:
        return [pair_of(self.names[a], self.names[b]) for a, b in pairs.tolist()]

    def mates(self, row: int) -> list[int]:
        """The records of its entity, itself too."""
        return list(np.flatnonzero(self.entity == self.entity[row]).tolist())

    @cached_property
    def confidence(self) -> Floats:
        return self.result.confidence()

    @cached_property
    def _texts(self) -> list[str]:
        cells = (cell for own in self.table.texts(list(self.table.columns)) for cell in own)
        each = zip(self.names, cells, strict=False)
        return [f"{name} {text}".casefold() for name, text in each]

    def search(self, query: str) -> Ints:
        """One record of each entity that has all these words in a record, most doubtful first."""
        words, rows = query.casefold().split(), np.argsort(self.confidence, kind="stable")
        if words:
            hits = [row for row, text in enumerate(self._texts) if all(w in text for w in words)]
            rows = rows[np.isin(self.entity[rows], self.entity[hits])]
        return rows[np.sort(np.unique(self.entity[rows], return_index=True)[1])]

    def described(self, rows: Ints) -> list[dict[str, Any]]:
        """The entities of these records. Each has its most doubtful members, with their cells."""
        result, sureness, found = self.result, self.confidence, []
        near = np.isin(self.entity, self.entity[rows])[result.pairs].any(axis=1)
        pairs = result.pairs[near][np.argsort(-result.log_odds[near], kind="stable")]

        def member(row: int) -> dict[str, Any]:
            partners = pairs[(pairs == row).any(axis=1)].sum(axis=1) - row
            inside = self.entity[partners] == self.entity[row]
            return {
                "name": self.names[row],
                "confidence": sureness[row],
                "cells": {n: text_of(cell) for n, cell in self.table.record(row).items()},
                "partner": next((self.names[own] for own in partners[inside]), None),
                "rival": next((self.names[own] for own in partners[~inside]), None),
            }

        for row in rows.tolist():
            mates = sorted(self.mates(row), key=lambda own: sureness[own])
            members = list(map(member, mates[:_MOST_MEMBERS]))
            columns = [n for n in self.table.columns if any(n in own["cells"] for own in members)]
            found.append(
                {"id": self.entity[row], "size": len(mates), "members": members, "columns": columns}
            )
        return found


class Subject(Protocol):
    """What is reviewed: some tables, or a resolver's records."""

    has_columns: bool = False  # Its result can be had with the records' own.

    def title(self) -> str: ...

    def flags(self) -> str:
        """Those for what was set on the page, and is not stored."""
        return ""

    def has(self, pair: Pair) -> bool:
        """Whether both records are still there."""
        return True

    def answers(self) -> dict[Pair, bool]:
        """Oldest first."""

    def answer(self, answers: Answers) -> None:
        """Return once they will last."""

    def correct_kinds(self, kinds: Mapping[str, str]) -> None: ...

    def version(self) -> object:
        """It changes whenever the findings may have."""

    def learn(self, count: int, passed_over: Iterable[Pair]) -> tuple[Findings, list[Pair]]:
        """The findings by all the answers so far, and the best questions. This may be slow."""

    def about(self, known: Findings, names: Sequence[str] = (), query: str = "") -> Findings:
        """Findings that have these records, and those that a query finds."""
        return known

    def about_all(self, known: Findings) -> Findings:
        return known

    def result(self, full: bool) -> Columns:
        """As a command would write it."""

    def ids(self, pair: Pair) -> dict[str, Any]:
        """The cells that name a pair in a file."""
        return {"left_id": pair[0], "right_id": pair[1]}

    def name(self, id: Any, source: Any, side: int) -> str:
        """That of the record which some cells of a file mean."""
