"""Ranges of times or offsets to leave out. Both ends are included."""

import re
from typing import Any, NamedTuple

from .._base.errors import InputError
from .._records.cells import seconds

_OFFSETS = re.compile(r"(?:(?:([\w.-]+):)?(\d+):)?(\d+)(?:\.\.|-)(\d+)")


class Skip(NamedTuple):
    first: float
    last: float
    by_time: bool
    topic: str | None = None
    partition: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Skip":
        skip = None
        if offsets := _OFFSETS.fullmatch(text):
            topic, partition, first, last = offsets.groups()
            skip = cls(int(first), int(last), False, topic, int(partition) if partition else None)
        elif len(ends := [seconds(end) for end in text.split("..")]) == 2:
            skip = (
                cls(ends[0], ends[1], True) if ends[0] is not None and ends[1] is not None else None
            )
        if skip is None or skip.first > skip.last:
            raise InputError(
                f"--skip {text} is not a range: "
                "write [[TOPIC:]PARTITION:]FIRST..LAST for offsets or "
                "lines, or TIME..TIME, as in 2026-03-01T09:00..2026-03-01T17:00"
            )
        return skip

    def covers(self, position: dict[str, Any], time: float) -> bool:
        if self.by_time:
            return self.first <= time <= self.last
        number = next(
            position[unit] for unit in ("offset", "line", "row", "record") if unit in position
        )
        return bool(
            self.first <= number <= self.last
            and self.topic in (None, position.get("topic"))
            and self.partition in (None, position.get("partition"))
        )
