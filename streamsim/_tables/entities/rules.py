"""Rules that users set for entities, and what they come to for some records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._base.types import Array, Floats, Ints
from ..._inputs.names import bare
from ..._kernels.joining import join
from ..columns.grouping import grouped
from ..columns.table import Table
from ..columns.text_field import TextColumn
from ..pairs import distinct_pairs
from .links import Links

MIXED = 2  # The mark of a group that labels have given several. No digest is even.
NEVER = -1e12  # The score of a pair labelled "no", which no number of others can outweigh.
_MOST_RIVALS = 100  # Entities that share a key, and may take in further records that have it.


def names_in(given: Any) -> list[str]:
    """One name or several, as a list."""
    return [str(given)] if isinstance(given, str | int | float) else list(map(str, given))


@dataclass
class Rules:
    unique: list[str] = field(default_factory=list)  # Sources.
    match_on: list[list[str]] = field(default_factory=list)  # Each is some columns.
    must_agree: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, unique: Any, match_on: Any, must_agree: Any) -> Self:
        """In `match_on`, a name or a list of names is one rule, and a list of lists is several."""
        is_one = isinstance(match_on, str) or all(isinstance(own, str) for own in match_on)
        rules = map(names_in, [match_on] if is_one else match_on)
        return cls(names_in(unique), list(filter(None, rules)), names_in(must_agree))

    def __bool__(self) -> bool:
        return bool(self.unique or self.match_on or self.must_agree)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.must_agree, *(n for own in self.match_on for n in own)]))

    def readers(self, table: Table) -> list[TextColumn]:
        """For each of the `columns`. It takes in any that are lined up with it as a whole."""
        if not self.columns:
            return []
        groups, readers = grouped(table), []
        for name in self.columns:
            own = next((n for n in table.columns if bare(n) == bare(name)), name.casefold())
            lined = (n for n, parts in groups.texts.items() if own in parts and n in groups.kinds)
            whole = next((n for n in lined if " + " not in n), own)
            parts, kind = groups.texts.get(whole, [own]), groups.kinds.get(whole)
            readers.append(TextColumn.guessed(table, whole, parts, kind, table.texts(parts)))
        return readers

    def applied(
        self,
        table: Table,
        readers: list[TextColumn],
        missing: Sequence[str],
        sources: Array,
        rows: Ints,
    ) -> "Ruling":
        """To a table whose records have these `sources`, by name, and these distinct numbers."""
        read = (own.read(table, missing).values[: table.size] for own in readers)
        values = dict(zip(self.columns, read, strict=True))
        marks = [values[name] for name in self.must_agree]
        marks += [(2 * rows + 1) * (sources == name) for name in self.unique]
        keys = []
        for names in self.match_on:
            mixed = sum(values[name] * (1_000_003 + 2 * n) for n, name in enumerate(names))
            keys.append((mixed | 1) * np.all([values[name] for name in names], axis=0))
        return Ruling(
            *(np.array(own, np.int64).reshape(-1, table.size).T.copy() for own in (marks, keys))
        )


def clash(ours: Array, theirs: Array) -> Array:
    """For each rule, whether two rows of marks forbid one entity."""
    return np.asarray((ours != 0) & (theirs != 0) & ((ours != theirs) | (ours == MIXED)))


def marks_of_groups(marks: Array, groups: Ints, count: int) -> Array:
    """For each group and rule: its members' one mark, or 0, or `MIXED`."""
    found = np.zeros((count, marks.shape[1]), np.int64)
    for own, column in zip(marks.T, found.T, strict=True):
        rows = np.flatnonzero(own)
        column[groups[rows]] = own[rows]
        column[groups[rows][column[groups[rows]] != own[rows]]] = MIXED
    return found


class Ruling(NamedTuple):
    """Two arrays of records × rules, in which 0 is missing."""

    marks: Array  # An entity has only one. Those of `must_agree` come first, and then `unique`.
    keys: Array  # Records that have the same one match.

    @classmethod
    def none(cls, count: int) -> "Ruling":
        return cls(np.empty((count, 0), np.int64), np.empty((count, 0), np.int64))

    def forbids(self, pairs: Ints) -> Array:
        return np.asarray(clash(*self.marks[pairs.T]).any(axis=1))

    def equates(self, pairs: Ints) -> Array:
        """Pairs × rules: whether both records have the same key."""
        ours, theirs = self.keys[pairs.T]
        return np.asarray((ours == theirs) & (ours != 0))

    def join(self, groups: Ints, links: Ints, pairs: Ints, scores: Floats, cut: float) -> None:
        """Follow links, and join two `groups` if their `pairs` score over `cut` on average.

        Each group is named by one of its members. Marks keep groups apart.
        """
        count, (a, b) = len(groups), pairs.T
        both = np.append(scores, scores), (np.append(a, b), np.append(b, a))
        graph = sparse.csr_matrix(both, (count, count))
        marks = marks_of_groups(self.marks, groups, count)
        join(groups, links, graph.indptr, graph.indices, graph.data, cut, marks, MIXED)

    def match(self, groups: Ints, parted: Ints, scored: Links) -> Ints:
        """Join `groups` by their keys, unless marks or `parted` pairs forbid it. Return the links.

        Where that leaves a choice, the best scores come first.
        """
        found = []

        def refused(links: Ints) -> Ints:
            if len(links):
                scores = np.repeat([NEVER, 1], [len(parted), len(links)])
                self.join(groups, links, np.vstack([parted, links]), scores, 0.0)
            found.append(links[are_joined := np.equal(*groups[links.T])])
            return np.sort(links[~are_joined, 1])

        scored = scored.only(np.flatnonzero(self.equates(scored.pairs).any(axis=1)))
        refused(scored.pairs[np.argsort(-scored.log_odds, kind="stable")])
        for keys in self.keys.T:
            rows = np.flatnonzero(keys)
            refused(_with_firsts(rows, np.column_stack([keys, self.marks])))
            for _ in range(_MOST_RIVALS):
                if not len(rows := refused(_with_firsts(rows, keys))):
                    break
        return distinct_pairs(*found)


def _with_firsts(rows: Ints, values: Array) -> Ints:
    """Pairs of each of these rows with the first of them that has the same values."""
    _, firsts, which = np.unique(values[rows], True, True, axis=0)
    return distinct_pairs(np.column_stack([rows[firsts][which], rows]))
