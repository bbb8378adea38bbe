"""When a resolver studies its records again, and which of them it studies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._inputs.names import bare
from .._tables.candidates.search import CANDIDATES
from .._tables.columns.cells import columns_of
from .._tables.columns.study import Study
from .._tables.columns.table import Table
from .._tables.entities.membership import Membership
from .._tables.scoring.table_scorer import TableScorer
from .label_book import LabelBook
from .record_index import RecordIndex

SAMPLE = 10_000  # The most records that are studied. So few are all given entities afresh.
_MOST_OF_AN_ENTITY, _MOST_LABELS = 500, 2000
_SPAN, _EVERY = 512, 256  # Beyond that, so many get a second look after each so many changes,
_SPANS_FOR_A_LABEL = 5  # and so many spans after each label.


@dataclass
class Schedule:
    """Counts of what has happened, and of when the next study is due. The clock plays no part."""

    changes: int = 0  # Records added, changed or removed.
    labels: int = 0  # Those that have come into force.
    label_number: int = 0
    next_changes: int = 1
    next_labels: int = 20
    looked_at: int | None = None  # The places that have had a second look, while some have not.
    short_wait: int = 0  # The changes between studies, while a new field keeps them closer.

    def room(self) -> int:
        """The changes until anything is due."""
        until_study = self.next_changes - self.changes
        until_look = _EVERY - self.changes % _EVERY
        return until_study if self.looked_at is None else min(until_study, until_look)

    def hasten(self, ahead: int, stored: int) -> None:
        """Bring the study forward, for a record of a new kind that is so many changes ahead.

        That study sees few such records, so the next ones come early too.
        """
        self.short_wait = 1 + stored // 50
        self.next_changes = min(self.next_changes, self.changes + ahead + stored // 50)

    def is_time_to_study(self) -> bool:
        return self.changes >= self.next_changes or self.labels >= self.next_labels

    def note_study(self, stored: int) -> None:
        if self.changes >= self.next_changes:
            usual = 2 * stored if stored > SAMPLE else 1 + stored
            self.short_wait = 3 * self.short_wait if 3 * self.short_wait < usual else 0
            self.next_changes = self.changes + (self.short_wait or usual)
        if self.labels >= self.next_labels:
            self.next_labels = 50 if self.labels < 50 else self.labels + max(50, self.labels // 10)
        self.looked_at = 0 if stored > SAMPLE else None

    def second_looks(self, places: int, is_label: bool) -> Iterator[range]:
        """The places whose entities are now to be formed afresh."""
        for _ in range(_SPANS_FOR_A_LABEL if is_label else self.changes % _EVERY == 0):
            if (start := self.looked_at) is not None:
                self.looked_at = start + _SPAN if start + _SPAN < places else None
                yield range(start, start + _SPAN)


def sample_of(index: RecordIndex, groups: Membership, seed: int) -> list[int]:
    """Whole entities, each as likely as any other. Single records would seldom meet their match."""
    if len(index) <= SAMPLE:
        return sorted(index.records)
    random, chosen = np.random.default_rng(seed), dict[int, list[int]]()
    places, count = random.choice(index.size, min(index.size, 20 * SAMPLE), replace=False), 0
    for place, chance in zip(places.tolist(), random.random(len(places)).tolist(), strict=True):
        entity = groups.entity.get(place)
        if entity and entity not in chosen and chance * len(groups.members[entity]) < 1:
            chosen[entity] = sorted(groups.members[entity])[:_MOST_OF_AN_ENTITY]
            if (count := count + len(chosen[entity])) >= SAMPLE:
                break
    return (
        sorted(place for own in chosen.values() for place in own) or sorted(index.records)[:SAMPLE]
    )


def studied(
    index: RecordIndex,
    groups: Membership,
    book: LabelBook,
    seed: int,
    missing: Sequence[str],
    kinds: Mapping[str, str],
) -> TableScorer | None:
    """A sample of the records, scored with their latest labels, if it has anything to compare."""
    if not (sample := sample_of(index, groups, seed)):
        return None
    rows = {place: row for row, place in enumerate(sample)}
    named = book.in_order(book.labels.keys() - book.waiting)[-_MOST_LABELS:]
    labels = book.as_rows(named, lambda name: rows.setdefault(index.places[name], len(rows)))
    table = Table.unnamed(len(rows), columns_of(list(map(index.fields, rows))))
    table.kinds = {
        name: kinds[key] for name in table.columns for key in kinds if bare(key) == bare(name)
    }
    study = Study(table, missing)
    return TableScorer(study, labels, False, CANDIDATES) if study.fields else None
