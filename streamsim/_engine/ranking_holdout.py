"""Evaluation of learning from rankings, on held-out queries."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._feeding.batches import item_rows
from .._feeding.candidates import plain_finder
from .._feeding.trainer import Trainer
from .._inputs.records import Record, item_keys
from .._kernels.learning.pair_loop import COSINE, SIMILARITY
from .._metrics.ranks import Ranks
from .._models.composite import pair_scores
from .engine import Engine

_HELD, _RIVALS = 0.3, 100


def split_by_query(records: Sequence[Record], random: np.random.Generator) -> list[list[Record]]:
    ordered = sorted(records, key=lambda record: repr(record.items[:2]))
    queries = random.permutation(sorted({repr(record.items[0]) for record in records}))
    held = set(queries[: round(_HELD * len(queries))].tolist())
    shuffled = [ordered[i] for i in random.permutation(len(ordered))]
    return [[r for r in shuffled if (repr(r.items[0]) in held) == part] for part in (False, True)]


def trained(records: Sequence[Record], settings: Mapping[str, Any]) -> Trainer:
    engine = Engine({**settings, "snapshot_every": 0})
    engine.apply(records)
    return engine.trainer


def measured(trainer: Trainer, train: Sequence[Record], test: Sequence[Record]) -> dict[str, Any]:
    """A chosen item is ranked among those skipped or, with none, the 100 nearest of all items."""
    records = [*test, *train]
    rows = item_rows(trainer, [item for record in records for item in record.items])[1]
    starts = np.cumsum([0, *(len(record.items) for record in records)])
    first: dict[bytes, int] = {}
    same = np.array([first.setdefault(key, i) for i, key in enumerate(item_keys(rows))])
    matches = set(zip(same[starts[:-1]].tolist(), same[starts[:-1] + 1].tolist(), strict=True))
    targets = np.unique(np.delete(same, starts[:-1]))
    nearest = plain_finder(rows[targets]).nearest(rows[starts[: len(test)]], _RIVALS)
    ranks = Ranks()
    for record, start, near in zip(test, starts, nearest, strict=False):
        query, chosen, *others = same[start : start + 2 + (record.skipped or 0)].tolist()
        rivals = (i for i in others or targets[near[near >= 0]].tolist() if i != query)
        pairs = [(query, chosen), *((query, i) for i in rivals if (query, i) not in matches)]
        scores = pair_scores(trainer.model, rows, np.array(pairs))
        ranks.add(*(int((scores[:, j] >= scores[0, j]).sum()) for j in (SIMILARITY, COSINE)))
    return ranks.summary() | {
        "learner": trainer.kind,
        "train_rankings": len(train),
        "test_rankings": len(test),
    }
