"""Learning and scoring batches from Python. All of one is validated before any is learned."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base import checks
from .._base.errors import warn
from .._base.types import Array, Floats, Item
from .._inputs.features import Features
from .._inputs.label_order import learning_order
from .._inputs.pair_tables import Pairs, Table, items_in, table_of
from .._inputs.records import Columns, Rows, widen
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.model import Model, signed
from .admission import BLANK, admit, blank_records
from .feeding import Feeder, Limits, Run
from .trainer import PairTrainer, Trainer


def _runs(feeder: Feeder, pairs: Pairs, labels: Array, ids: Array) -> Iterator[Run]:
    for parts in pairs.batches(labels, ids):
        for run in feeder.runs(parts):
            if not feeder.rejected:
                yield run
        if feeder.rejected:
            raise ValueError(feeder.rejected[0][1])


def lessons(
    trainer: PairTrainer, X: Any, y: Any, w: Any = None, window: Limits | None = None
) -> Iterator[Columns]:
    """Runs of labelled pairs, each to be learned before the next is asked for."""
    pairs, check = Pairs(X), Feeder(trainer, window=window).check_width
    given, weights = checks.pair_labels(y, pairs.count), checks.weights(w, pairs.count)
    labels, ids = given > 0, pairs.ids() if window else np.empty((pairs.count, 2), object)
    names = pairs.names()
    if names is not None and trainer.takes_columns(names):
        known = trainer.model.features
        if isinstance(names, range) and known.width not in (0, len(names)):
            check(len(names))
            if trainer.guard.is_outvoted(known, len(names), pairs.count):
                trainer.restart()
        features = trainer.model.features.arranged(names, np.empty((0, len(names))))[0]
        check(features.width)
    else:
        features = _checked_singly(trainer, pairs.items(), check)
    trainer.note_order(features, pairs.example())
    if not labels.all():
        trainer.note_label(given[~labels][-1])
    if (order := learning_order(labels)) is not None:
        pairs.reorder(order)
        labels, ids, weights = labels[order], ids[order], weights[order]
    runs = _runs(Feeder(trainer), pairs, labels, ids)
    return (run.records for run in runs) if w is None else _weighted(runs, weights)


def _weighted(runs: Iterator[Run], weights: Floats) -> Iterator[Columns]:
    for run in runs:
        own, weights = np.split(weights, [len(run.records)])
        run.records.labels = signed(run.records.labels) * own
        if own.any():
            yield run.records[own > 0]


def _checked_singly(
    trainer: Trainer, pairs: list[tuple[Item, Item]], check: Callable[[int], None]
) -> Features:
    """The features that the model will have."""
    features, guard = trainer.model.features, copy.deepcopy(trainer.guard)
    for row, pair in enumerate(pairs):
        try:
            features = admit(trainer.encoder, pair, guard, features, check).encoded.features
        except ValueError as error:
            raise ValueError(f"row {row}: {error}") from None
    return features


def guarded_scores(model: Model, features: Features, rows: Rows) -> Floats:
    """A pair with a blank item is no confident match, though two means are much alike."""
    scores = model.score(rows)
    if (blank := blank_records(model, features, rows)).any():
        warn(f"{BLANK}, so its pair is not called similar")
        scores[blank, PROBABILITY] = np.minimum(scores[blank, PROBABILITY], 0.5)
        if not model.counts_unknown:
            scores[blank, SIMILARITY] = 0
    return scores


def scores(trainer: Trainer, X: Any) -> Floats:
    pairs = Pairs(X)
    unlabelled = np.empty(pairs.count, object), np.empty((pairs.count, 2), object)
    runs = _runs(Feeder(trainer, learn=False), pairs, *unlabelled)
    each = (guarded_scores(trainer.model, run.features, run.records.rows) for run in runs)
    return np.vstack([np.empty((0, 3)), *each])


def item_rows(trainer: Trainer, X: Any, features: Features | None = None) -> tuple[Features, Rows]:
    """Validate many items. Return the features with any new ones, and the rows."""
    table, features = table_of(X), features or trainer.model.features
    if isinstance(table, Table) and trainer.takes_columns(table.names):
        features, values = features.arranged(*table)
        return features, Rows.numeric(values)
    encoded = []
    for item in items_in(table):
        try:
            encoded.append(trainer.encode([item], features))
        except ValueError as error:
            raise ValueError(f"row {len(encoded)}: {error}") from None
        features = encoded[-1].features
    rows = Rows.numeric(np.empty((len(encoded), features.width)))
    for i, one in enumerate(encoded):
        rows.values[i] = widen(np.frombuffer(one.packed), features.width)
        rows.texts[i] = one.texts[0] if one.texts else None
    return features, rows
