"""How well scores rank matches above non-matches."""

import math

import numpy as np

from .._base.types import Array, Floats


def area_under_roc(counts: Array) -> float:
    """From 2 × bins counts of negatives and positives by rising score. NaN for one class."""
    negatives, positives = counts.astype(float)
    pairs = negatives.sum() * positives.sum()
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / pairs) if pairs else math.nan


def exact_area(labels: Array, scores: Floats) -> Floats:
    """The area under the ROC curve of each row, with ties as half. NaN if a class is absent."""
    order = scores.argsort()
    labels, scores = (np.take_along_axis(own, order, axis=-1) for own in (labels, scores))
    rises = np.diff(scores, prepend=-np.inf) > 0

    def strictly_below(chosen: Array) -> Array:
        """For each score, how many of the chosen are lower."""
        return np.maximum.accumulate((chosen.cumsum(axis=-1) - chosen) * rises, axis=-1)

    lead = np.where(labels, strictly_below(~labels), -strictly_below(labels)).sum(axis=-1)
    pairs = labels.sum(axis=-1) * (~labels).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        areas: Floats = (pairs + lead) / (2 * pairs)
    return areas


def average_precision(counts: Array) -> float:
    """From counts as for `area_under_roc`."""
    negatives, positives = counts[:, ::-1]
    found = np.cumsum(positives)
    return float(positives @ (found / np.maximum(1, found + np.cumsum(negatives))) / found[-1])
