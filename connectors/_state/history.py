"""Earlier checkpoints, kept more thinly the older they are."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from streamsim._base.atomic_write import PRIVATE_FOLDER, write_atomically

_NAME = re.compile(r"(\d+)-(-?\d+)\.npz")


class Moment(NamedTuple):
    """One earlier checkpoint."""

    learned: int
    milliseconds: int  # The newest event time or, for records without one, when it was written.
    path: Path


def link(source: Path, target: Path) -> None:
    """Checkpoints are replaced, never rewritten, so a hard link is a copy that costs nothing."""
    try:
        os.link(source, target)
    except OSError:
        write_atomically(target, source.read_bytes(), source.stat().st_mode)


class History:
    def __init__(self, folder: Path, kept: int = 0) -> None:
        self.folder, self._kept = folder, kept

    def moments(self) -> list[Moment]:
        found = ((_NAME.fullmatch(path.name), path) for path in self.folder.glob("*.npz"))
        return sorted(Moment(int(name[1]), int(name[2]), path) for name, path in found if name)

    def add_start(self, checkpoint: bytes) -> None:
        """Keep the state from before the first record, so that everything can be undone."""
        if self._kept:
            self.folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
            write_atomically(self.folder / f"{0:012d}-0.npz", checkpoint)

    def add(self, checkpoint: Path, learned: int, time: float) -> None:
        moments = self.moments()
        if not self._kept or (moments and moments[-1].learned >= learned):
            return
        self.folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        link(checkpoint, self.folder / f"{learned:012d}-{round(time * 1000)}.npz")
        moments = self.moments()
        while len(moments) > self._kept:
            moments.pop(_least_missed([moment.learned for moment in moments])).path.unlink()


def _least_missed(counts: list[int]) -> int:
    """The checkpoint whose loss leaves the smallest gap for its age. The first and last stay."""
    inner = range(1, len(counts) - 1)
    return min(
        inner,
        key=lambda i: (counts[i + 1] - counts[i - 1]) / (counts[-1] - counts[i - 1]),
        default=0,
    )
