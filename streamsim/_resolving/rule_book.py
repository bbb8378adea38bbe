"""What a resolver's rules come to for each of its records."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from .._base.growing import Growing
from .._tables.columns.cells import columns_of
from .._tables.columns.table import Table
from .._tables.columns.text_field import TextColumn
from .._tables.entities.membership import Membership
from .._tables.entities.rules import Rules, Ruling, clash, marks_of_groups
from .record_index import RecordIndex


class RuleBook:
    """A record's source is the part of its id before a colon. None of this is stored."""

    def __init__(
        self, rules: Rules, missing: Sequence[str], index: RecordIndex, groups: Membership
    ) -> None:
        self._rules, self._missing, self._index, self._groups = rules, missing, index, groups
        self._readers = self._unstudied = rules.readers(Table.unnamed(1, {}))
        self._marks = Growing(np.int64, len(rules.must_agree) + len(rules.unique))
        self._keys = Growing(np.int64, len(rules.match_on))
        self._holders = defaultdict[tuple[int, int], set[int]](set)  # Of each rule's each key.

    def __bool__(self) -> bool:
        return bool(self._rules)

    def ruling(self, places: Sequence[int]) -> Ruling:
        if not self:
            return Ruling.none(len(places))
        return Ruling(self._marks.values[places], self._keys.values[places])

    def _keys_of(self, place: int) -> list[tuple[int, int]]:
        keys = self._keys.values[place : place + 1].ravel().tolist()
        return [(rule, key) for rule, key in enumerate(keys) if key]

    def forget(self, place: int) -> None:
        for key in self._keys_of(place):
            self._holders[key].discard(place)
            if not self._holders[key]:
                del self._holders[key]

    def read(self, places: Sequence[int]) -> set[int]:
        """Take note of some stored records. Return those whose marks or keys have changed."""
        if not (self and places):
            return set()
        for own in self._marks, self._keys:
            own.extend(np.zeros((self._index.size - len(own), own.values.shape[1]), np.int64))
        table = Table.unnamed(len(places), columns_of(list(map(self._index.fields, places))))
        sources = np.array([str(self._index.records[p].id).partition(":")[0] for p in places])
        new = self._rules.applied(table, self._readers, self._missing, sources, np.array(places))
        differ = (np.hstack(new) != np.hstack(self.ruling(places))).any(axis=1)
        for place in places:
            self.forget(place)
        self._marks.values[places], self._keys.values[places] = new
        for place in places:
            for key in self._keys_of(place):
                self._holders[key].add(place)
        return set(np.array(places)[differ].tolist())

    def read_by(self, readers: list[TextColumn] | None) -> set[int]:
        """Read every record again, if a study has changed how. Return those that differ then."""
        readers = readers or self._unstudied
        is_new = readers != self._readers or not len(self._marks)
        self._readers = readers
        return self.read(sorted(self._index.records)) if is_new else set()

    def _holding(self, key: tuple[int, int], but: int | None = None) -> set[int]:
        entity_at = self._groups.entity
        return {entity_at[p] for p in self._holders[key] if p != but and p in entity_at}

    def partners(self, place: int) -> list[set[int]]:
        """For each key that a record shares, the entities of the others that have it."""
        return list(filter(None, (self._holding(key, place) for key in self._keys_of(place))))

    def closure(self, entities: set[int], place: int | None = None) -> set[int]:
        """With all that keys lead to, from these entities and from one more record."""
        found, seen = set(entities), set[tuple[int, int]]()
        waiting = self._members(entities) + ([] if place is None else [place])
        while waiting and self._holders:
            for key in set(self._keys_of(waiting.pop())) - seen:
                seen.add(key)
                waiting += self._members(new := self._holding(key) - found)
                found |= new
        return found

    def _members(self, entities: Iterable[int]) -> list[int]:
        return [place for entity in entities for place in self._groups.members[entity]]

    def allow(self, entities: Collection[int], place: int | None = None) -> bool:
        """Whether marks let some entities, and perhaps one more record, be one."""
        if not self._marks.values.shape[1]:
            return True
        parts = [list(self._groups.members[entity] - {place}) for entity in entities]
        parts += [] if place is None else [[place]]
        which = np.arange(len(parts)).repeat(list(map(len, parts)))
        marks = marks_of_groups(self._marks.values[np.hstack(parts).astype(int)], which, len(parts))
        return not any(clash(marks[n], marks[:n]).any() for n in range(len(parts)))
