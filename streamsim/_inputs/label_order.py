"""Records that were sorted by their labels, and an order in which they can be learned.

A learner follows its latest records. After all the matches and then all the non-matches, it would
call nothing a match.
"""

import numpy as np

from .._base.types import Array, Ints

_LEAST_EXPECTED = 10  # Changes of label. With fewer, any order might be chance.


def _expected_switches(counts: Array) -> float:
    total = max(1, int(counts.sum()))
    return float(total * (1 - ((counts / total) ** 2).sum()))


def _most_switches(counts: Array) -> float:
    return max(2 * int(np.count_nonzero(counts)), _expected_switches(counts) / 50)


def look_sorted(counts: Array, switches: int) -> bool:
    """From each label's count, and how often a label differed from the one before."""
    expected = _expected_switches(counts)
    return expected >= _LEAST_EXPECTED and switches <= min(expected / 4, _most_switches(counts))


def look_mixed(counts: Array, switches: int) -> bool:
    """Whether the start of a stream is enough to show that it was not sorted."""
    return switches > max(2 * _LEAST_EXPECTED, _most_switches(counts))


def interleaved(labels: Ints, identities: Array) -> Ints:
    """An order that spreads each label evenly, and keeps the order of its own records.

    Of records with one identity the last stays last, so that its label still overrules the others.
    """
    counts = np.bincount(labels)
    by_label = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels))
    ranks[by_label] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    places = (ranks + 0.5) / counts[labels]
    groups = np.unique(identities, return_inverse=True)[1]
    lasts, latest = np.zeros(groups.max() + 1, int), np.zeros(groups.max() + 1)
    np.maximum.at(lasts, groups, np.arange(len(groups)))
    np.maximum.at(latest, groups, places)
    places[lasts] = latest
    return np.argsort(places, kind="stable")


def learning_order(labels: Array) -> Ints | None:
    """For a batch of pairs: another order if they look sorted, or else None."""
    codes = labels.astype(np.int64)
    is_sorted = look_sorted(np.bincount(codes), int(np.count_nonzero(np.diff(codes))))
    return interleaved(codes, np.arange(len(codes))) if is_sorted else None
