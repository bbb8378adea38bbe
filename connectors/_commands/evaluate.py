"""`streamsim evaluate`: reading the data and splitting it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamsim._base.types import Ints
from streamsim._engine import holdout, ranking_holdout
from streamsim._engine.engine import Engine
from streamsim._feeding.batches import item_rows
from streamsim._inputs.records import Kind, Record, item_keys
from streamsim._metrics.prequential import PairMetrics
from streamsim._metrics.splits import sample_pairs, split_pairs
from streamsim._window.nodes import distinct, spaced

from .._base.errors import InputError
from .._files.paths import expand
from .._files.source import FileSource
from .._records.categories import OneHot
from .._records.decoder import Decoder
from .._records.options import Reading
from .._records.text_use import TextUse
from .._running.screening import screening, usable
from .._running.session import Session, decoder_for
from .._state.folder import read_session

log = logging.getLogger("streamsim")

_SAMPLED = 10_000, 4000  # Training and test pairs drawn from labelled items.


def _labelled(files: Sequence[str], decoder: Decoder) -> list[Record]:
    read = usable(FileSource(expand(files), decoder), screening())
    records = [
        record if record.kind is Kind.RANKING else _compact(record)
        for record in read
        if record.is_lesson
    ]
    if records and all(record.kind is Kind.RANKING for record in records):
        return records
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


def _table(records: Sequence[Any], engine: Engine) -> tuple[holdout.Items, Ints]:
    """The distinct items, and for each record their indices and then its label's code.

    Items are sorted, so that nothing depends on the order of the file.
    """
    sides = len(records[0].items)
    try:
        if any(record.sides != sides or record.kind is Kind.RANKING for record in records):
            raise ValueError("the data mixes pairs with single items or rankings")
        items = [item for record in records for item in record.items]
        known = engine.model.features
        known = known if engine.reads_text else known.extended(items)
        features, rows = item_rows(engine.trainer, items, known)
        engine.model.check_width(features.width)
    except ValueError as error:
        raise InputError(str(error)) from None
    ids = [name or "" for record in records for name in record.ids or [""] * sides]
    keys = list(zip(item_keys(rows), spaced(ids, item_keys(rows), sides), strict=True))
    last = dict(sorted({key: index for index, key in enumerate(keys)}.items()))
    number = {key: index for index, key in enumerate(last)}
    identities = distinct(name or content for content, name in last)[0]
    indices = np.array([number[key] for key in keys]).reshape(len(records), -1)
    codes = np.unique([str(record.label) for record in records], return_inverse=True)[1]
    table = holdout.Items(features, rows[list(last.values())], identities)
    return table, np.column_stack([indices, codes])


def _sorted(rows: Ints) -> Ints:
    return rows[np.lexsort(rows.T)]


def evaluate(
    files: Sequence[str],
    test: Sequence[str],
    state: Path | None,
    reading: Mapping[str, Any],
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    seed: int,
) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    if state and (settings or grid or test):
        raise InputError("--state tests a saved model as it is: give only the files to test it on")
    if state:
        result = _of_saved(files, Session.for_using(read_session(state), reading), random)
    else:
        result = _of_new(files, test, Reading(**reading), settings, grid, random)
    for warning in result.get("warnings", ()):
        log.warning("%s", warning)
    return result


def _of_saved(
    files: Sequence[str], session: Session, random: np.random.Generator
) -> dict[str, Any]:
    engine = session.engine
    if not isinstance(engine.metrics, PairMetrics) or not engine.learned:
        raise InputError("--state takes a state that has learned from pairs")
    records = _labelled(files, session.decoder("needed"))
    if records[0].kind is Kind.RANKING:
        return ranking_holdout.measured(engine.trainer, [], records) | {
            "train_rankings": engine.learned
        }
    items, pairs = _table(session.encoded(records), engine)
    learner = holdout.Trained(engine.trainer, engine.metrics.best_threshold())
    result = holdout.measured(items, pairs, pairs, [learner], None, random)
    unknown: dict[str, Any] = {
        "train_pairs": engine.learned,
        "test_pairs_sharing_an_item": None,
        "grid": [],
    }
    return _with_the_split(result | unknown, items, pairs, 0)


def _with_the_split(
    result: dict[str, Any], items: holdout.Items, rows: Ints, dropped: int
) -> dict[str, Any]:
    own, from_items = result["test_positive_rate"], rows.shape[1] == 2
    rate = own if from_items else float(rows[:, 2].mean())
    return result | {
        "dropped_pairs": dropped,
        "from_items": from_items,
        "features": items.features.width,
        "positive_rate": rate,
        "split_changed_positive_rate": bool(dropped)
        and abs(own - rate) > 0.1 * min(rate, 1 - rate),
    }


def _of_new(
    files: Sequence[str],
    test: Sequence[str],
    reading: Reading,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    random: np.random.Generator,
) -> dict[str, Any]:
    tried = [Engine({**settings, "learner": name}) for name in grid.get("learner", ())]
    engine = max(tried or [Engine(settings)], key=lambda own: own.reads_text)
    is_open = not grid and engine.may_take_text
    text = TextUse(engine.reads_text or bool(reading.text) or (None if is_open else False))
    decoder = decoder_for(reading, labels="needed", text=text)
    records, held_out = _labelled(files, decoder), _labelled(test, decoder) if test else []
    chosen = {"learner": "matcher", **settings} if text.keeps and not grid else settings
    if records[0].kind is Kind.RANKING:
        fit, rest = [records, held_out] if test else ranking_holdout.split_by_query(records, random)
        if grid or not (fit and rest):
            raise InputError("rankings need several queries to hold some out, and take no --grid")
        return ranking_holdout.measured(ranking_holdout.trained(fit, chosen), fit, rest)
    every: list[Any] = records + held_out
    if text.keeps and not engine.reads_text:
        engine = Engine({"learner": "matcher"})
    elif reading.categorical and not text.keeps:
        one_hot = OneHot.of_commonest(item for record in every for item in record.items)
        every = [one_hot.encode(record) for record in every]
    items, rows = _table(every, engine)
    train, held = _sorted(rows[: len(records)]), _sorted(rows[len(records) :])
    dropped = 0
    if rows.shape[1] == 2:  # Labelled items.
        classes = np.zeros(len(items.rows), np.int64)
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
        split = split_pairs(items.by_identity(train), random)
        dropped = len(train) - sum(map(len, split))
        train, held = train[split.train], train[split.held]
    if any(len(np.unique(part[:, 2])) < 2 for part in (train, held)):
        raise InputError("there are too few pairs to hold out both similar and dissimilar ones")
    result = holdout.evaluate(items, train, held, settings and chosen, grid, random)
    return _with_the_split(result, items, rows, dropped)
