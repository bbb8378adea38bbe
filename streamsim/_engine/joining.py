"""Pairs that wait for their labels, and labels that wait for their pairs."""

import json
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.types import State
from .._inputs.records import Record
from .._window.clock import Clock
from .overflow import Overflow

_UNKNOWN = -1


class Bounds(NamedTuple):
    """How many pairs may wait for a label, and for how long."""

    size: int
    wait: float | None  # Seconds of event time.
    expired_are_dissimilar: bool


class Lesson(NamedTuple):
    record: Record
    scores: list[float]  # Those that it got on arrival.


class _Taught(NamedTuple):
    checksum: int  # Of the pair.
    label: int


def _checksum(record: Record) -> int:
    return zlib.crc32(json.dumps(record.items, default=str).encode())


class Joiner:
    """Holds pairs and labels until each meets the other under the same key.

    Each key teaches once, as long as it is among the last `size` that have taught. With an
    `overflow`, what is over `size` moves there, and nothing is forgotten.
    """

    def __init__(self) -> None:
        # Each with the time that it came. A pair is JSON, which is far smaller than its dicts.
        self._pairs: OrderedDict[str, tuple[float | None, str]] = OrderedDict()
        self._labels: OrderedDict[str, tuple[float | None, bool]] = OrderedDict()
        self._taught: OrderedDict[str, _Taught] = OrderedDict()
        self._clock = Clock(0.0)
        self.overflow: Overflow | None = None
        self.overflow_length = 0  # As it was restored.
        self._on_disk = dict.fromkeys(("pairs", "labels", "taught"), 0)
        self.expired = self.expired_labels = self.repeated = self.contradicting = self.reused = 0

    def counts(self) -> dict[str, int]:
        return {
            "waiting": len(self._pairs) + self._on_disk["pairs"],
            "expired": self.expired,
            "waiting_labels": len(self._labels) + self._on_disk["labels"],
            "expired_labels": self.expired_labels,
            "repeated_labels": self.repeated,
            "contradicting_labels": self.contradicting,
            "reused_keys": self.reused,
        }

    def has_label(self, key: str | None) -> bool:
        self._recall(str(key))
        return key in self._labels

    def _entries(self, kind: str) -> OrderedDict[str, Any]:
        entries: OrderedDict[str, Any] = vars(self)[f"_{kind}"]
        return entries

    def _recall(self, key: str) -> None:
        """Bring a key's entry back from the overflow, as the oldest of its kind."""
        if not self.overflow or key in self._pairs or key in self._labels or key in self._taught:
            return
        if found := self.overflow.get(key):
            kind, *entry = found
            self._entries(kind)[key] = _Taught(*entry) if kind == "taught" else tuple(entry)
            self._entries(kind).move_to_end(key, last=False)
            self._on_disk[kind] -= 1

    def spill(self, size: int) -> None:
        """Move all but the newest `size` entries of each kind to the overflow."""
        for kind in self._on_disk:
            while self.overflow and len(self._entries(kind)) > size:
                key, entry = self._entries(kind).popitem(last=False)
                self.overflow.put(key, [kind, *entry])
                self._on_disk[kind] += 1

    def leave(self, overflow: Overflow, size: int) -> None:
        """Take back the newest `size` entries of each kind. The others expire."""
        self.overflow = overflow
        for key, kind in overflow.newest_first():
            if len(self._entries(kind)) < size:
                self._recall(key)
        self.expired += self._on_disk["pairs"]
        self.expired_labels += self._on_disk["labels"]
        self.overflow, self.overflow_length = None, 0
        self._on_disk = dict.fromkeys(self._on_disk, 0)

    def _forget(self, key: str) -> None:
        """An entry has expired, and any copy in the overflow must not come back."""
        if self.overflow and self.overflow.get(key):
            self.overflow.put(key, [])

    def pair(self, record: Record, scores: list[float], bounds: Bounds) -> Iterator[Lesson]:
        """An unlabelled pair has been scored."""
        self._recall(key := str(record.key))
        yield from self._tick(record.time, bounds)
        if key in self._labels:
            yield Lesson(record := record._replace(label=self._labels.pop(key)[1]), scores)
            self.taught(key, record, bounds)
        elif key in self._taught or key in self._pairs:
            self.reused += self._is_another_pair(key, record)
        else:
            packed = json.dumps([record.items, record.ids, record.time, scores], default=str)
            self._pairs[key] = record.time, packed
        while len(self._pairs) > bounds.size and not self.overflow:
            yield from self._expire(bounds)

    def label(self, record: Record, bounds: Bounds) -> Iterator[Lesson]:
        self._recall(key := str(record.key))
        yield from self._tick(record.time, bounds)
        if key in self._pairs:
            yield (lesson := _lesson(self._pairs[key][1], record.label))
            self.taught(key, lesson.record, bounds)
        elif not self.is_repeat(record):
            self._labels[key] = record.time, record.label
        while len(self._labels) > bounds.size and not self.overflow:
            self._expire_label()

    def _is_another_pair(self, key: str, record: Record) -> bool:
        if key in self._pairs:
            return _checksum(record) != _checksum(_lesson(self._pairs[key][1], False).record)
        return key in self._taught and self._taught[key].checksum not in (
            _checksum(record),
            _UNKNOWN,
        )

    def is_repeat(self, record: Record) -> bool:
        """Whether a labelled record's key has had a label. If so, it is counted by what it is."""
        self._recall(key := str(record.key))
        if key not in self._taught and key not in self._labels:
            return False
        first = self._taught[key].label if key in self._taught else self._labels[key][1]
        if record.items and self._is_another_pair(key, record):
            self.reused += 1
        elif first in (record.label, _UNKNOWN):
            self.repeated += 1
        else:
            self.contradicting += 1
        return True

    def taught(self, key: str, record: Record, bounds: Bounds) -> None:
        self._pairs.pop(key, None)
        self._taught[key] = _Taught(_checksum(record), int(record.label))
        while len(self._taught) > bounds.size and not self.overflow:
            self._taught.popitem(last=False)

    def _tick(self, time: float | None, bounds: Bounds) -> Iterator[Lesson]:
        if bounds.wait is None or time is None:
            return
        clock, wait = self._clock, bounds.wait
        clock.reach = wait
        clock.advance(np.array([time]))

        def is_over(entries: OrderedDict[str, Any]) -> bool:
            """One whose time is wrong, or unknown, must not hold up those behind it."""
            since = next(iter(entries.values()))[0]
            return since is None or not clock.settled - wait <= since <= clock.now + wait

        while self._pairs and is_over(self._pairs):
            yield from self._expire(bounds)
        while self._labels and is_over(self._labels):
            self._expire_label()

    def _expire(self, bounds: Bounds) -> Iterator[Lesson]:
        key, (_, packed) = self._pairs.popitem(last=False)
        self._forget(key)
        self.expired += 1
        if bounds.expired_are_dissimilar:
            yield (lesson := _lesson(packed, False))
            self.taught(key, lesson.record, bounds)

    def _expire_label(self) -> None:
        self._forget(self._labels.popitem(last=False)[0])
        self.expired_labels += 1

    def state(self) -> State:
        lines = (
            f"{json.dumps([key, since])}\t{packed}" for key, (since, packed) in self._pairs.items()
        )
        return {
            "pairs": np.frombuffer("\n".join(lines).encode(), np.uint8),
            "labels": list(self._labels.items()),
            "taught": list(self._taught),
            "taught_as": np.array(list(self._taught.values()), np.int64).reshape(-1, 2),
            "conflicts": [self.contradicting, self.reused],
            "clock": [self._clock.settled, self._clock.leaps],
            "counts": [self.expired, self.expired_labels, self.repeated],
            "overflow": [
                self.overflow.length if self.overflow else self.overflow_length,
                self._on_disk,
            ],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        joiner = cls()
        for line in state["pairs"].tobytes().decode().splitlines():
            head, packed = line.split("\t")
            key, since = json.loads(head)
            joiner._pairs[key] = since, packed
        joiner._labels.update((key, tuple(entry)) for key, entry in state["labels"])
        joiner._taught = OrderedDict.fromkeys(state["taught"], _Taught(_UNKNOWN, _UNKNOWN))
        if "taught_as" in state:  # From format 3 on.
            each = map(_Taught._make, state["taught_as"].tolist())
            joiner._taught.update(zip(state["taught"], each, strict=True))
            joiner.contradicting, joiner.reused = state["conflicts"]
        joiner._clock = Clock(0.0, *state["clock"])
        joiner.expired, joiner.expired_labels, joiner.repeated = state["counts"]
        joiner.overflow_length, joiner._on_disk = state.get("overflow", (0, joiner._on_disk))
        return joiner


def _lesson(packed: str, label: bool) -> Lesson:
    items, ids, time, scores = json.loads(packed)
    return Lesson(Record(tuple(items), label, ids and tuple(ids), time), scores)
