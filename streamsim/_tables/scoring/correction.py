"""A logistic correction of a network's log-odds, for one table. Those are the offset of its fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..columns.comparer import Compared, Comparer
from ..columns.comparison import EQUAL
from .odds import Scores
from .profile import Profile, squashed
from .text_gains import GAINS, TextGains

# Each feature is scaled by how far labels are trusted to move its weight.
_INTERCEPT, _SLOPE, _COSINE, _BY_FIELDS, _HIDDEN, _WHOLE = 1.1, 0.2, 5.0, 0.5, 3.0, 2.5
_EVIDENCE, _LEVEL, _FIGURE, TEXT = 0.25, 1.0, 1.6, 5.0
_MOST_REREAD = 20_000  # Pairs.
_MOST_FIELDS = 16  # Those that have every figure weighed.


@dataclass
class Features:
    """What a correction goes by, measured from the pairs that are nearest to even odds."""

    profile: Profile
    centre: Array
    hidden_gain: float

    @classmethod
    def around(cls, profile: Profile, sample: Compared, scores: Scores) -> Self:
        near = np.argsort(abs(scores.log_odds))[: max(200, len(sample.pairs) // 10)]
        near = near[~np.isnan(scores.hidden[near, 0])]
        features, hidden = cls(profile, np.zeros(1, "f"), 0.0), scores.hidden[near]
        if len(near):
            spread = np.nanvar(scores.hidden, axis=0).sum()
            features.hidden_gain = _HIDDEN / float(np.sqrt(spread + 0.1))
            features.centre = features(
                sample.only(near), Scores(scores.log_odds[near], hidden)
            ).mean(0)
            features.centre[0] = 0
        return features

    def __call__(self, compared: Compared, scores: Scores) -> Array:
        """Pairs × features. The first is the intercept."""
        evidence, levels = self.profile.evidence(compared), compared.levels
        main = np.argsort(-self.profile.importance, kind="stable")[:_MOST_FIELDS]
        blocks = [
            (_INTERCEPT, np.ones(len(compared.pairs))),
            (_SLOPE, scores.log_odds),
            (_COSINE, compared.cosine),
            (_BY_FIELDS, squashed(self.profile.log_odds(evidence))),
            (self.hidden_gain, scores.hidden),
            (_WHOLE / 255, compared.whole),
            (_EVIDENCE, evidence.T),
            (_LEVEL, np.vstack([levels == EQUAL, levels > EQUAL]).T),
            *((_FIGURE / 255, compared.figures[field]) for field in main),
        ]
        x = (
            np.column_stack([np.float32(gain) * own.astype("f") for gain, own in blocks])
            - self.centre
        )
        x[np.isnan(x)] = 0
        return np.asarray(x)


@dataclass
class Correction:
    features: Features
    weights: Floats  # Those of the features, and then those of any `text`.
    text: TextGains | None = None
    reach: float = 0.0  # How far that moves log-odds, at most.

    def __call__(self, compared: Compared, scores: Scores) -> Floats:
        """The corrected log-odds, but for the text's part, which is slow."""
        x = self.features(compared, scores)
        return np.asarray(scores.log_odds + x @ self.weights[: x.shape[1]].astype("f"))

    def with_text(self, records: Comparer, pairs: Ints, log_odds: Floats) -> Floats:
        """Add what gCosLA has learned of the text, to the pairs that it could turn."""
        near = np.argsort(abs(log_odds), kind="stable")[:_MOST_REREAD]
        if self.text and len(near := near[abs(log_odds[near]) < self.reach]):
            gains = self.text.of(records.texts(pairs[near]))
            log_odds[near] += TEXT * gains @ self.weights[-GAINS:]
        return log_odds
