"""`streamsim dedupe`, `link` and `suggest`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamsim._engine.engine import Engine
from streamsim._inputs.records import Record
from streamsim._search import linking
from streamsim._search.suggesting import suggested

from .._base.errors import InputError
from .._base.progress import progress
from .._files.whole_tables import Tables, read_tables
from .._running.session import Session
from .._state.folder import read_session
from .._views.table_output import check_output, write_table

log = logging.getLogger("streamsim")

_QUERIES_A_SUGGESTION = 25


def _open(
    files: Sequence[str], state: Path | None, output: Path | None, reading: Mapping[str, Any]
) -> tuple[Engine, Tables]:
    check_output(output, files)
    saved = read_session(state) if state else None
    if saved and saved.engine.model.sides != 2:
        raise InputError(f"{state} has learned from labelled items; this needs one of pairs")
    if saved and saved.engine.learned:
        session = Session.for_using(saved, reading)
    else:
        session = Session.start(None, {"learner": "matcher"}, reading)

    def encode(items: list[Any]) -> list[Any]:
        records: Any = session.encoded([Record((item,)) for item in items])
        return [record.items[0] for record in records]

    return session.engine, read_tables(files, session.reading, session.engine.model, encode)


def _say_if_guessing(engine: Engine) -> None:
    if not engine.learned:
        log.warning(
            "with no trained --state, probabilities are a guess; `streamsim suggest` starts one"
        )


def dedupe(
    table: str,
    state: Path | None,
    output: Path | None,
    threshold: float,
    reading: Mapping[str, Any],
) -> dict[str, int]:
    engine, records = _open([table], state, output, reading)
    _say_if_guessing(engine)
    with progress(len(records.ids), " records") as on_done:
        entity = linking.entities(engine.model, records.rows, threshold, on_done)
    write_table(output, ["id", "entity"], zip(records.ids, (entity + 1).tolist(), strict=True))
    return {"records": len(entity), "entities": int(entity.max()) + 1}


def link(
    files: Sequence[str],
    state: Path | None,
    output: Path | None,
    threshold: float,
    top: int | None,
    one_to_one: bool,
    reading: Mapping[str, Any],
) -> dict[str, int]:
    if top and one_to_one:
        raise InputError(
            "--top lists several partners for each record, so it cannot go with --one-to-one"
        )
    engine, tables = _open(files, state, output, reading)
    _say_if_guessing(engine)
    count = 2 * max(top or 0, linking.CANDIDATES)
    with progress(len(tables.left), " records") as on_done:
        links = linking.candidates(
            engine.model, tables.rows, tables.left, tables.right, count, on_done
        )
    links = links.only(linking.ranks(links) < top if top else links.probability > threshold)
    links = linking.one_to_one(links) if one_to_one else links
    pairs, *scores = links.only(np.argsort(links.pairs[:, 0], kind="stable"))
    rows = zip(*tables.ids[pairs].T, *(column.round(6).tolist() for column in scores), strict=True)
    write_table(output, ["left_id", "right_id", "similarity", "probability"], rows)
    return {"records": len(tables.ids), "links": len(pairs)}


def suggest(
    files: Sequence[str],
    state: Path | None,
    output: Path | None,
    count: int,
    seed: int,
    reading: Mapping[str, Any],
) -> dict[str, int]:
    is_new = state is not None and not state.exists()
    engine, tables = _open(files, None if is_new else state, output, reading)
    random = np.random.default_rng([seed, engine.learned])
    queries = random.permutation(tables.left)[: max(5000, _QUERIES_A_SUGGESTION * count)]
    with progress(len(queries), " records") as on_done:
        links = linking.candidates(engine.model, tables.rows, queries, tables.right, 5, on_done)
    links = links.only(
        ~engine.learned_pairs.among(tables.ids[links.pairs], tables.rows.texts[links.pairs])
    )
    pairs = suggested(links, count, bool(engine.learned), random).tolist()

    items = {i: tables.items[i] for pair in pairs for i in pair}
    items = {i: item if isinstance(item, dict) else {"": item} for i, item in items.items()}
    fields = list(dict.fromkeys(name for item in items.values() for name in item))
    names = [f"{side}_{name}".rstrip("_") for side in ("left", "right") for name in fields]
    rows = (
        [*tables.ids[pair], *(items[i].get(name) for i in pair for name in fields), None]
        for pair in pairs
    )
    write_table(output, ["left_id", "right_id", *names, "label"], rows)
    flags = f"--state {state or 'state'}" + ("" if engine.learned else " --learner matcher")
    log.info("Mark each label yes or no, then: streamsim replay %s %s", output or "FILE", flags)
    return {"records": len(tables.ids), "pairs": len(pairs)}
