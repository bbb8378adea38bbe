"""Rules that users set for entities, and what they come to for some records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ..._base.types import Array, Ints
from ..._inputs.names import bare
from ..columns.grouping import grouped
from ..columns.table import Table
from ..columns.text_field import TextColumn
from ..pairs import distinct_pairs

MIXED = 2  # The mark of a group that labels have given several. No digest is even.
_MOST_TRIED = 100  # Groups with one value, that rules keep apart, which another tries to join.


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

    def matches(self, groups: Ints, parted: Ints) -> Ints:
        """Pairs that join these groups by their keys, unless marks or `parted` pairs forbid it."""
        if not self.keys.size:
            return distinct_pairs()
        joiner = _Joiner(marks_of_groups(self.marks, groups, len(groups)), groups[parted])
        found = list[tuple[int, int]]()
        for keys in self.keys.T:
            holders = defaultdict[int, list[int]](list)
            for row in np.flatnonzero(keys).tolist():
                holders[keys[row]].append(row)
            for rows in (own for own in holders.values() if len(own) > 1):
                found += joiner.join_all(rows, groups[rows].tolist())
        return distinct_pairs(np.array(found, np.int64).reshape(-1, 2))


class _Joiner:
    """A union-find of groups, each with its marks and the groups that it is parted from."""

    def __init__(self, marks: Array, parted: Ints) -> None:
        self._marks, self._parent = marks.tolist(), list(range(len(marks)))
        self._parted = defaultdict[int, list[int]](list)
        for a, b in parted.tolist():
            self._parted[a].append(b)
            self._parted[b].append(a)

    def _root(self, group: int) -> int:
        while (parent := self._parent[group]) != group:
            self._parent[group], group = self._parent[parent], parent
        return group

    def _join(self, a: int, b: int) -> bool:
        """Whether they are one now."""
        if (a := self._root(a)) == (b := self._root(b)):
            return True
        both = list(zip(self._marks[a], self._marks[b], strict=True))
        if any(x and y and (x != y or x == MIXED) for x, y in both):
            return False
        if a in map(self._root, self._parted.get(b, ())):
            return False
        self._parent[b], self._marks[a] = a, [x or y for x, y in both]
        self._parted[a] += self._parted.pop(b, ())
        return True

    def join_all(self, rows: list[int], groups: list[int]) -> Iterable[tuple[int, int]]:
        """Each row joins one before it, if it may. Yield those pairs."""
        homes, by_marks = list[int](), dict[tuple[int, ...], int]()
        for place, group in enumerate(groups):
            first = by_marks.setdefault(tuple(self._marks[self._root(group)]), place)
            tried = [first] * (first != place) + homes[:-_MOST_TRIED:-1]
            home = next((own for own in tried if self._join(groups[own], group)), None)
            if home is None:
                homes.append(place)
            else:
                yield rows[home], rows[place]
