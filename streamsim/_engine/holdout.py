"""Whether learning helps, on pairs that were held out."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.errors import SettingsError
from .._base.types import Floats, Ints
from .._inputs.features import Features
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import COSINE, SIMILARITY
from .._metrics.ranking import area_under_roc, average_precision, exact_area
from .._metrics.splits import split_pairs
from .._models.affine_map import unit_rows
from .from_settings import make_model

SCORERS = ("raw_cosine", "scaled_cosine", "learned")
MEASURES = ("roc_auc", "average_precision")
_RESAMPLES = 400
_CHUNK = 2000


def _trained(items: Floats, pairs: Ints, settings: Mapping[str, Any]) -> Any:
    learner = make_model(settings)
    if learner.sides != 2:
        raise SettingsError("evaluate measures the gcosla and factored learners")
    learner.grow(Features(range(items.shape[1])))
    for start in range(0, len(pairs), _CHUNK):
        part = pairs[start : start + _CHUNK]
        learner.learn(Rows.numeric(items[part[:, :2]]), part[:, 2] > 0)
    return learner


def _scores(learner: Any, scaler: Any, items: Floats, pairs: Ints) -> Floats:
    """A row for each of SCORERS."""
    parts = []
    for start in range(0, len(pairs), _CHUNK):
        rows = items[pairs[start : start + _CHUNK, :2]]
        left, right = (unit_rows(np.nan_to_num(rows[:, side])) for side in (0, 1))
        raw = np.einsum("ij,ij->i", left, right)
        parts.append(
            [
                raw,
                scaler.score(Rows.numeric(rows))[:, COSINE],
                learner.score(Rows.numeric(rows))[:, SIMILARITY],
            ]
        )
    return np.hstack(parts)


def _resampled(scores: Floats, labels: Ints, random: np.random.Generator) -> Floats:
    """resamples × scorers × measures, with the sample itself first. Labels keep their counts."""
    ranks = [np.unique(row, return_inverse=True)[1] for row in scores]
    groups = [np.flatnonzero(labels == label) for label in (0, 1)]
    figures = np.empty((_RESAMPLES + 1, len(scores), 2))
    for resample, row in enumerate(figures):
        drawn = [random.choice(group, len(group)) if resample else group for group in groups]
        for scorer, rank in enumerate(ranks):
            counts = np.array([np.bincount(rank[own], minlength=len(labels)) for own in drawn])
            row[scorer] = area_under_roc(counts), average_precision(counts)
    return figures


def _choose(
    items: Floats,
    train: Ints,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    random: np.random.Generator,
) -> list[dict[str, Any]]:
    """Each point of a grid with its AUC on a validation split of the training pairs, best first."""
    fit, validation = (train[part] for part in split_pairs(train, random))
    tried: list[dict[str, Any]] = []
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        learner = _trained(items, fit, {**settings, **point})
        area = exact_area(validation[:, 2] > 0, _scores(learner, learner, items, validation)[-1])
        tried.append({"settings": point, "validation_roc_auc": float(np.nan_to_num(area))})
    return sorted(tried, key=lambda entry: -entry["validation_roc_auc"])


def evaluate(
    items: Floats,
    train: Ints,
    test: Ints,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    random: np.random.Generator,
) -> dict[str, Any]:
    """Learn from `train` in order and measure on `test`: rows of (left, right, label) into `items`.

    Learning helps if, on one measure, its 95% interval of the gain over each cosine lies above 0,
    while it is better than chance and on neither measure clearly behind.
    """
    tried = _choose(items, train, settings, grid, random) if grid else []
    learner = _trained(items, train, {**settings, **(tried[0]["settings"] if tried else {})})
    scaler = (
        learner if learner.params["scale"] == "standard" else _trained(items, train, {"rank": 2})
    )
    figures = _resampled(_scores(learner, scaler, items, test), test[:, 2], random)
    intervals = np.percentile(figures[1:], [2.5, 97.5], axis=0)
    least_gain, most_gain = np.percentile(figures[1:, -1:] - figures[1:, :-1], [2.5, 97.5], axis=0)
    behind = bool((most_gain < 0).any())
    result: dict[str, Any] = {
        scorer: {
            **{measure: float(figures[0, i, j]) for j, measure in enumerate(MEASURES)},
            **{
                f"{measure}_interval": intervals[:, i, j].tolist()
                for j, measure in enumerate(MEASURES)
            },
        }
        for i, scorer in enumerate(SCORERS)
    }
    return result | {
        "helps": bool(
            (least_gain > 0).all(axis=0).any() and intervals[0, -1, 0] > 0.5 and not behind
        ),
        "hurts": behind,
        "train_pairs": len(train),
        "test_pairs": len(test),
        "test_positive_rate": float(test[:, 2].mean()),
        "test_pairs_sharing_an_item": int(np.isin(test[:, :2], train[:, :2]).any(axis=1).sum()),
        "grid": tried,
        "warnings": learner.warnings(),
    }
