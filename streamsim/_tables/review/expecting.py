"""The pairwise F1 that a result would have, if its scorer's probabilities are right."""

import numpy as np

from ..entities.clustering import Clustering, beyond_chance
from ..entities.links import Links
from ..pairs import are_among


def _f1(right: float, found: float, missed: float) -> float:
    """With one pair that is surely right, so that a table with no matches is no failure."""
    return float(2 * (right + 1) / (found + right + missed + 2))


def f1_of_links(found: Links, candidates: Links) -> float:
    missed = candidates.probability[~are_among(candidates.pairs, found.pairs)]
    return _f1(found.probability.sum(), len(found.pairs), beyond_chance(missed).sum())


def f1_of_entities(entities: Clustering) -> float:
    """The pairs that were scored between two entities, or within one, stand for all of those."""
    (groups, chances), sizes = entities.blocks(), np.bincount(entities.numbers)
    a, b = groups.T
    within = (sizes[a] * (sizes[a] - 1) / 2)[a == b]
    missed = (sizes[a] * sizes[b] * chances)[a != b].sum()
    return _f1(within @ chances[a == b], within.sum(), missed)
