"""What comes of a batch."""

from dataclasses import dataclass, field
from typing import Any

from .._window.snapshot import Snapshot


@dataclass
class Outcome:
    """Records are known by their index in the batch."""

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
