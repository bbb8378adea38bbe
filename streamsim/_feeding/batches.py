"""Learning and scoring batches from Python. All of one is validated before any is learned."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base import checks
from .._base.errors import warn
from .._base.types import Array, Floats, Item
from .._inputs.features import Features
from .._inputs.label_order import learning_order
from .._inputs.name_guard import NewNameGuard
from .._inputs.pair_tables import Pairs, Table, items_in, table_of
from .._inputs.records import Columns, Rows, widen
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.model import Model, PairModel, signed
from .admission import BLANK, admit, blank_records, note_order
from .feeding import Feeder, Run


def _runs(feeder: Feeder, pairs: Pairs, labels: Array, ids: Array) -> Iterator[Run]:
    for parts in pairs.batches(labels, ids):
        for run in feeder.runs(parts):
            if not feeder.rejected:
                yield run
        if feeder.rejected:
            raise ValueError(feeder.rejected[0][1])


def lessons(
    model: Model,
    X: Any,
    y: Any,
    w: Any = None,
    named: bool = False,
    check: Callable[[int], None] | None = None,
) -> Iterator[Columns]:
    """Runs of labelled pairs, each to be learned before the next is asked for."""
    pairs = Pairs(X)
    given, weights = checks.pair_labels(y, pairs.count), checks.weights(w, pairs.count)
    labels, ids = given > 0, pairs.ids() if named else np.empty((pairs.count, 2), object)
    names = pairs.names()
    check = check or model.check_width
    if names is not None and model.takes_columns(names):
        known = model.features
        if isinstance(names, range) and known.width not in (0, len(names)):
            check(len(names))
            if model.name_guard.is_outvoted(known, len(names), pairs.count):
                model.restart()
        features = model.features.arranged(names, np.empty((0, len(names))))[0]
        check(features.width)
    else:
        features = _checked_singly(model, pairs.items(), check)
    note_order(model, model.features, features, pairs.example())
    if isinstance(model, PairModel) and not labels.all():
        model.note_label(given[~labels][-1])
    if (order := learning_order(labels)) is not None:
        pairs.reorder(order)
        labels, ids, weights = labels[order], ids[order], weights[order]
    runs = _runs(Feeder(model), pairs, labels, ids)
    return (run.records for run in runs) if w is None else _weighted(runs, weights)


def _weighted(runs: Iterator[Run], weights: Floats) -> Iterator[Columns]:
    for run in runs:
        own, weights = np.split(weights, [len(run.records)])
        run.records.labels = signed(run.records.labels) * own
        if own.any():
            yield run.records[own > 0]


def _checked_singly(
    model: Model, pairs: list[tuple[Item, Item]], check: Callable[[int], None]
) -> Features:
    """The features that the model will have."""
    features, guard = model.features, NewNameGuard.from_state(vars(model.name_guard))
    for row, pair in enumerate(pairs):
        try:
            features = admit(model, pair, guard, features, check).encoded.features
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


def scores(model: Model, X: Any) -> Floats:
    pairs = Pairs(X)
    unlabelled = np.empty(pairs.count, object), np.empty((pairs.count, 2), object)
    runs = _runs(Feeder(model, learn=False), pairs, *unlabelled)
    each = (guarded_scores(model, run.features, run.records.rows) for run in runs)
    return np.vstack([np.empty((0, 3)), *each])


def item_rows(model: Model, X: Any, features: Features | None = None) -> tuple[Features, Rows]:
    """Validate many items. Return the features with any new ones, and the rows."""
    table, features = table_of(X), features or model.features
    if isinstance(table, Table) and model.takes_columns(table.names):
        features, values = features.arranged(*table)
        return features, Rows.numeric(values)
    encoded = []
    for item in items_in(table):
        try:
            encoded.append(model.encode([item], features))
        except ValueError as error:
            raise ValueError(f"row {len(encoded)}: {error}") from None
        features = encoded[-1].features
    rows = Rows.numeric(np.empty((len(encoded), features.width)))
    for i, one in enumerate(encoded):
        rows.values[i] = widen(np.frombuffer(one.packed), features.width)
        rows.texts[i] = one.texts[0] if one.texts else None
    return features, rows
