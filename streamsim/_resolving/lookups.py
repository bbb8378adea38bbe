"""Questions to a resolver. They copy what they need, so any thread may ask them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.special import expit

from .._base.types import Floats, Ints
from .._tables.columns.cells import columns_of
from .._tables.columns.comparer import Comparer
from .._tables.columns.table import Table
from .._tables.columns.variants import PEERS, variants
from .._tables.entities.clustering import Clustering
from .._tables.entities.links import Links
from .._tables.pairs import distinct_pairs
from .._tables.review.explaining import Explainer
from .._tables.scoring.labels import Labels
from .._tables.scoring.model import TableModel
from .._tables.scoring.scorer import Doubts, Scorer
from .fields import Fields
from .record_index import keys_of
from .resolution import Resolution

_MOST_OF_AN_ENTITY = 3  # Its members that are compared with a record: the nearest.


def matches(resolution: Resolution, fields: Fields, k: int) -> list[tuple[int, float]]:
    """The likeliest entities for a record. Each one's probability is that of its best member."""
    index, entity_at, (keys,) = resolution.index, resolution.membership.entity, keys_of([fields])
    with resolution.lock:  # It is held throughout, so that the stream gives way.
        members = defaultdict[int, list[int]](list)
        for place in index.search(keys, more=min(5 * k, 500)).tolist():
            if place in entity_at:
                members[entity_at[place]].append(place)
        near = [place for own in members.values() for place in own[:_MOST_OF_AN_ENTITY]]
        if not (near and (scorer := resolution.scorer)):
            return []
        table = Table.unnamed(len(near) + 1, columns_of([fields, *map(index.fields, near)]))
        pairs = np.column_stack([np.zeros(len(near), int), 1 + np.arange(len(near))])
        log_odds, best = _ModelScorer(scorer.model, table, pairs).log_odds, dict[int, float]()
        for i in np.argsort(-log_odds, kind="stable"):
            best.setdefault(entity_at[near[i]], float(expit(log_odds[i])))
    return list(best.items())[:k]


def excerpt(resolution: Resolution, places: Iterable[int]) -> tuple[Explainer, Ints]:
    """The whole entities of some records as a table, and each row's entity.

    If those are few, some other records follow them, to show what strangers hold.
    """
    index, groups, book = resolution.index, resolution.membership, resolution.book
    if not (scorer := resolution.scorer):
        raise LookupError("the resolver has nothing to compare yet")
    with resolution.lock:
        own = {groups.entity[place] for place in places if place in groups.entity}
        members = [sorted(groups.members[entity]) for entity in sorted(own)]
        inner = [place for each in members for place in each]
        spread = range(0, index.size, 1 + index.size // PEERS) if len(inner) < PEERS else ()
        peers = (place for place in spread if place in groups.entity)
        rows = {place: row for row, place in enumerate(dict.fromkeys([*inner, *peers]))}
        stored, ruling = [index.records[p] for p in rows], resolution.rules.ruling(list(rows))
        entities, near = np.array([groups.entity[p] for p in rows]), index.candidate_pairs(inner)
        names = [str(record.id) for record in stored]
        labels = book.as_rows(book.among(set(names)), lambda name: rows[index.places[name]])
    ring = [place for each in members for pair in pairwise(each) for place in pair]
    pairs = np.array([rows.get(p, -1) for p in near.ravel().tolist() + ring], int).reshape(-1, 2)
    pairs = distinct_pairs(pairs[((pairs >= 0) & (pairs < len(inner))).all(axis=1)])
    columns = columns_of([json.loads(record.fields) for record in stored])
    table = Table(np.array(names, object), np.zeros(len(names), np.int64), columns)
    scores, numbers = _ModelScorer(scorer.model, table, pairs), np.unique(entities, False, True)[1]
    scored, no = Links(pairs, scores.log_odds), labels.pairs[~labels.are_matches]
    within = ruling._replace(keys=ruling.keys * (2 * numbers[:, None] + 1))  # Each entity's own.
    ruled = distinct_pairs(within.match(np.arange(len(names)), no, scored), without=labels.pairs)
    decided = Labels(ruled, np.ones(len(ruled), bool)).and_then(labels)
    found = Clustering(numbers, scored, decided, ruling)
    rules, threshold = resolution.options.rules, resolution.options.threshold
    return Explainer(scores, found, labels, rules, threshold, names.__getitem__), entities


class _ModelScorer(Scorer):
    """A resolver's model, for a table of some of its records, and some `pairs` of those."""

    def __init__(self, model: TableModel, table: Table, pairs: Ints) -> None:
        self._model, self._records, self.stats = model, Comparer(model.stats), model.stats
        self._records.add(table)
        self.table, self.pairs, self.log_odds = table, pairs, self.score(pairs)

    def score(self, pairs: Ints) -> Floats:
        return self._model.score(self._records, pairs)

    def doubts(self, pairs: Ints, log_odds: Floats) -> Doubts:
        compared = self._records.compare(pairs)
        return Doubts(
            log_odds, self._model.correction.features(compared, self._model.odds(compared))
        )

    def weights_of_fields(self, pair: Ints) -> Floats:
        log_odds = self._model.score(*variants(self._records, self.table, pair))
        return np.asarray(log_odds[0] - log_odds[1:])
