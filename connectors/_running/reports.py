"""How scores and rejected records are written down."""

import json
import logging
import math
import time
from collections.abc import Iterator
from typing import Any

from streamsim._engine.outcome import Outcome

from .._base.batch import Batch, Sink
from .._records import json_message

log = logging.getLogger("streamsim")

_MOST_LOGGED = 5  # Rejections a minute.


def scores(batch: Batch, outcome: Outcome) -> Iterator[dict[str, Any]]:
    return (score | batch.raws.position(index) for index, score in outcome.scored)


def rejections(batch: Batch, outcome: Outcome, most: int = 1 << 20) -> Iterator[dict[str, Any]]:
    """Of a record over `most` bytes the start is kept; its position leads to the rest."""
    for index, reason in outcome.rejected:
        content = batch.raws.content(index)
        if isinstance(content, dict):  # A row of Parquet or .npz, which may hold NaN.
            content = json.dumps(content, default=str).encode()
        shown: dict[str, Any] = json_message.shown("record", content and content[:most])
        if content and len(content) > most:
            shown["truncated"] = True
        yield {"position": batch.raws.position(index), "reason": reason, **shown}


def complaint(batch: Batch, index: int, reason: str) -> str:
    origin, *rest = batch.raws.position(index).items()
    return (
        ", ".join([str(origin[1]), *(f"{unit} {number}" for unit, number in rest)]) + f": {reason}"
    )


class Logger(Sink):
    """Logs the warnings, and a few of the rejections."""

    def __init__(self) -> None:
        self._logged = [-math.inf] * _MOST_LOGGED

    def write(self, batch: Batch, outcome: Outcome) -> None:
        for index, reason in outcome.rejected:
            if time.monotonic() > self._logged[0] + 60:
                self._logged = [*self._logged[1:], time.monotonic()]
                log.warning("rejected %s", complaint(batch, index, reason))
        for warning in outcome.warnings:
            log.warning("%s", warning)

    def flush(self) -> None:
        pass
