"""Correcting the odds that a table shows by its labels."""

import numpy as np

from .._base.cores import slices
from .._base.types import Array, Floats
from .comparer import Compared
from .labels import Labels
from .logistic import Fit, forgiving_logistic
from .odds import Odds
from .surroundings import STANDINGS, Surroundings
from .text_gains import GAINS, TextGains

FAR = 10.0  # Log-odds beyond which a pair's text is not worth a learner's time.
_AT_ONCE = 200_000  # Pairs.
# Each feature is scaled by how far labels are trusted to move its weight.
_INTERCEPT, _SLOPE, _STANDING, _TEXT = 2.0, 0.2, 3.0, 5.0


class PairFeatures:
    """What labels can weigh: each field's comparison, and how a pair stands among its rivals."""

    def __init__(self, odds: Odds, surroundings: Surroundings | None, centre: Floats | float = 0):
        self.odds, self._surroundings, self.centre = odds, surroundings, centre

    def centre_on(self, candidates: Compared, log_odds: Floats) -> None:
        """Measure them from those of the candidates that are nearest even odds."""
        count = np.clip(len(log_odds) // 50, 200, 20_000)
        doubtful = candidates.only(np.argsort(abs(log_odds))[:count])
        self.centre += self.of(doubtful)[:, 1:].sum(axis=0) / max(1, len(doubtful.pairs))

    def of(self, compared: Compared) -> Floats:
        count, around = len(compared.pairs), self._surroundings
        standings = around.standings(compared) if around else np.zeros((count, STANDINGS))
        slope = _SLOPE * self.odds.log_odds(compared)
        x = np.column_stack([slope, self.odds.features(compared), _STANDING * standings])
        return np.column_stack([np.full(count, _INTERCEPT), x - self.centre])


class Correction:
    """Odds, plus a weighted sum of a pair's features and of what the learned text adds."""

    def __init__(self, features: PairFeatures, text: TextGains, weights: Floats) -> None:
        self.features, self.text, self.weights = features, text, weights

    def log_odds(self, compared: Compared) -> Floats:
        """All but the part that comes `by_text`, which is slow."""
        parts = (compared.only(span) for span in slices(len(compared.pairs), _AT_ONCE))
        changes = [self.features.of(part) @ self.weights[:-GAINS] for part in parts]
        found: Floats = self.features.odds.log_odds(compared) + np.hstack([[], *changes])
        return found

    def by_text(self, texts: Array) -> Floats:
        """Of n × 2 texts."""
        return _TEXT * self.text.of(texts) @ self.weights[-GAINS:]


class Lessons:
    """Labelled pairs, to fit a correction to. The odds are its offset, so few move it little."""

    def __init__(self, features: PairFeatures, texts: Array, labels: Labels, known: Array) -> None:
        """Only of the labels that are `known` can it be said how they stand among their rivals."""
        self._features, self._y = features, labels.are_matches
        compared = features.odds.comparer.compare(labels.pairs)
        self._text, gains = TextGains.learned(texts, labels)
        x = features.of(compared)
        x[~known, -STANDINGS:] = 0
        self._x, self._offset = np.hstack([x, _TEXT * gains]), features.odds.log_odds(compared)

    def fit(self, handicaps: Floats | float = 0.0) -> tuple[Correction, Fit]:
        """`handicaps` is what its rivals cost each labelled pair."""
        fit = forgiving_logistic(self._x, self._y, self._offset + handicaps)
        return Correction(self._features, self._text, fit.weights), fit


def doubts(features: Floats, fit: Fit | None) -> Floats:
    """The standard error of the log-odds of pairs with these features."""
    spread = features @ np.linalg.inv(fit.curvature)[:-GAINS, :-GAINS] if fit else features
    found: Floats = np.sqrt((features * spread).sum(axis=1))
    return found
