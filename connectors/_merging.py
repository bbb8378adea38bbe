"""`streamsim merge`: several states into one."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from streamsim._engine import Engine, Outcome
from streamsim._merge import merge

from ._errors import InputError
from ._folder import locked
from ._policy import Policy
from ._session import Session
from ._source import Batch


def merge_into(target: Path, shards: Mapping[str, Session]) -> Session:
    sessions = sorted(shards.values(), key=lambda session: -session.engine.learned)
    merged = Session(_merged_engine([session.engine for session in sessions]), sessions[0].reading)
    for session in sessions:  # What any shard has read must not be learned again.
        merged.files |= session.files
        merged.skip(session.skips)
        merged.skipped += session.skipped
        for name, topic in session.topics.items():
            offsets = merged.topics.setdefault(name, {"id": topic["id"], "offsets": {}})["offsets"]
            offsets |= {p: max(offset, offsets.get(p, 0)) for p, offset in topic["offsets"].items()}
        for name, known in session.categories.items():
            merged.categories[name] = list(
                dict.fromkeys([*merged.categories.get(name, ()), *known])
            )
    with locked(target) as folder:
        if folder.saved and (folder.marks.get("merged") != folder.saved.engine.learned):
            raise InputError(f"{target} already holds a state of its own; merge into a new folder")
        if folder.saved:  # Merging again refreshes a model that is being served.
            merged.engine.window._photographer = folder.saved.engine.window._photographer
        folder.marks["merged"] = merged.engine.learned
        folder.begin(merged, Policy(keep_checkpoints=0))
        folder.write(Batch(), Outcome(snapshots=merged.engine.finish()))
        folder.save(merged)
    return merged


def _merged_engine(engines: list[Engine]) -> Engine:
    learner = merge(engine.learner for engine in engines)
    merged = Engine(
        {name: value for name, value in engines[0].settings.items() if value is not None}, learner
    )
    window, width = merged.window, len(learner.features)
    for engine in engines:
        merged.scored += engine.scored
        merged.rejected += engine.rejected
        merged.metrics.absorb(engine.metrics)
        window._learned += engine.learned
        records = engine.window._recent.live(len(engine.learner.features))[0]
        records = records.part(slice(-max(1, window.window_size // 2 // len(engines)), None))
        rows = np.full((len(records.rows), 2, width), np.nan)
        if len(rows):
            rows[:, :, [learner._features.column[name] for name in engine.learner.features]] = (
                records.rows
            )
            window._recent.add(records._replace(rows=rows))
    return merged
