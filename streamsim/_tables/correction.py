"""Correcting the odds that a table shows by its labels."""

import numpy as np

from .._base.cores import slices
from .._base.types import Array, Floats
from .comparer import Compared
from .labels import Labels
from .logistic import Fit, forgiving_logistic
from .odds import Odds
from .study import Study
from .surroundings import STANDINGS, Surroundings
from .text_gains import GAINS, TextGains

_AT_ONCE, _STRANGERS = 200_000, 1000  # Pairs.
# Each feature is scaled by how far labels are trusted to move its weight.
_INTERCEPT, _DOUBTFUL_INTERCEPT, _SLOPE, _STANDING, _TEXT = 2.0, 6.0, 0.2, 3.0, 5.0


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
        intercept = _DOUBTFUL_INTERCEPT if self.odds.terms.is_doubtful else _INTERCEPT
        return np.column_stack([np.full(count, intercept), x - self.centre])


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

    def __init__(self, features: PairFeatures, study: Study, labels: Labels, known: Array) -> None:
        """Only of the labels that are `known` can it be said how they stand among their rivals.

        The less alike half of some random pairs count as mismatches, so no labels link everything.
        """
        self._features, odds = features, features.odds
        self._text, gains = TextGains.learned(study.table.rows.texts, labels)
        compared, drawn = study.compare(labels.pairs), study.chance
        drawn = drawn.only(slice(0, None, 1 + len(drawn.pairs) // _STRANGERS))
        strangers = drawn.only(drawn.cosine.argsort()[: len(drawn.pairs) // 2])
        x, count = features.of(compared), len(strangers.pairs)
        x[~known, -STANDINGS:] = 0
        self._x = np.block([[x, _TEXT * gains], [features.of(strangers), np.zeros((count, GAINS))]])
        self._y = np.append(labels.are_matches, np.zeros(count, bool))
        self._offsets = odds.log_odds(compared), odds.log_odds(strangers)

    def fit(self, handicaps: Floats | float = 0.0) -> tuple[Correction, Fit]:
        """`handicaps` is what its rivals cost each labelled pair."""
        labelled, strangers = self._offsets
        offset = np.append(labelled + handicaps, strangers)
        fit = forgiving_logistic(self._x, self._y, offset, len(labelled))
        return Correction(self._features, self._text, fit.weights), fit


def doubts(features: Floats, fit: Fit | None) -> Floats:
    """The standard error of the log-odds of pairs with these features."""
    spread = features @ np.linalg.inv(fit.curvature)[:-GAINS, :-GAINS] if fit else features
    found: Floats = np.sqrt((features * spread).sum(axis=1))
    return found
