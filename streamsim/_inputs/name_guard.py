"""The guard on new feature names, which keeps odd records from deciding the shape of a model."""

import copy
import zlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from .._base.checks import listed
from .._base.errors import warn
from .._base.types import Floats, State
from .features import Features

_PROBATION = 20  # Records. Until then the stream can outvote a model's shape.
_STABLE = 20  # Records with no new name, after which a flood of them is suspect.
_FLOOD, _ALWAYS_A_FLOOD = 16, 1000
_STRAY_RECORDS, _STRAY_NAMES = 16, 256  # Either, with none seen again, closes the guard.
_SIGHTINGS, _MOST_WAITING = 3, 8192
_RINGS_FOR = 10_000


@dataclass
class NewNameGuard:
    """Decides whether a record's unseen feature names join the model.

    It must be shown every labelled record, in order. Features are known by their columns.
    """

    records: int = 0
    grown_at: int = 0  # The records that there had been when a name last came.
    lonely: list[int] = field(default_factory=list)  # Features that only one record has had.
    strays: list[int] = field(default_factory=list)  # How many each record of a streak brought.
    closed: bool = False
    waiting: dict[str, int] = field(default_factory=dict)  # Sightings, by a name's checksum.
    absent: list[int] = field(default_factory=list)  # Features not seen since others came,
    newcomers: int = 0  # and how many of those there were.
    misfits: int = 0  # Vectors in a row of one wrong length,
    misfit_length: int = 0  # which is this.
    is_reordered: bool = False  # Names came in another order than the one that arrays must have.
    changed_at: int | None = None
    reports: dict[str, str] = field(default_factory=dict)

    def counts(self, features: Features, packed: bytes | bytearray) -> bool:
        """Count a record that brings no new name, if that is all that `saw` would do."""
        if self.absent or self.misfits or len(self.lonely) > _STRAY_RECORDS:
            return False
        if self.lonely:
            values, width = memoryview(packed).cast("d"), features.width
            if self.closed or any(v == v for j in self.lonely for v in values[j::width]):
                return False
        self.records += 1
        return True

    def takes_singly(self) -> bool:
        """Whether the next record might decide something, even with no new name."""
        return bool(self.absent or (self.lonely and self.records < _PROBATION))

    def alarm(self) -> str | None:
        recent = self.changed_at is not None and self.records < self.changed_at + _RINGS_FOR
        return self.reports["change"] if recent else None

    def saw(self, features: Features, rows: Floats) -> None:
        """Count records × sides of rows that bring no new name."""
        self.records, self.misfits = self.records + len(rows), 0
        if self.closed and self.records >= _PROBATION:  # They have nothing more to decide.
            self.lonely, self.strays = [], []
        if self.lonely or self.absent:
            missing: Any = np.isnan(rows).all(axis=(0, 1)).tolist()
            streak = self.lonely[len(self.lonely) - sum(self.strays) :]
            self.strays = self.strays if all(missing[j] for j in streak) else []
            self.lonely = [j for j in self.lonely if missing[j]]
            self.absent = [j for j in self.absent if missing[j]]
        if self.absent and self.records >= self.grown_at + _STABLE:
            gone, self.absent = [features.names[j] for j in self.absent], []
            new = [j for j in range(features.width)[-self.newcomers :] if j not in self.lonely]
            if len(gone) <= 2 * len(new):
                came = _shown([features.names[j] for j in new])
                self._changed(
                    f"features may have been renamed: {_shown(gone)} went, as {came} came"
                )

    def admit(self, known: Features, offered: Features, row: Floats) -> list[int]:
        """Count a record that has new names. Return the columns that may enter."""
        new = list(range(known.width, offered.width))
        is_stable = self.records >= self.grown_at + _STABLE
        most = max(_FLOOD, 2 * known.width) if is_stable else _ALWAYS_A_FLOOD
        self.saw(known, row[:, :, : known.width])
        present = set(np.flatnonzero(~np.isnan(row[0, :, : known.width]).all(axis=0)).tolist())
        if known.width and (self.closed or len(new) > min(most, _ALWAYS_A_FLOOD)):
            checksums = {j: _checksum(offered.names[j]) for j in new}
            waits = [j for j in new if not self._would_recur(checksums[j])]
            self._sighted(sorted(checksums.values()))
            if waits and "strays" not in self.reports:
                example = _shown([offered.names[waits[0]]])
                self._report("strays", f"names that don't recur, such as {example}, are left out")
            new = sorted(set(new) - set(waits))
        if new:
            if is_stable or self.absent:
                self.newcomers = len(new) + (self.newcomers if self.absent else 0)
                self.absent = self.absent or sorted(set(range(known.width)) - present)
            self.grown_at = self.records
        if new and not self.closed:
            self.lonely += range(known.width, known.width + len(new))
            self.strays = [*self.strays, len(new)][-_STRAY_RECORDS:] if present else []
            streak = len(self.strays) >= (4 if sum(self.strays) >= _STRAY_NAMES else _STRAY_RECORDS)
            recurring = known.width + len(new) - len(self.lonely)
            self.closed = streak and 5 * sum(self.strays) >= recurring
        return new

    def _would_recur(self, checksum: str) -> bool:
        return self.waiting.get(checksum, 0) + 1 >= _SIGHTINGS

    def _sighted(self, checksums: Iterable[str]) -> None:
        for checksum in checksums:
            if (sightings := self.waiting.pop(checksum, 0) + 1) < _SIGHTINGS:
                self.waiting[checksum] = sightings
        if len(self.waiting) > _MOST_WAITING:
            older = len(self.waiting) - _MOST_WAITING // 2
            self.waiting = dict(islice(self.waiting.items(), older, None))

    def if_misled(self, features: Features) -> Features | None:
        """The features to start again with, if the first records brought names that none repeat."""
        lonely, closed = set(self.lonely if self.records < _PROBATION else ()), self.closed
        flooded = len(lonely) > max(4 * _FLOOD, 4 * (features.width - len(lonely)))
        is_settled = closed or (flooded and self.grown_at + 5 < self.records)
        if not (lonely and is_settled):
            return None
        self._start_again(f"the first records had {len(lonely):,} names that never recurred")
        self.closed = closed
        return Features(name for j, name in enumerate(features.names) if closed and j not in lonely)

    def is_outvoted(self, features: Features, length: int, count: int = 1) -> bool:
        """Count vectors of a wrong length. Return whether the model should start again with it."""
        self.misfits = count + (self.misfits if length == self.misfit_length else 0)
        self.misfit_length = length
        if self.records <= _PROBATION and self.misfits >= 5 + 2 * self.records:
            self._start_again(
                f"the first records had {features.width} values, and the rest {length}"
            )
            return True
        if self.misfits >= _STABLE and count == 1:
            self._changed(
                f"vectors changed length from {features.width} to {length}, and are rejected"
            )
        return False

    def _start_again(self, cause: str) -> None:
        vars(self).update(vars(NewNameGuard(reports=self.reports)))
        self._report("restart", f"{cause}, so learning started again")

    def _changed(self, report: str) -> None:
        self.changed_at = self.records
        self._report("change", report)

    def _report(self, kind: str, report: str) -> None:
        if self.reports.get(kind) != report:
            self.reports[kind] = report
            warn(report)

    def state(self) -> State:
        """Without the count of misfits: a rejected record changes no model that is saved."""
        return _copied(vars(self)) | {"misfits": 0, "misfit_length": 0}

    def restore(self, state: State) -> None:
        vars(self).update(vars(NewNameGuard(**_copied(state))))


def _copied(state: State) -> State:
    return {name: copy.copy(value) for name, value in state.items()}


def _checksum(name: Hashable) -> str:
    return hex(zlib.crc32(repr(name).encode()))[2:]


def _shown(names: Sequence[Any]) -> str:
    return listed(map(str, names), most=6)
