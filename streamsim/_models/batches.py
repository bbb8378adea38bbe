"""A model on batches from Python. All of a batch is validated before any of it is learned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._base import checks
from .._base.types import Array, Floats, Item
from .._inputs.features import Features
from .._inputs.pair_tables import Pairs, Table, items_in, table_of
from .._inputs.records import Columns, Rows, widen
from .feeding import Feeder, Run
from .model import Model


def _runs(feeder: Feeder, pairs: Pairs, labels: Array, ids: Array) -> Iterator[Run]:
    for parts in pairs.batches(labels, ids):
        for run in feeder.runs(parts):
            if not feeder.rejected:
                yield run
        if feeder.rejected:
            raise ValueError(feeder.rejected[0][1])


def lessons(model: Model, X: Any, y: Any, named: bool = False) -> Iterator[Columns]:
    """Runs of labelled pairs, each to be learned before the next is asked for."""
    pairs = Pairs(X)
    labels = checks.pair_labels(y, pairs.count)
    ids = pairs.ids() if named else np.empty((pairs.count, 2), object)
    names = pairs.names()
    if names is not None and model.takes_columns(names):
        model.check_width(model.features.arranged(names, np.empty((0, len(names))))[0].width)
    else:
        _check_singly(model, pairs.items())
    return (run.records for run in _runs(Feeder(model), pairs, labels, ids))


def _check_singly(model: Model, pairs: list[tuple[Item, Item]]) -> None:
    features = model.features
    for row, pair in enumerate(pairs):
        try:
            features = model.encode(pair, features).features
        except ValueError as error:
            raise ValueError(f"row {row}: {error}") from None
        model.check_width(features.width)


def scores(model: Model, X: Any) -> Floats:
    pairs = Pairs(X)
    unlabelled = np.empty(pairs.count, object), np.empty((pairs.count, 2), object)
    runs = _runs(Feeder(model, learn=False), pairs, *unlabelled)
    return np.vstack([np.empty((0, 3)), *(model.score(run.records.rows) for run in runs)])


def item_rows(model: Model, X: Any, features: Features | None = None) -> tuple[Features, Rows]:
    """Validate many items. Return the features with any new ones, and the rows."""
    table, features = table_of(X), features or model.features
    if isinstance(table, Table) and model.takes_columns(table.names):
        features, values = features.arranged(*table)
        return features, Rows.numeric(values)
    encoded = []
    for item in items_in(table):
        encoded.append(model.encode([item], features))
        features = encoded[-1].features
    rows = Rows.numeric(np.empty((len(encoded), features.width)))
    for i, (_, packed, texts) in enumerate(encoded):
        rows.values[i] = widen(np.frombuffer(packed), features.width)
        rows.texts[i] = texts[0] if texts else None
    return features, rows
