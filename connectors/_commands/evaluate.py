"""`streamsim evaluate`: reading the data, splitting it, and putting the answer in words."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamsim._base.types import Floats, Ints
from streamsim._engine import holdout
from streamsim._engine.from_settings import make_model
from streamsim._inputs.features import Features
from streamsim._inputs.records import Record
from streamsim._metrics.splits import sample_pairs, split_pairs
from streamsim._window.nodes import row_keys

from .._base.errors import InputError
from .._files.paths import expand
from .._files.source import FileSource
from .._records.categories import OneHot
from .._records.decoder import Decoder
from .._records.options import Reading
from .._running.screening import screening, usable
from .._running.session import decoder_for

log = logging.getLogger("streamsim")

_SAMPLED = 10_000, 4000  # Training and test pairs drawn from labelled items.


class _Table(NamedTuple):
    items: Floats  # Distinct, and sorted, so that nothing depends on the order of the file.
    records: Ints  # Rows of item indices, and then the label's code.


def _labelled(files: Sequence[str], decoder: Decoder) -> list[Record]:
    read = usable(FileSource(expand(files), decoder), screening())
    records = [_compact(record) for record in read if record.label is not None]
    if len({record.label for record in records}) < 2:
        raise InputError(
            f"{', '.join(files)} needs records with two different labels, "
            f"and has {len(records):,} with " + ("one" if records else "any")
        )
    return records


def _compact(record: Record) -> Record:
    return record._replace(
        items=tuple(np.array(i, float) if isinstance(i, list) else i for i in record.items)
    )


def _table(records: Sequence[Any], reading: Reading, settings: Mapping[str, Any]) -> _Table:
    if reading.categorical:
        one_hot = OneHot.of_commonest(item for record in records for item in record.items)
        records = [one_hot.encode(record, learn=False) for record in records]
    items = [item for record in records for item in record.items]
    try:
        if len({len(record.items) for record in records}) > 1:
            raise ValueError("the data mixes pairs with single items")
        features = Features().extended(items)
        make_model(settings).check_width(features.width)
        rows = np.frombuffer(b"".join(features.encode([item])[1] for item in items)).reshape(
            len(items), -1
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    keys = list(row_keys(rows))
    number = {key: index for index, key in enumerate(sorted(set(keys)))}
    indices = np.array([number[key] for key in keys]).reshape(len(records), -1)
    codes = np.unique([str(record.label) for record in records], return_inverse=True)[1]
    distinct = np.frombuffer(bytearray().join(number)).reshape(len(number), -1)
    return _Table(distinct, np.column_stack([indices, codes]))


def _sorted(rows: Ints) -> Ints:
    return rows[np.lexsort(rows.T)]


def evaluate(
    files: Sequence[str],
    test: Sequence[str],
    reading: Reading,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    seed: int,
) -> dict[str, Any]:
    decoder, random = decoder_for(reading, labels="needed"), np.random.default_rng(seed)
    records, held_out = _labelled(files, decoder), _labelled(test, decoder) if test else []
    items, rows = _table(list(chain(records, held_out)), reading, settings)
    train, held = _sorted(rows[: len(records)]), _sorted(rows[len(records) :])
    dropped = 0
    if rows.shape[1] == 2:  # Labelled items.
        classes = np.zeros(len(items), np.int64)
        np.maximum.at(classes, rows[:, 0], rows[:, 1])
        members = random.permutation(np.unique(train[:, 0]))
        parts = (
            (members, np.unique(held[:, 0]))
            if test
            else np.split(members, [int(0.7 * len(members))])
        )
        train, held = (
            sample_pairs(part, classes, count, random)
            for part, count in zip(parts, _SAMPLED, strict=True)
        )
    elif test:
        train = random.permutation(train)
    else:
        split = split_pairs(train, random)
        dropped, train, held = (
            len(train) - sum(map(len, split)),
            train[split.train],
            train[split.held],
        )
    if any(len(np.unique(part[:, 2])) < 2 for part in (train, held)):
        raise InputError("there are too few pairs to hold out both similar and dissimilar ones")
    result = holdout.evaluate(items, train, held, settings, grid, random)
    for warning in result["warnings"]:
        log.warning("%s", warning)
    return result | {"dropped_pairs": dropped, "from_items": rows.shape[1] == 2}


def lines(result: dict[str, Any]) -> Iterator[str]:
    drawn = ", drawn from the labelled items" if result["from_items"] else ""
    yield (
        f"{result['train_pairs']:,} training and {result['test_pairs']:,} test pairs{drawn}; "
        f"{result['test_positive_rate']:.0%} of test pairs are similar."
    )
    if shared := result["test_pairs_sharing_an_item"]:
        yield f"{shared:,} test pairs share an item with training, so new items may fare worse."
    else:
        dropped = (
            f"; {result['dropped_pairs']:,} pairs were dropped to keep it so"
            if result["dropped_pairs"]
            else ""
        )
        yield f"No test pair shares an item with training{dropped}."
    for rank, entry in enumerate(result["grid"]):
        point = ", ".join(f"{name}={value}" for name, value in entry["settings"].items())
        area = entry["validation_roc_auc"]
        yield f"{'Tried ' if rank else 'Chosen'} {point}: validation AUC {area:.3f}"
    yield ""
    yield f"{'':15}{'ROC AUC (95% interval)':26}average precision"
    for scorer in holdout.SCORERS:
        cells = (
            "{:.3f} ({:.3f} to {:.3f})".format(
                result[scorer][measure], *result[scorer][f"{measure}_interval"]
            )
            for measure in holdout.MEASURES
        )
        yield f"{scorer.replace('_', ' '):15}" + "    ".join(cells)
    yield ""
    if result["helps"]:
        yield "Learning helps: it is clearly ahead of both raw and scaled cosine."
    else:
        how = "it is clearly behind" if result["hurts"] else "it is not clearly ahead of"
        yield f"Learning does not help here: {how} the better plain cosine."
