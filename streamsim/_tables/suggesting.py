"""The pairs most worth labelling."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from .._base.types import Array, Ints
from .judge import Judge

_MOST_CONSIDERED = 20_000
_STAKE, _VARIETY = 0.1, 0.25


def suggested(
    judge: Judge, are_new: Callable[[Ints], Array], count: int, random: np.random.Generator
) -> Ints:
    """Candidates that may lie at even odds, given the judge's own doubt, in random order.

    Records with many matches come first, since more pairs hang on them. Only pairs that `are_new`
    are asked, and a record comes twice only if there are too few others.
    """
    places = np.argsort(abs(judge.log_odds))[: _MOST_CONSIDERED + 20 * count]
    places = places[are_new(judge.pairs[places])]
    pairs = judge.pairs[places]
    # Drawn from the doubt, they are spread over where the boundary may be, and not where it seems.
    distance = abs(judge.log_odds[places] / judge.doubts(places) + random.normal(size=len(places)))
    matches = np.bincount(judge.pairs.ravel(), expit(judge.log_odds).repeat(2))
    distance -= _STAKE * np.log1p(matches[pairs]).sum(axis=1)
    order = np.argsort(distance + random.exponential(_VARIETY, len(places))).tolist()
    used, chosen = set[int](), list[int]()
    for place in order:
        if len(chosen) < count and used.isdisjoint(pair := pairs[place].tolist()):
            used.update(pair)
            chosen.append(place)
    found: Ints = pairs[random.permutation([*dict.fromkeys(chosen + order)][:count]).astype(int)]
    return found
