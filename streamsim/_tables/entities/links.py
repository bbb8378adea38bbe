"""From scored pairs to the links between two tables."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..candidates.search import CANDIDATES
from ..pairs import are_among, distinct_pairs
from ..scoring.labels import Labels
from ..scoring.scorer import Scorer

_MOST_PARTNERS = 10_000


class Links(NamedTuple):
    """Scored pairs. One that is labelled a match has infinite log-odds."""

    pairs: Ints
    log_odds: Floats

    @property
    def probability(self) -> Floats:
        found: Floats = expit(self.log_odds)
        return found

    def only(self, which: Array) -> "Links":
        return Links(self.pairs[which], self.log_odds[which])


def with_labels(links: Links, labels: Labels) -> Links:
    """With every pair that is labelled a match, and none that is labelled otherwise. Best first."""
    matches = labels.pairs[labels.are_matches]
    rest = links.only(~are_among(links.pairs, labels.pairs))
    log_odds = np.append(np.full(len(matches), np.inf), rest.log_odds)
    return Links(np.vstack([matches, rest.pairs]), log_odds).only(
        np.argsort(-log_odds, kind="stable")
    )


def above(links: Links, threshold: float) -> Links:
    return links.only((links.probability > threshold) | (links.log_odds == np.inf))


def with_all_partners(scorer: Scorer, threshold: float) -> Links:
    """The candidates, and more for each record that has so many links that it may have others."""
    links, table, k = Links(scorer.pairs, scorer.log_odds), scorer.table, CANDIDATES
    while k < _MOST_PARTNERS:
        counts = np.bincount(above(links, threshold).pairs.ravel(), minlength=table.size)
        sides = (table.left, table.right), (table.right, table.left)
        full = [(own[counts[own] >= 0.8 * k], others) for own, others in sides]
        k *= 3
        found = (scorer.search(own, others, k) for own, others in full if len(own))
        if not len(new := distinct_pairs(*found, without=links.pairs)):
            break
        links = Links(np.vstack([links.pairs, new]), np.append(links.log_odds, scorer.score(new)))
    return links


def one_each(links: Links) -> Links:
    """In order: a link is kept if neither of its records has a partner yet."""
    taken, kept = set[int](), np.zeros(len(links.pairs), bool)
    for place, pair in enumerate(links.pairs.tolist()):
        if taken.isdisjoint(pair):
            taken.update(pair)
            kept[place] = True
    return links.only(kept)
