"""The results of a batch: its scores, rejections, snapshots and warnings."""

from dataclasses import dataclass, field
from typing import Any

from .._base.types import Array
from .._feeding.trainer import Trainer
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._window.snapshot import Snapshot

_ID_NAMES = {1: ("id",), 2: ("left_id", "right_id")}


@dataclass
class Outcome:
    """What came of a batch. Records are known by their index in it."""

    rejected: list[tuple[int, str]] = field(default_factory=list)
    scored: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    figures: list[list[float]] = field(default_factory=list)  # Each scored record's row of scores.
    snapshots: list[Snapshot] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def extend(self, later: "Outcome", start: int) -> None:
        """Add the outcome of the records from an index on."""
        self.rejected += [(start + index, reason) for index, reason in later.rejected]
        self.scored += [(start + index, score) for index, score in later.scored]
        self.figures += later.figures
        self.snapshots += later.snapshots
        self.warnings += later.warnings


def in_words(
    trainer: Trainer, figures: list[list[float]], every_id: Array, threshold: float
) -> list[dict[str, Any]]:
    """Rows of scores, as they are printed and published."""
    results = []
    classes: list[Any] = trainer.classes or [None]
    id_names = _ID_NAMES[trainer.sides]
    for row, ids in zip(figures, every_id.tolist(), strict=True):
        if trainer.sides == 2:
            s, q = row[SIMILARITY], row[PROBABILITY]
            result = {"similarity": s, "probability": q, "prediction": q > threshold}
        else:
            best = max(row, default=0.0)
            result = {"prediction": classes[row.index(best) if row else 0], "probability": best}
        results.append(
            result | {key: name for key, name in zip(id_names, ids, strict=True) if name}
        )
    return results
