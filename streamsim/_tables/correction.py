"""Correcting a table's start by its labels."""

import numpy as np

from .._base.cores import slices
from .._base.types import Array, Floats, Ints
from .labels import Labels
from .logistic import Fit, logistic
from .start import Start
from .study import Compared
from .surroundings import STANDINGS, Surroundings
from .text_gains import GAINS, TextGains

_AT_ONCE = 200_000  # Pairs.
# Each feature is scaled by how far labels are trusted to move its weight.
_INTERCEPT, _SLOPE, _STANDING, _TEXT = 2.0, 0.2, 3.0, 5.0


class Correction:
    """A logistic fit to all the labels, with the start as its offset. Few labels move it little.

    Its features are each field's comparison, how a pair stands among its records' other
    candidates, and what the learned similarity of text adds.
    """

    def __init__(self, start: Start, surroundings: Surroundings, doubtful: Compared) -> None:
        """Features are measured from those of some `doubtful` pairs, which are near even odds."""
        self._start, self._surroundings, self._doubtful = start, surroundings, doubtful
        self._centre: Floats | None = None
        self._fit: Fit | None = None

    @property
    def is_fitted(self) -> bool:
        return self._fit is not None

    def _features(self, compared: Compared) -> Floats:
        def uncentred(own: Compared) -> Floats:
            slope, standings = _SLOPE * self._start.log_odds(own), self._surroundings.standings(own)
            return np.column_stack([slope, self._start.features(own), _STANDING * standings])

        if self._centre is None:
            self._centre = uncentred(self._doubtful).sum(axis=0) / max(1, len(self._doubtful.pairs))
        x = uncentred(compared) - self._centre
        return np.column_stack([np.full(len(x), _INTERCEPT), x])

    def read(self, labels: Labels, are_inside: Array) -> None:
        """Take the labels to be fitted. Only those that `are_inside` the table have neighbours."""
        study = self._start.study
        compared, self._text = study.compare(labels.pairs), TextGains(study.table, labels)
        x = self._features(compared)
        x[~are_inside, -STANDINGS:] = 0
        self._x = np.column_stack([x, _TEXT * self._text.of_labels])
        self._y, self._offset = labels.are_matches, self._start.log_odds(compared)

    def fit(self, handicaps: Floats) -> None:
        """`handicaps` is what its rivals cost each labelled pair."""
        self._fit = logistic(self._x, self._y, self._offset + handicaps)

    def log_odds(self, compared: Compared) -> Floats:
        """All but the part that comes `by_text`, which is slow."""
        assert self._fit
        parts = (compared.only(span) for span in slices(len(compared.pairs), _AT_ONCE))
        changes = [self._features(part) @ self._fit.weights[:-GAINS] for part in parts]
        found: Floats = self._start.log_odds(compared) + np.concatenate([np.empty(0), *changes])
        return found

    def by_text(self, pairs: Ints) -> Floats:
        assert self._fit
        return _TEXT * self._text.of(pairs) @ self._fit.weights[-GAINS:]

    def doubts(self, compared: Compared) -> Floats:
        """The standard error of each pair's log-odds."""
        x = self._features(compared)
        covariance = np.linalg.inv(self._fit.curvature)[:-GAINS, :-GAINS] if self._fit else None
        found: Floats = np.sqrt((x * (x if covariance is None else x @ covariance)).sum(axis=1))
        return found
