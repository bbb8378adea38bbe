"""How often a run checkpoints, what it keeps, and when it gives up. Flags derive from these."""

from dataclasses import dataclass, field
from typing import Any


def _option(default: float | None, help: str, least: float = 0) -> Any:
    return field(default=default, metadata={"help": help, "least": least})


@dataclass(frozen=True)
class Policy:
    checkpoint_every: int = _option(100_000, "Records between checkpoints.", least=1)
    checkpoint_seconds: float = _option(10.0, "The longest that a record waits for a checkpoint.")
    keep_checkpoints: int = _option(24, "Earlier checkpoints kept for rollback.")
    keep_snapshots: int = _option(100, "Snapshot files kept.")
    max_rejected: float | None = _option(
        None,
        "Stop when more than this share of records is rejected. Default: 0.5, but a daemon that "
        "has learned something only raises an alarm.",
    )
    rejected_bytes: int = _option(128 << 20, "The bound on the log of rejected records.", least=4)
