"""Evaluation on held-out pairs: whether learning helps, and which learner helps most."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.blas_threads import one_thread
from .._base.errors import SettingsError
from .._base.types import Floats, Ints
from .._feeding.trainer import Trainer
from .._inputs.features import Features
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import COSINE, PROBABILITY, SIMILARITY
from .._learners.base import trainer_of
from .._metrics.prequential import PairMetrics
from .._metrics.ranking import area_under_roc, average_precision, exact_area
from .._metrics.splits import split_pairs
from .._models.composite import pair_scores
from .._models.matching.number_view import MOST_CURVED
from .._models.matrices.affine_map import unit_rows
from .from_settings import make_learner

BASELINES = ("raw_cosine", "scaled_cosine", "tf_idf")
MEASURES = ("roc_auc", "average_precision")
_RESAMPLES = 400
_CHUNK = 2000


class Items(NamedTuple):
    """The distinct items of some pairs, which rows of (left, right, label) point into."""

    features: Features
    rows: Rows
    identities: Ints  # Rows with one id have one identity.

    @property
    def have_text(self) -> bool:
        return bool(self.rows.texts.astype(bool).any())

    def by_identity(self, pairs: Ints) -> Ints:
        return np.column_stack([self.identities[pairs[:, :2]], pairs[:, 2]])


class Trained(NamedTuple):
    trainer: Trainer
    threshold: float  # The probability that gave the best F1 while it learned.


def _trained(items: Items, pairs: Ints, settings: Mapping[str, Any]) -> Trained:
    trainer, metrics = trainer_of(make_learner(settings)), PairMetrics()
    if trainer.sides != 2:
        raise SettingsError("evaluate measures the learners of pairs, and not knn")
    trainer.model.grow(items.features)
    for start in range(0, len(pairs), _CHUNK):
        part = pairs[start : start + _CHUNK]
        scores = trainer.learn(items.rows[part[:, :2]], part[:, 2] > 0)
        if (later := start + np.arange(len(part)) >= len(pairs) // 2).any():
            metrics.add(part[later, 2], scores[later])
    return Trained(trainer, metrics.best_threshold())


def _baselines(items: Items, train: Ints, test: Ints, trainer: Trainer) -> dict[str, Floats]:
    points = unit_rows(np.nan_to_num(items.rows.values))
    raw = [
        np.einsum("ij,ij->i", points[part[:, 0]], points[part[:, 1]])
        for part in np.array_split(test, 1 + len(test) // _CHUNK)
    ]
    found = {"raw_cosine": np.hstack(raw), "scaled_cosine": np.zeros(len(test))}
    if items.features.width:
        scales = trainer.kind in ("gcosla", "factored") and trainer.model.params["scale"] != "none"
        scaler = (trainer if scales else _trained(items, train, {"rank": 2}).trainer).model
        found["scaled_cosine"] = pair_scores(scaler, items.rows, test)[:, COSINE]
    if items.have_text:
        counter = _trained(items, train, {"learner": "text"}).trainer.model
        found["tf_idf"] = pair_scores(counter, items.rows, test)[:, COSINE]
    return found


def _resampled(scores: Sequence[Floats], labels: Ints, random: np.random.Generator) -> Floats:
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
    items: Items,
    train: Ints,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    random: np.random.Generator,
) -> list[dict[str, Any]]:
    """Each point of a grid with its AUC on a validation split of the training pairs, best first."""
    fit, validation = (train[part] for part in split_pairs(items.by_identity(train), random))
    tried: list[dict[str, Any]] = []
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        model = _trained(items, fit, {**settings, **point}).trainer.model
        scores = pair_scores(model, items.rows, validation)[:, SIMILARITY]
        area = float(np.nan_to_num(exact_area(validation[:, 2] > 0, scores)))
        tried.append({"settings": point, "validation_roc_auc": area})
    return sorted(tried, key=lambda entry: -round(entry["validation_roc_auc"], 12))


def fitting_learners(items: Items) -> list[str]:
    """The one that `replay` would use comes first."""
    width = items.features.width
    numeric = ["gcosla", "factored", *["kernel"] * (width <= MOST_CURVED)] if width else []
    return ["matcher", "text", *numeric] if items.have_text else [*numeric, "matcher"]


@one_thread  # Its products are small, so more threads would only spin.
def evaluate(
    items: Items,
    train: Ints,
    test: Ints,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    random: np.random.Generator,
) -> dict[str, Any]:
    """Learn from `train` in order and measure on `test`. With no settings, compare the learners."""
    tried = _choose(items, train, settings, grid, random) if grid else []
    names = fitting_learners(items)
    best = None
    if settings or grid:
        settings = {**settings, **(tried[0]["settings"] if tried else {})}
        learners = [_trained(items, train, settings)]
    else:
        learners = [_trained(items, train, {"learner": name}) for name in names]
        ranking = _choose(items, train, {}, {"learner": names}, random.spawn(1)[0])
        best = ranking[0]["settings"]["learner"]
    shared = np.isin(items.identities[test[:, :2]], items.identities[train[:, :2]]).any(axis=1)
    return measured(items, train, test, learners, best, random) | {
        "train_pairs": len(train),
        "test_pairs_sharing_an_item": int(shared.sum()),
        "grid": tried,
    }


def measured(
    items: Items,
    train: Ints,
    test: Ints,
    learners: Sequence[Trained],
    best: str | None,
    random: np.random.Generator,
) -> dict[str, Any]:
    """The figures under "learned" are the first learner's. `train` gives baselines their counts."""
    first, labels = learners[0].trainer, test[:, 2] > 0
    scores, extras = _baselines(items, train, test, first), {}
    baselines = len(scores)
    for trainer, threshold in learners:
        own = pair_scores(trainer.model, items.rows, test)
        called = own[:, PROBABILITY] > threshold
        f1 = 2 * (called & labels).sum() / (called.sum() + labels.sum())
        scores[trainer.kind] = own[:, SIMILARITY]
        extras[trainer.kind] = {"f1": float(f1), "threshold": threshold}
    figures = _resampled(list(scores.values()), test[:, 2], random)
    intervals = np.percentile(figures[1:], [2.5, 97.5], axis=0)
    result: dict[str, Any] = {name: {} for name in scores}
    for (i, name), (j, measure) in itertools.product(enumerate(scores), enumerate(MEASURES)):
        result[name] |= {
            measure: float(figures[0, i, j]),
            f"{measure}_interval": intervals[:, i, j].tolist(),
        }
    for i, name in list(enumerate(scores))[baselines:]:
        extras[name] |= result.pop(name) | _verdict(figures[1:, i], figures[1:, :baselines])
    rivals = figures[1:, : baselines if first.encoder.reads_text else 2]
    return (
        result
        | _verdict(figures[1:, baselines], rivals)
        | {
            "learned": extras[first.kind],
            "learners": extras,
            "best": best or first.kind,
            "test_pairs": len(test),
            "test_positive_rate": float(labels.mean()),
            "warnings": first.model.warnings(),
        }
    )


def _verdict(own: Floats, baselines: Floats) -> dict[str, bool]:
    """Learning helps if, on one measure, its 95% interval of the gain over each baseline lies above
    0, while it is better than chance and on neither measure clearly behind.
    """
    least_gain, most_gain = np.percentile(own[:, None] - baselines, [2.5, 97.5], axis=0)
    behind = bool((most_gain < 0).any())
    ahead = (least_gain > 0).all(axis=0).any() and np.percentile(own[:, 0], 2.5) > 0.5
    return {"helps": bool(ahead and not behind), "hurts": behind}
