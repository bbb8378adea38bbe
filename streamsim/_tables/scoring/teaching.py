"""Fitting a correction to a table's labels."""

from collections.abc import Callable

import numpy as np

from ..._base.types import Floats
from ..columns.comparer import Compared
from ..columns.study import Study
from .correction import TEXT, Correction, Features
from .labels import Labels
from .logistic import forgiving_logistic
from .odds import Scores
from .profile import Profile
from .text_gains import GAINS, TextGains

_SUREST, _SUREST_COUNT_AS = 200, 5  # Pairs, and labels.
_FAR, _OVERTURNED_COUNT_AS = 2.0, 2  # Log-odds, and labels.


def taught(
    study: Study,
    labels: Labels,
    profile: Profile,
    sample: Compared,
    score: Callable[[Compared], Scores],
) -> tuple[Correction, Floats]:
    """The correction, and the curvature of its fit. The `sample` is of the candidates.

    Strangers are added as non-matches, and the surest candidates as matches. Without them, a few
    labels near even odds could link the whole table, or none of it. A fit may also link a mass of
    pairs that are far less likely than any labelled match. Those are added as non-matches to a
    second fit, where a few real labels outweigh them.
    """
    features, text = Features.around(profile, sample, scores := score(sample)), None
    sure = np.flatnonzero(scores.log_odds >= np.median([0, *scores.log_odds[scores.log_odds > 0]]))
    surest = sample.only(sure[:: 1 + len(sure) // _SUREST])
    parts = [study.compare(labels.pairs), study.strangers(), surest]
    sizes, every, count = [len(p.pairs) for p in parts], Compared.joined(parts), len(labels.pairs)
    own, gains = score(every), np.zeros((sum(sizes), GAINS))
    if labels.are_of_both_kinds:
        text, gains[:count] = TextGains.learned(study, labels)
        gains[sum(sizes[:2]) :] = text.of(study.texts(surest.pairs))
    x = np.hstack([features(every, own), TEXT * gains])
    y = np.append(labels.are_matches, np.repeat([False, True], sizes[1:]))
    counts = np.repeat([1, 1, _SUREST_COUNT_AS / (sizes[2] + _SUREST_COUNT_AS)], sizes)
    weights, curvature = forgiving_logistic(x, y, own.log_odds, counts, count)
    are_linked = Correction(features, weights)(sample, scores) > 0
    least_match = own.log_odds[:count][labels.are_matches].min(initial=0)
    if len(overturned := np.flatnonzero(are_linked & (scores.log_odds < least_match - _FAR))):
        more = np.pad(features(sample, scores)[overturned], [(0, 0), (0, GAINS)])
        weights, curvature = forgiving_logistic(
            np.vstack([x, more]),
            np.append(y, np.zeros(len(more), bool)),
            np.append(own.log_odds, scores.log_odds[overturned]),
            np.append(counts, np.full(len(more), _OVERTURNED_COUNT_AS / are_linked.sum())),
            count,
        )
    reach = 4 * float((x[:count, -GAINS:] @ weights[-GAINS:]).std()) if text else 0.0
    return Correction(features, weights, text, reach), curvature
