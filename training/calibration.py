"""Calibration. On a table of a family that it has not seen, a network is too sure of itself."""

import copy

import numpy as np
from scipy.special import logit

from streamsim._tables.scoring.logistic import logistic
from streamsim._tables.scoring.odds import HOPELESS

from .examples import odds_of, scale_of

# F1 is highest when pairs are linked from a probability of half of it (Lipton et al., 2014), which
# is about 0.4. The log-odds are raised so that the usual threshold, 0.5, falls there.
SHIFT = -logit(0.4)


def predictions(lesson, networks):
    """The log-odds of a table's hopeful pairs, with their answers and weights."""
    odds = odds_of(lesson, networks.alone)
    are_hopeful = odds.first > HOPELESS
    log_odds = odds(networks.in_context, odds.hopeful, odds.first[are_hopeful]).log_odds
    return log_odds, lesson.are_matches[are_hopeful], np.full(len(log_odds), 1 / scale_of(lesson))


def slope_of(unseen):
    """What log-odds are best multiplied by, from `predictions` of tables that were left out."""
    log_odds, answers, weights = map(np.hstack, zip(*unseen, strict=True))
    return 1 + logistic(log_odds[:, None], answers, log_odds, 100 * weights).weights[0]


def calibrated(networks, slope):
    for member in (networks := copy.deepcopy(networks)).in_context.members:
        member.layers[-1] *= np.float32(slope)
        member.layers[-1][-1] += np.float32(SHIFT)
    networks.slope = float(slope)
    return networks
