"""What a user should be told about how a table was matched."""

import numpy as np
from scipy.special import expit

from ..._base.checks import brief
from ..._base.errors import warn
from ..entities.clustering import Clustering
from ..pairs import distinct_pairs
from ..scoring.labels import Labels
from ..scoring.scorer import Scorer

_LEAST_LABELS, _SOME_LABELS, _MANY_LABELS = 20, 50, 200
_POOR, _DOUBTFUL = 0.5, 0.7  # Expected F1.
_LARGE_SHARE, _LARGE = 0.01, 20  # An entity with more of the table, and more records, is checked.


def warn_if_guessing(scorer: Scorer, labels: Labels, expected_f1: float) -> None:
    kinds, count = set(labels.are_matches.tolist()), len(labels.pairs)
    if len(kinds) == 1:
        word = "yes" if True in kinds else "no"
        warn(f"every label is {word}, so they bind their own pairs and teach nothing about others")
    wanted = min(scorer.table.size, _MANY_LABELS if expected_f1 < _POOR else _SOME_LABELS)
    cause = scorer.cause_for_doubt() if len(kinds) < 2 or count < _LEAST_LABELS else None
    if expected_f1 < _DOUBTFUL and (len(kinds) < 2 or count < wanted):
        cause = cause or f"many pairs are near even odds, and it expects an F1 of {expected_f1:.2f}"
    if cause:
        more = max(wanted - count, min(wanted, _LEAST_LABELS))
        warn(f"the result is a guess, because {cause}; label about {more} pairs from `suggest`")


def warn_if_swallowed(entities: Clustering, scorer: Scorer, threshold: float) -> None:
    """Of a large entity that is a chain: its members, taken at random, mostly don't match."""
    numbers, random = entities.numbers, np.random.default_rng(0)
    sizes = np.bincount(numbers)
    for entity in np.flatnonzero(sizes > max(_LARGE, _LARGE_SHARE * len(numbers))):
        members = np.flatnonzero(numbers == entity)
        pairs = distinct_pairs(random.choice(members, (200, 2)))
        share = (expit(scorer.score(pairs)) > threshold).mean()
        # A model that calls everything a match agrees with itself.
        if share < 0.4 or (2 * len(members) > len(numbers) and not scorer.deciding_fields()):
            first = brief(scorer.table.ids[members[0]])
            warn(
                f"the entity of {first} has {len(members):,} records, "
                f"{len(members) / len(numbers):.0%} of the table, which is more than their links "
                "support; label some pairs from `suggest`, or raise the threshold"
            )
            return
