"""Fitting the odds of a match to a table, with no labels."""

import numpy as np
from scipy.special import expit

from ..._base.types import Floats, Ints
from ..columns.comparer import Compared
from ..columns.study import Study
from ..pairs import best_of_each, ranks
from .field_weights import FieldWeights
from .logistic import logistic
from .odds import USUAL_LINE, Odds
from .rivalry import rivalled

_ROUNDS = 3  # Of expectation and maximisation. More drift from "the same" towards "related".
_TRANSITIVE = 0.88  # How often two matches of one record must match each other.
_SHIFTS, _MARGIN = np.arange(0, 5.1, 0.5), 1.5  # The margin is added to any shift that is needed.
_TRIANGLES = 20_000
_NEAR_MISSES_COUNT_AS = 2000  # Labels.
_LINK_BONUS = 0.5  # Nats. Without it, each round of learning from near misses links fewer.


def odds_of_any_number(study: Study, candidates: Compared) -> Odds:
    """For a table whose records may have any number of matches."""
    odds, pairs, cosine = Odds(study.table.size, cosine_share=0.5), *candidates[:2]
    are_nearest = cosine >= best_of_each(pairs, cosine, study.table.size, 0.0)[pairs].max(axis=1)
    matches = are_nearest * expit(USUAL_LINE[0] + USUAL_LINE[1] * cosine)
    bins = np.round(100 * np.append(cosine, study.chance.cosine[::3])).astype(int)
    sizes = np.bincount(bins, minlength=101)
    x, prior = np.vander(np.arange(len(sizes)) / 5, 2, increasing=True), np.array([-8.0, 1.0])
    for _ in range(_ROUNDS):
        _weigh_fields(odds, study, candidates, matches)
        shares = np.bincount(bins[: len(matches)], matches, len(sizes)) / np.maximum(sizes, 1)
        line = (prior + logistic(x, shares, x @ prior, sizes).weights) * [1, 20]
        (odds.intercept, odds.slope), odds.shift = line.tolist(), 0.0
        shift = _transitive_shift(odds, study, pairs, log_odds := odds.log_odds(candidates))
        odds.shift, odds.is_doubtful = shift or 0.0, shift is None
        matches = expit(log_odds - odds.shift)
    return odds


def odds_of_one_each(study: Study, candidates: Compared) -> Odds:
    """For two tables in which a record has at most one partner.

    All of a record's candidates but one are then wrong. They show what a near miss looks like,
    which random pairs don't, and so which best candidates are no better.
    """
    table, pairs, odds = study.table, candidates.pairs, Odds(study.table.size, cosine_share=0.6)
    before = odds.intercept + odds.slope * candidates.cosine
    for _ in range(_ROUNDS):
        _weigh_fields(odds, study, candidates, expit(rivalled(pairs, before)))
        before = odds.log_odds(candidates)
    matches = expit(rivalled(pairs, before))
    top = np.flatnonzero(ranks(pairs[:, table.smaller_side], before) < 5)
    top = top[:: 1 + len(top) // 50_000]
    x = odds.near_miss_features(candidates.only(top), before[top])
    centre = np.append(0, x[:, 1:].sum(axis=0) / max(1, len(x)))
    for _ in range(2):
        weight = min(1.0, _NEAR_MISSES_COUNT_AS / max(1, len(top)))
        fit = logistic(x - centre, matches[top], before[top], weight)
        odds.near_misses, odds.scarcity = [centre, fit.weights], 0.0
        alone = odds.log_odds(candidates)
        for _ in range(3):
            # The fewer records are left without a partner, the likelier is each one's best.
            taken = matches.sum() / np.array([len(table.left), len(table.right)])
            odds.scarcity = float(_LINK_BONUS - np.log(1 - taken.clip(0, 0.99)).sum())
            matches = expit(rivalled(pairs, alone + odds.scarcity))
    return odds


def _weigh_fields(odds: Odds, study: Study, candidates: Compared, matches: Floats) -> None:
    all_pairs, each = (
        study.table.all_pairs,
        zip(candidates.fields, study.chance.fields, strict=True),
    )
    odds.weights = [
        FieldWeights.of(own.level, matches, drawn.level, all_pairs) for own, drawn in each
    ]
    odds.base = float(np.log((matches.sum() + 0.1) / all_pairs))


def _transitive_shift(odds: Odds, study: Study, pairs: Ints, log_odds: Floats) -> float | None:
    """How much surer a link must be, for two matches of a record to match each other.

    Being the same thing is transitive. Being alike, as albums of one artist are, is not. Where no
    shift will do, there is none.
    """
    linked = np.flatnonzero(log_odds > 0)
    ends = pairs[linked].ravel()  # Each link twice, once from each end.
    order, random = np.argsort(ends, kind="stable"), np.random.default_rng(0)
    one = random.permutation(len(ends))[:_TRIANGLES]
    first, stop = (np.searchsorted(ends[order], ends[one], side) for side in ("left", "right"))
    other = order[first + (random.random(len(one)) * (stop - first)).astype(int)]
    one, other = one[one != other], other[one != other]
    weaker = np.minimum(log_odds[linked[one // 2]], log_odds[linked[other // 2]])
    third = odds.log_odds(study.compare(np.column_stack([ends[one ^ 1], ends[other ^ 1]])))
    for shift in _SHIFTS.tolist():
        are_closed = np.append(third[weaker > shift] > shift, [True] * 5)  # Few prove little.
        # Within one entity, the third side is on average no weaker than the weaker of two.
        drops = (weaker - third)[(weaker > shift) & (weaker < shift + 3)]
        if are_closed.mean() >= _TRANSITIVE or drops.sum() <= 0:
            return float(shift and shift + _MARGIN)
    return None
