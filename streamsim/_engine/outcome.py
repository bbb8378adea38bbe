"""What comes of a batch."""

from dataclasses import dataclass, field
from typing import Any

from .._window.snapshot import Snapshot


@dataclass
class Outcome:
    """Records are known by their index in the batch."""

    rejected: list[tuple[int, str]] = field(default_factory=list)
    scored: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
