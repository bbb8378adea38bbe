"""The pairs most worth labelling."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ..._base.types import Array, Ints
from ..scoring.scorer import Scorer

_MOST_CONSIDERED = 20_000
_STAKE, _VARIETY = 0.1, 0.25
_SURE, _LEAST_GROUP = 4.0, 4  # Log-odds, and records.


def suggested(
    scorer: Scorer, are_new: Callable[[Ints], Array], count: int, random: np.random.Generator
) -> Ints:
    """Candidates that may lie at even odds, given the scorer's own doubt, in random order.

    Records with many matches come first, since more pairs hang on them. Only pairs that `are_new`
    are asked. A record, or two groups of records, come twice only if there are too few others.
    """
    places = np.argsort(abs(scorer.log_odds))[: _MOST_CONSIDERED + 20 * count]
    places = places[are_new(scorer.pairs[places])]
    pairs = scorer.pairs[places]
    # Drawn from the doubt, they are spread over where the boundary may be, and not where it seems.
    distance = abs(
        scorer.log_odds[places] / scorer.doubts(places) + random.normal(size=len(places))
    )
    matches = np.bincount(scorer.pairs.ravel(), expit(scorer.log_odds).repeat(2))
    distance -= _STAKE * np.log1p(matches[pairs]).sum(axis=1)
    groups = _sure_groups(scorer)[pairs]
    distance += groups[:, 0] == groups[:, 1]  # Other links hold these together already.
    order = np.argsort(distance + random.exponential(_VARIETY, len(places))).tolist()
    used, chosen = set[object](), list[int]()
    for place in order:
        about = [*pairs[place].tolist(), frozenset(groups[place].tolist())]
        if len(chosen) < count and used.isdisjoint(about):
            used.update(about)
            chosen.append(place)
    found: Ints = pairs[random.permutation([*dict.fromkeys(chosen + order)][:count]).astype(int)]
    return found


def _sure_groups(scorer: Scorer) -> Ints:
    """A number for each record, which it shares only if sure links join it to several others."""
    (a, b), count = scorer.pairs[scorer.log_odds > _SURE].T, scorer.table.size
    groups = connected_components(sparse.coo_matrix((np.ones(len(a)), (a, b)), (count, count)))[1]
    return np.where(np.bincount(groups)[groups] >= _LEAST_GROUP, groups, count + np.arange(count))
