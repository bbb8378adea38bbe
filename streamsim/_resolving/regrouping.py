"""Forming some entities afresh, as `dedupe` would."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import logit

from .._base.locking import Lock
from .._base.types import Floats, Ints
from .._tables.columns.table import Table
from .._tables.entities.constraints import consistent
from .._tables.entities.joining import Entities
from .._tables.entities.membership import Membership
from .._tables.pairs import NO_PAIRS, are_among, distinct_pairs, keys_of
from .._tables.scoring.labels import Labels
from .._tables.scoring.scorer import PairScores
from .label_book import LabelBook
from .record_index import RecordIndex
from .rule_book import RuleBook


@dataclass
class _Neighbourhood(PairScores):
    """Some stored records as a table, with the candidates that they already have."""

    table: Table
    pairs: Ints
    log_odds: Floats
    places: Ints
    score_places: Callable[[Ints], Floats]

    def score(self, pairs: Ints) -> Floats:
        return self.score_places(self.places[pairs])


@dataclass
class Regrouper:
    index: RecordIndex
    membership: Membership
    book: LabelBook
    rules: RuleBook
    score: Callable[[Ints], Floats]
    threshold: float
    lock: Lock  # It is held for the changes, and not for the work that leads to them.

    def regroup(self, entities: set[int], changed: int | None = None) -> None:
        """These entities may split. Others may gain records or merge, but stay whole.

        A `changed` record takes part even if it has no entity yet, and loses any tie for an id.
        """
        members, entity_at = self.membership.members, self.membership.entity
        inner = sorted({place for entity in entities for place in members[entity]} - {changed})
        inner += [] if changed is None else [changed]
        pairs = self.index.candidate_pairs(inner)
        if self.rules:  # Records that came with this one may have no entity yet.
            pairs = pairs[[p in entity_at or p == changed for p in pairs[:, 1].tolist()]]
        log_odds = self.score(pairs)
        # A record's own candidates may have gone, so each is also paired with its entity's next.
        ring = [pair for entity in sorted(entities) for pair in pairwise(sorted(members[entity]))]
        further = distinct_pairs(np.array(ring, np.int64).reshape(-1, 2), without=np.sort(pairs))
        pairs, log_odds = np.vstack([pairs, further]), np.append(log_odds, self.score(further))
        linked = set(pairs[log_odds > logit(self.threshold), 1].tolist()).difference(inner)
        outer = [sorted(members[entity]) for entity in sorted({entity_at[p] for p in linked})]
        places = np.array([*inner, *(place for own in outer for place in own)], np.int64)
        if not len(places):
            return
        rows = {place: row for row, place in enumerate(places.tolist())}
        pairs = np.sort(
            np.array([rows.get(p, -1) for p in pairs.ravel().tolist()], int).reshape(-1, 2)
        )
        once = np.unique(keys_of(pairs), return_index=True)[1]
        once = once[pairs[once, 0] >= 0]
        near = _Neighbourhood(
            Table.unnamed(len(rows), {}), pairs[once], log_odds[once], places, self.score
        )
        whole = [(rows[own[0]], rows[place]) for own in outer for place in own[1:]]
        self.form(near, rows, np.array(whole, np.int64).reshape(-1, 2))

    def form(self, scorer: PairScores, rows: dict[int, int], together: Ints = NO_PAIRS) -> None:
        """Give entities to the records of a scorer's table, whose `rows` come by their places."""
        ruling = self.rules.ruling(list(rows))
        found = Entities(scorer, self._binding(rows), self.threshold, ruling, together)
        groups: dict[int, list[int]] = {}
        for place, number in zip(rows, found.numbers.tolist(), strict=True):
            groups.setdefault(number, []).append(place)
        sureness = dict(zip(rows, found.confidence().tolist(), strict=True))
        with self.lock:
            self.membership.regroup(groups.values(), sureness)

    def _binding(self, rows: dict[int, int]) -> Labels:
        """The labels among a table's records. Those that later ones contradict go for good."""
        names = [str(self.index.records[place].id) for place in rows]
        table = Table(np.array(names, object), np.zeros(len(rows), int))
        named = self.book.among({*names})
        given = self.book.as_rows(named, lambda name: rows[self.index.places[name]])
        kept = consistent(given, table, one_to_one=False)
        with self.lock:
            for place in np.flatnonzero(~are_among(given.pairs, kept.pairs)):
                self.book.drop(named[place])
        return kept
