"""The state of a resolver, and what each record, removal and label does to it."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, starmap
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from .._base.types import Floats, Ints
from .._inputs.names import bare
from .._tables.entities.membership import Membership
from .._tables.entities.rules import Rules
from .._tables.scoring.model import TableModel
from .._tables.scoring.table_scorer import TableScorer
from .arrivals import Arrivals
from .fields import Fields, Id, packed
from .label_book import Label, LabelBook, Pair, pair_of
from .record_index import RecordIndex, Stored, keys_of
from .regrouping import Regrouper
from .rule_book import RuleBook
from .stored_scorer import StoredScorer
from .upkeep import Schedule, studied

_LARGE = 50  # Records. So large an entity is not formed afresh each time that one of them changes.
_AT_ONCE = 2000  # Records.


class Change(NamedTuple):
    """A record's new entity, which is None once the record is removed."""

    id: Id
    entity: int | None
    probability: float | None = None  # That it belongs there.


@dataclass
class Options:
    threshold: float = 0.5
    ignore: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)


class Resolution:
    """Each operation returns its changes. Those depend only on the operations so far, in order.

    One thread makes them. Others may read while they hold the `lock`, which studies don't hold.
    They will find that the newest records have no entity yet.
    """

    def __init__(
        self, options: Options, index: RecordIndex, membership: Membership, schedule: Schedule
    ) -> None:
        self.options, self.index, self.membership = options, index, membership
        self.schedule, self.book = schedule, LabelBook(index.places)
        self.rules = RuleBook(options.rules, options.missing, index, membership)
        self.scorer: StoredScorer | None = None
        self.unsaved = set[int]()  # Places.
        self.has_erased = False  # A record, since the last commit.
        self.lock = threading.RLock()

    @classmethod
    def empty(cls, options: Options, first_entity: int = 1) -> "Resolution":
        return cls(options, RecordIndex(), Membership(first_entity), Schedule())

    def summary(self) -> dict[str, int]:
        groups, waiting = self.membership, len(self.book.waiting)
        return {
            "records": len(self.index),
            "entities": len(groups.members),
            "largest_entity": groups.largest,
            "merges": groups.merges,
            "splits": groups.splits,
            "labels": len(self.book.labels) - waiting,
            "waiting_labels": waiting,
        }

    def refit(self) -> tuple[TableScorer | None, set[int]]:
        """Study the records. Return the study's scorer, and what `score_by` does."""
        parts, options = (self.index, self.membership, self.book), self.options
        if not (scorer := studied(*parts, self.schedule.changes, options.missing, options.kinds)):
            return None, self.score_by(None)
        model = TableModel.of(scorer, len(self.index))
        return scorer, self.score_by(replace(model, readers=options.rules.readers(scorer.table)))

    def score_by(self, model: TableModel | None) -> set[int]:
        """Return the records that its rules now read otherwise."""
        self.scorer = StoredScorer(model, self.index.fields, self.index.records) if model else None
        with self.lock:
            return self.rules.read_by(model.readers if model else None)

    def correct_kinds(self, kinds: Mapping[str, str]) -> list[Change]:
        """Say what some fields hold, and study the records again."""
        kept = {
            n: kind for n, kind in self.options.kinds.items() if bare(n) not in map(bare, kinds)
        }
        self.options.kinds, self.schedule.next_changes = kept | dict(kinds), self.schedule.changes
        return self._finished()

    def _score(self, pairs: Ints) -> Floats:
        if self.scorer and len(self.scorer.comparer) > 10_000 + 1.5 * len(self.index):
            self.score_by(self.scorer.model)  # Much of what it holds has changed or gone.
        return self.scorer.score(pairs) if self.scorer else np.full(len(pairs), -99.0)

    def _regrouper(self) -> Regrouper:
        parts = self.index, self.membership, self.book, self.rules
        return Regrouper(*parts, self._score, self.options.threshold, self.lock)

    def _regroup(self, entities: set[int], changed: int | None = None) -> None:
        self._regrouper().regroup(self.rules.closure(entities, changed), changed)

    def add(self, records: Sequence[tuple[Id, Fields]]) -> Iterator[Change]:
        """Records that are new are scored together, with the result of taking them singly."""
        run: dict[str, tuple[Id, Fields]] = {}
        for name, fields in records:
            key = str(name)
            if is_known := key in run or key in self.index.places or self.book.pairs_of(key):
                yield from self._add_new(run)
            if self.scorer and not self.scorer.knows(fields):
                self.schedule.hasten(len(run) + 1, len(self.index) + len(run) + 1)
            if is_known:
                with self.lock:
                    is_changed = self._replace(name, fields)
                yield from self._finished() if is_changed else ()
                continue
            run[key] = name, fields
            if len(run) >= min(self.schedule.room(), _AT_ONCE):
                yield from self._add_new(run)
        yield from self._add_new(run)

    def _add_new(self, run: dict[str, tuple[Id, Fields]]) -> Iterator[Change]:
        """It empties the run."""
        if not run:
            return
        places, near = [], []
        for (name, fields), keys in zip(
            run.values(), keys_of([f for _, f in run.values()]), strict=True
        ):
            with self.lock:
                near.append(self.index.search(keys))
                places.append(self.index.free_place())
                self.index.put(places[-1], Stored(name, packed(fields), near[-1].tobytes()), keys)
        run.clear()
        sizes = list(map(len, near))
        pairs = np.column_stack([np.repeat(places, sizes), np.concatenate(near)])
        log_odds = self._score(pairs)
        arrivals = Arrivals(pairs, log_odds, self._score, self.options.threshold)
        with self.lock:
            self.rules.read(places)
        for place in places:
            yield from self._changes()
            with self.lock:
                self._place(place, arrivals)
        self.schedule.changes += len(places)
        yield from self._finished()

    def _place(self, place: int, arrivals: Arrivals) -> None:
        """By its scores, unless a rule matches it with other records."""
        if not (partners := self.rules.partners(place)):
            return arrivals.place(place, self.membership, self._may_join)
        homes = {
            next((e for e in sorted(own) if self._may_join([e], place)), 0) for own in partners
        }
        if 0 in homes or not self._may_join(homes, place):
            return self._regroup(set(), place)
        self.membership.move(place, self.membership.merge(homes, 1.0), 1.0)

    def _may_join(self, entities: Collection[int], place: int | None = None) -> bool:
        are_parted = len(entities) > 1 and any(starmap(self._are_parted, combinations(entities, 2)))
        return not are_parted and self.rules.allow(entities, place)

    def _are_parted(self, one: int, other: int) -> bool:
        """Whether a label keeps two entities apart."""
        small, large = sorted(map(self.membership.members.__getitem__, (one, other)), key=len)
        names = (str(self.index.records[place].id) for place in small)
        pairs = (pair for name in names for pair in self.book.pairs_of(name))
        partners = (name for pair in pairs if not self.book.labels[pair].is_match for name in pair)
        return any(self.index.places.get(name) in large for name in partners)

    def _replace(self, name: Id, fields: Fields) -> bool:
        """Store a record that is here already, or that labels have waited for, if it is new."""
        old, text, groups = self.index.places.get(key := str(name)), packed(fields), self.membership
        if old is not None and self.index.records[old].fields == text:
            return False
        place = self.index.free_place() if old is None else self._take_out(old, frees=False)
        (keys,) = keys_of([fields])
        near = self.index.search(keys)
        self.index.put(place, Stored(name, text, near.tobytes()), keys)
        self.book.came_or_went(key)
        is_ruled_anew = bool(self.rules.read([place]))
        pairs = np.column_stack([np.full(len(near), place), near])
        log_odds, labelled = self._score(pairs), self.book.pairs_of(key)
        linked = {groups.entity[other] for other in near[log_odds > logit(self.options.threshold)]}
        own = set() if old is None else {groups.entity[old]}
        size = 0 if old is None else len(groups.members[groups.entity[old]])
        if self.rules and (is_ruled_anew if size else labelled):
            self.schedule.labels += 0 if size else len(labelled)
            self._regroup(own | self._entities_of(labelled), place)
        elif size == 0 or (size >= _LARGE and not (own <= linked or labelled)):
            arrivals = Arrivals(pairs, log_odds, self._score, self.options.threshold)
            self._place(place, arrivals)
            self.schedule.labels += len(labelled)
            for pair in self.book.in_order(set(labelled) - self.book.waiting):
                self._enforce(pair)
        elif size < _LARGE and linked != (own if size > 1 else set()):
            self._regroup(own, place)
        self.schedule.changes += 1
        return True

    def _entities_of(self, pairs: list[Pair]) -> set[int]:
        names = (name for pair in pairs for name in pair)
        places = (self.index.places.get(name, -1) for name in names)
        return {self.membership.entity[p] for p in places if p in self.membership.entity}

    def _take_out(self, place: int, frees: bool) -> int:
        self.index.take_out(place, frees)
        self.rules.forget(place)
        if self.scorer:
            self.scorer.forget(place)
        self.unsaved.add(place)
        return place

    def remove(self, name: Id) -> list[Change]:
        if (place := self.index.places.get(key := str(name))) is None:
            return []
        gone, entity = Change(self.index.records[place].id, None), self.membership.entity[place]
        with self.lock:
            self._take_out(place, frees=True)
            self.membership.take_out(place)
            self.book.came_or_went(key)
        self.has_erased = True
        size = len(self.membership.members.get(entity, ()))
        is_freed = size > 0 and bool(self.rules) and len(self.rules.closure({entity})) > 1
        if is_freed or (size > 1 and (size < _LARGE or self.book.pairs_of(key))):
            self._regroup({entity})
        self.schedule.changes += 1
        return [gone, *self._finished()]

    def label(self, left: Id, right: Id, is_match: bool) -> list[Change]:
        pair = pair_of(left, right)
        self.schedule.label_number += 1
        with self.lock:
            self.book.put(pair, Label(self.schedule.label_number, is_match))
            if pair in self.book.waiting:
                return []
            self._enforce(pair)
        self.schedule.labels += 1
        return self._finished(is_label=True)

    def _enforce(self, pair: Pair) -> None:
        if label := self.book.labels.get(pair):  # A later one may have overruled it.
            entities = self._entities_of([pair])
            if label.is_match and len(entities) == 2 and self._may_join(entities):
                self.membership.merge(entities, 1.0)
            elif (len(entities) == 1) != label.is_match:
                self._regroup(entities)

    def withdraw(self, left: Id, right: Id) -> list[Change]:
        """Take back any label of a pair."""
        if (pair := pair_of(left, right)) in self.book.labels:
            with self.lock:
                self.book.drop(pair)
            self._regroup(self._entities_of([pair]))
        return self._changes()

    def _finished(self, is_label: bool = False) -> list[Change]:
        """An operation's changes, with those of any study or second look that is now due."""
        index, groups = self.index, self.membership
        if self.schedule.is_time_to_study():
            self.schedule.note_study(len(index))
            scorer, reread = self.refit()
            if scorer and self.schedule.looked_at is None:  # The study was of them all.
                self._regrouper().form(scorer, {p: n for n, p in enumerate(sorted(index.records))})
            elif places := reread if scorer else index.records:
                self._regroup({groups.entity[place] for place in places})
        for span in self.schedule.second_looks(index.size, is_label):
            entities = {groups.entity[place] for place in span if place in groups.entity}
            self._regroup({e for e in entities if min(groups.members[e]) >= span.start})
        return self._changes()

    def _changes(self) -> list[Change]:
        groups, records = self.membership, self.index.records
        moves, groups.moves = groups.moves, {}
        self.unsaved.update(moves)
        return [
            Change(records[place].id, groups.entity[place], round(probability, 4))
            for place, (before, probability) in moves.items()
            if before != groups.entity[place]
        ]
