"""Measuring a result with no list of true answers: from a random sample of labelled pairs.

Half the sample is of the pairs that were found. The rest is of pairs that may have been missed,
where likelier ones have more chance. Each has a weight: the number of pairs that it stands for.
"""

import numpy as np
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..entities.clustering import Clustering
from ..pairs import blocks_of

Intervals = dict[str, dict[str, float]]

_DRAWS = 20_000
_HEAD, _DECAY = 0.2, 1.5  # How a pair's chance falls with the number of likelier ones.


def sampled(result: Clustering, count: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Pairs in random order, with their weights.

    They are drawn from blocks. A block is all the pairs within an entity, or between two that have
    a scored pair. So a match between entities that no search brought together is never drawn.
    """
    units = result.units()
    ends, members = np.sort(units[result.pairs]), np.argsort(units, kind="stable")
    firsts, _, likelihood = blocks_of(ends, expit(result.log_odds))
    order = np.argsort(-likelihood, kind="stable")
    (a, b), are_found = ends[firsts[order]].T, result.holds(result.pairs[firsts[order]])
    starts = np.cumsum(counts := np.bincount(units)) - counts
    sizes = np.where(a == b, counts[a] * (counts[a] - 1) // 2, counts[a] * counts[b])
    chances = _chances(sizes, are_found, count)
    # A systematic sample: evenly spaced, through the found blocks and then the others.
    order = np.argsort(~are_found, kind="stable")
    reached = np.floor(np.cumsum((sizes * chances)[order]) + random.random()).astype(int)
    pairs, weights = [], []
    for own, drawn in zip(
        *np.unique(order.repeat(np.diff(reached, prepend=0)), return_counts=True), strict=True
    ):
        for number in random.choice(sizes[own], min(drawn, sizes[own]), replace=False):
            j, i = divmod(number, counts[a[own]])
            j = (i + 1 + j) % counts[a[own]] if a[own] == b[own] else j
            pairs.append(sorted(members[[starts[a[own]] + i, starts[b[own]] + j]]))
            weights.append(1 / chances[own])
    order = random.permutation(len(pairs))
    return np.array(pairs, np.int64).reshape(-1, 2)[order], np.array(weights)[order]


def _chances(sizes: Ints, are_found: Array, count: int) -> Floats:
    """That of being drawn, for each pair of each block. The likeliest blocks come first."""
    if sizes.sum() <= count:
        return np.ones(len(sizes))
    others, found = sizes * ~are_found, max(1.0, float(sizes @ are_found))
    chances = (np.cumsum(others) - others / 2 + _HEAD * found) ** -_DECAY
    chances = np.where(are_found, 1 / found, chances / (others @ chances or 1))
    while abs(excess := sizes @ chances / count - 1) > 1e-9:  # None is drawn twice.
        chances = np.minimum(1, chances / (1 + excess))
    return np.asarray(chances)


def intervals(weights: Floats, are_found: Array, are_matches: Array) -> Intervals:
    """Pairwise precision and recall with their 95% intervals, by a Bayesian bootstrap.

    Each kind of pair gets half an observation more (Jeffreys' prior), since a sample with no
    mistake does not show that there is none. That has the weight of a sampled pair, and more often
    of a light one, as those are the likelier matches.
    """
    random = np.random.default_rng(0)

    def total(among: Array, answers: Array) -> Floats:
        """The estimate of so many pairs, and then its draws. A sampled pair itself is certain."""
        own, like = weights[among & answers], weights[among] if among.any() else weights
        rest = np.maximum(own - 1, 1e-9)
        spread = (rest @ rest + 1e-18) / (rest.sum() + 1e-9)  # One gamma stands for their sum.
        typical = random.choice(like, _DRAWS, p=like**-0.5 / (like**-0.5).sum())
        unseen = random.gamma(0.5, np.maximum(typical - 1, 0))
        draws = len(own) + random.gamma(rest.sum() / spread, spread, _DRAWS) + unseen
        return np.append(own.sum(), draws)

    right, found = total(are_found, are_matches), {}
    mistakes = total(are_found, ~are_matches), total(~are_found, are_matches)
    for name, wrong in zip(["precision", "recall"], mistakes, strict=True):
        shares = np.divide(right, right + wrong, out=np.ones(len(right)), where=right + wrong > 0)
        estimate, (low, high) = shares[0], np.quantile(shares[1:], [0.025, 0.975])
        figures = {"estimate": estimate, "low": min(low, estimate), "high": max(high, estimate)}
        found[name] = {key: round(float(value), 4) for key, value in figures.items()}
    return found
