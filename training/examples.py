"""From tables with answers to the examples that a network is trained on."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from streamsim._tables.candidates.search import CANDIDATES, table_candidates
from streamsim._tables.columns.comparer import Compared
from streamsim._tables.columns.study import Study
from streamsim._tables.scoring.odds import HOPELESS, PairOdds, TableOdds, first_profile
from streamsim._tables.scoring.outline import Outline
from streamsim._tables.scoring.profile import Profile
from streamsim._tables.scoring.relevance import search_without_noise
from streamsim.connectors._matching.frame_io import sheet_of
from streamsim.connectors._matching.inputs import Inputs, TableOptions
from streamsim.connectors._records.options import Reading


class Lesson(NamedTuple):
    """A table's candidates as the package compares them, with their answers."""

    profile: Profile
    originals: np.ndarray
    compared: Compared
    are_matches: np.ndarray


class Examples(NamedTuple):
    """Some of one table's pairs, as a network sees them."""

    profile: Profile
    compared: Compared
    features: np.ndarray
    are_matches: np.ndarray
    weights: np.ndarray


def lesson_of(known):
    """None, if the table has nothing to compare."""
    if not all(map(len, known.frames)):
        return None
    sheets = [sheet_of("a table", own.reset_index(drop=True), None) for own in known.frames]
    study = Study(Inputs(sheets, TableOptions(), Reading()).table, [])
    if not study.fields or not len(
        pairs := table_candidates(study, search_without_noise(study), CANDIDATES)
    ):
        return None
    truth = pd.factorize(pd.concat(known.truth[own.index] for own in known.frames))[0]
    compared = study.compare(pairs)
    profile = first_profile(Outline.of(study, known.one_to_one), len(pairs), compared.only)
    return Lesson(profile, study.originals, compared, np.equal(*truth[pairs.T]))


def scale_of(lesson):
    """What a table's pairs are divided by, to be on the scale of its F1. So tables count alike."""
    return lesson.are_matches.sum() + 0.02 * len(lesson.originals) + 10


def odds_of(lesson, first_network):
    profile, originals, compared, are_matches = lesson
    return TableOdds(PairOdds(first_network, profile), originals, len(are_matches), compared.only)


def _drawn(lesson, are_matches, hardness, count, random):
    """About so many pairs, the hard ones oftener, and weights that make up for that."""
    chances = np.empty(len(hardness))
    for own, share in (are_matches, 0.4), (~are_matches, 0.6):
        chances[own] = np.minimum(1, share * count * hardness[own] / (hardness[own].sum() + 1e-9))
    places = np.flatnonzero(random.random(len(chances)) < chances)
    return places, 1 / (chances[places] * scale_of(lesson))


def first_examples(lesson, count, random):
    profile, _, compared, are_matches = lesson
    hardness = np.where(are_matches, 1.2 - compared.cosine, compared.cosine**2 + 0.02)
    places, weights = _drawn(lesson, are_matches, hardness, count, random)
    compared = compared.only(places)
    return Examples(profile, compared, profile.features(compared), are_matches[places], weights)


def second_examples(lesson, count, random, first_network):
    odds = odds_of(lesson, first_network)
    first, are_matches = (own[odds.first > HOPELESS] for own in (odds.first, lesson.are_matches))
    hardness = np.sqrt(expit(np.where(are_matches, -first, first)))
    places, weights = _drawn(lesson, are_matches, hardness, count, random)
    compared = odds.hopeful.only(places)
    features = odds.features(compared, first[places])
    return Examples(odds.profile, compared, features, are_matches[places], weights)
