"""How well scores rank matches above non-matches."""

import math

import numpy as np

from .._base.types import Array, Floats


def area_under_roc(counts: Array) -> float:
    """From 2 × bins counts of negatives and positives by rising score. NaN for one class."""
    negatives, positives = counts.astype(float)
    pairs = negatives.sum() * positives.sum()
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / pairs) if pairs else math.nan


def exact_area(labels: Array, scores: Floats) -> float:
    """The area under the ROC curve, with ties counted as half. NaN if a class is absent."""
    negatives, positives = np.sort(scores[~labels]), np.sort(scores[labels])
    if not len(negatives) or not len(positives):
        return math.nan
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.sum() / (2 * len(negatives) * len(positives)))


def average_precision(counts: Array) -> float:
    """From counts as for `area_under_roc`."""
    negatives, positives = counts[:, ::-1]
    found = np.cumsum(positives)
    return float(positives @ (found / np.maximum(1, found + np.cumsum(negatives))) / found[-1])
