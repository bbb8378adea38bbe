"""How a score is written down."""

from collections.abc import Iterator
from typing import Any

from streamsim._engine import Outcome

from ._source import Batch

_ID_NAMES = {1: ("id",), 2: ("left_id", "right_id")}


def scores(batch: Batch, outcome: Outcome) -> Iterator[dict[str, Any]]:
    """Each score, with its record's ids and position."""
    for index, score in outcome.scored:
        ids = getattr(batch.records[index], "ids", None) or ()
        named = zip(_ID_NAMES.get(len(ids), ()), ids, strict=True)
        yield score | {key: name for key, name in named if name} | batch.position(batch.raws[index])
