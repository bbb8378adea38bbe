"""How a rejected record is written down."""

import json
from typing import Any

from streamsim._engine import Outcome

from ._records import wire
from ._source import Batch


def rejections(batch: Batch, outcome: Outcome, most: int = 1 << 20) -> list[dict[str, Any]]:
    """Of a record over `most` bytes the start is kept; its position leads to the rest."""
    found = []
    for index, reason in outcome.rejected:
        raw = batch.raws[index]
        content = batch.content(raw)
        if isinstance(content, dict):  # A row of Parquet or .npz, which may hold NaN.
            content = json.dumps(content, default=str).encode()
        shown: dict[str, Any] = wire.shown("record", content and content[:most])
        if content and len(content) > most:
            shown["truncated"] = True
        found.append({"position": batch.position(raw), "reason": reason, **shown})
    return found


def where(position: dict[str, Any]) -> str:
    origin, *rest = position.items()
    return ", ".join([str(origin[1]), *(f"{unit} {number}" for unit, number in rest)])
