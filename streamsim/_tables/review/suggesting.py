"""The pairs most worth labelling."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ..._base.types import Array, Floats, Ints
from ..entities.joining import Entities
from ..entities.links import Links
from ..pairs import are_among, blocks_of, keys_of
from ..scoring.labels import Labels
from ..scoring.scorer import Doubts, Scorer

_CONSIDERED = 1500  # Pairs, for each of three reasons.
_MOST_PLANNED = 200  # Questions that are each chosen in the light of those before.
_FAIRLY_SURE = 0.7  # The threshold for groups that are taken as settled,
_WITHIN_A_GROUP = 0.3  # and what a question within one is then worth.
_LUCK = 0.3  # The power of a random number that a question's worth is multiplied by.
_USED = 1e-3  # What that number is multiplied by, once its record or groups have been asked about.
_CHECK_EVERY = 10  # Questions. One is of a random likely match, since the scorer may be wrong.
_SURELY_NOT, _FIRST_NO_BY = -7.0, 20  # Log-odds, and labels.
_LESSON = 0.003  # The share of all matches that the most telling answer is taken to put right.


def suggested(
    scorer: Scorer,
    labels: Labels,
    are_new: Callable[[Ints], Array],
    count: int,
    random: np.random.Generator,
) -> Ints:
    """The pairs whose labels would teach most, or settle most, best first.

    Only pairs that `are_new` are asked. A record, or two groups of records, come twice only if
    there are too few others.
    """
    labels = labels.within(scorer.table)
    scored, group_of = Links(scorer.pairs, scorer.log_odds), np.arange(scorer.table.size)
    if not scorer.table.is_linked:
        entities = Entities(scorer, labels, _FAIRLY_SURE)
        scored, group_of = Links(entities.pairs, entities.log_odds), entities.numbers
    sizes, groups = np.bincount(group_of), np.sort(group_of[scored.pairs])
    is_open = (groups[:, 0] != groups[:, 1]) & ~are_among(groups, np.sort(group_of[labels.pairs]))
    all_matches = max(1, sizes @ (sizes - 1) / 2, scored.probability.sum())
    settles = is_open * sizes[groups].prod(axis=1) / all_matches
    # A pair that scores above the others between its two groups is less of a match than it seems.
    # Its answer would settle little, and would teach that all scores are too high.
    _, block, usual = blocks_of(groups, scored.probability)
    typical = np.minimum(1, (usual[block] + 0.01) / (scored.probability + 0.01))
    settles *= typical**2
    likely = np.flatnonzero(np.isfinite(scored.log_odds) & (scored.log_odds > 0))
    checks = random.permutation(likely)[:_MOST_PLANNED]
    places = np.union1d(_considered(scored.log_odds, settles, count, random), checks)
    places = places[are_new(scored.pairs[places])]
    pairs, groups, settles = scored.pairs[places], keys_of(groups[places]), settles[places]
    stakes = np.where(is_open, typical**2, _WITHIN_A_GROUP)[places]
    doubts, luck = scorer.doubts(*scored.only(places)), random.random(len(places)) ** _LUCK

    def worth() -> Floats:
        chance, teaches = _prospects(doubts)
        teaches *= stakes * _LESSON / (stakes * teaches).max(initial=1e-30)
        return np.asarray(luck * (teaches + settles * np.minimum(chance, 1 - chance) + 1e-30))

    chosen, are_checks = list[int](), np.isin(places, checks)
    for number in len(labels.pairs) + np.arange(min(count, _MOST_PLANNED, len(places))):
        unused = np.flatnonzero(are_checks & (luck > _USED))
        is_check = number % _CHECK_EVERY == _CHECK_EVERY - 1 and len(unused)
        chosen.append(best := int(random.choice(unused) if is_check else worth().argmax()))
        _take_as_answered(doubts, best)
        luck[np.isin(pairs, pairs[best]).any(axis=1) | (groups == groups[best])] *= _USED
        luck[best] = -1
    # Labels teach only once they are of both kinds, so one question makes sure of a "no".
    is_time = len(places) and count > 2 and count + len(labels.pairs) >= _FIRST_NO_BY
    if is_time and labels.are_matches.all():
        wanted = min(_SURELY_NOT, float(np.median(scored.log_odds[places])))
        unlikely = int(abs(scored.log_odds[places] - wanted).argmin())
        chosen.insert(np.clip(_FIRST_NO_BY // 2 - len(labels.pairs), 0, count - 2), unlikely)
    order = np.argsort(-worth(), kind="stable").tolist()
    found: Ints = pairs[np.array([*dict.fromkeys(chosen + order)][:count], int)]
    return found


def _considered(log_odds: Floats, settles: Floats, count: int, random: np.random.Generator) -> Ints:
    """The pairs nearest to even odds, some of the next, and some that would settle much."""
    nearest = np.argsort(distance := abs(log_odds), kind="stable")
    first, rest, _ = np.split(nearest, [_CONSIDERED + 5 * count, 50 * _CONSIDERED + 5 * count])
    weighty = np.argsort(-settles * expit(-distance / 2) * random.random(len(nearest)))
    return np.unique(
        np.hstack([first, random.permutation(rest)[:_CONSIDERED], weighty[:_CONSIDERED]])
    )


def _prospects(doubts: Doubts) -> tuple[Floats, Floats]:
    """The chance that each answer is yes, and how much it would teach. Outliers teach little."""
    variance = np.einsum("ij,ij->i", doubts.spread, doubts.spread) + 1e-9
    widening = np.sqrt(1 + np.pi / 8 * variance)  # MacKay's, for the mean of a sigmoid.
    chance, usual = expit(doubts.log_odds / widening), np.median(np.append(variance, 1))
    return chance, chance * (1 - chance) * np.sqrt(variance / (usual + variance)) / widening


def _take_as_answered(doubts: Doubts, place: int) -> None:
    """Whatever the answer, the spread shrinks along that pair's own."""
    own = doubts.spread[place].copy()
    variance = own @ own + 1e-9
    shrinking = (1 - (1 + 0.2 * variance) ** -0.5) / variance
    doubts.spread[:] -= np.outer(doubts.spread @ own, shrinking * own)
