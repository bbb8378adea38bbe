"""Kinds of column. Each recognises its columns, cleans their cells, and may compare them its way.

To add one, write a subclass of `Text` and name it in `KINDS`.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._base.types import Array
from ..._inputs import written
from . import dates
from .cells import number_of, text_of

Settings = list[Any]  # What was found out about a column. It is stored as JSON.

_MARKED = re.compile(r"(\w{1,2})([-+#]{1,2})").fullmatch  # As in A+ and C#.
_MARKS = str.maketrans({"+": " plus", "-": " minus", "#": " sharp"})


def _some(cells: Sequence[str]) -> list[str]:
    filled = list(filter(None, cells))
    return filled[:: 1 + len(filled) // 300]


class Text:
    """Any text. It is compared by its tokens and its letters, and a number by its gap too."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @classmethod
    def recognise(cls, name: str, sources: list[list[str]], decimals: list[str]) -> Settings | None:
        """The settings of a column that is of this kind, from each source's cells."""
        return []

    def clean(self, text: str, source: int) -> str:
        """One spelling for all that mean the same. Empty text is missing."""
        marked = _MARKED(text) if len(text) <= 4 else None
        return marked[1] + marked[2].translate(_MARKS) if marked else text

    def position(self, text: str) -> float:
        """Where a clean value lies on a line, or NaN. Near values are alike, and searched so."""
        return math.nan if text[:1].isalpha() else number_of(text)

    def scaled(self, positions: Array) -> Array:
        """Positions, such that equal gaps mean the same anywhere."""
        return np.asarray(np.sign(positions) * np.log1p(abs(positions)))

    def similarity(self, left: Array, right: Array, usual: Array) -> Array:
        """From 0 to 1, of clean values that differ. `usual` is that by tokens, letters and gaps."""
        return usual


class Number(Text):
    """Quantities, with any currency, unit or separator. Its settings are each source's marks."""

    @classmethod
    def recognise(cls, name: str, sources: list[list[str]], decimals: list[str]) -> Settings | None:
        samples, settings = list(map(_some, sources)), Settings()
        for cells, given in zip(samples, decimals, strict=True):
            votes = written.decimal_evidence(cells)[0]
            settings.append([max(given + ".,", key=votes.__getitem__), written.unit_of(cells)])
        kind = cls(settings)
        numbers = [kind._number(cell, n) for n, cells in enumerate(samples) for cell in cells]
        has_codes = any(written.CODE.fullmatch(cell) for cells in samples for cell in cells)
        return None if has_codes or 2 * numbers.count(None) > len(numbers) else settings

    def _number(self, text: str, source: int) -> float | None:
        decimal, unit = self.settings[source]
        return written.number(text.removesuffix(unit), decimal)

    def clean(self, text: str, source: int) -> str:
        return text if (number := self._number(text, source)) is None else text_of(number)


class Date(Text):
    """Days, however they are spelled. Its settings say whether each source has the month first."""

    @classmethod
    def recognise(cls, name: str, sources: list[list[str]], decimals: list[str]) -> Settings | None:
        some = [cell for cells in sources for cell in _some(cells)]
        is_likely = 2 * sum(map(dates.looks_like_one, some)) > len(some)
        return (dates.months_first(sources) or None) if is_likely else None

    def clean(self, text: str, source: int) -> str:
        return str(dates.date_of(text, self.settings[source]) or text)

    def position(self, text: str) -> float:
        return dates.day_number(text)

    def scaled(self, positions: Array) -> Array:
        return positions


class Timestamp(Text):
    """Instants, as seconds since the epoch. Where a source has only days, all are taken as days."""

    @classmethod
    def recognise(cls, name: str, sources: list[list[str]], decimals: list[str]) -> Settings | None:
        are_timed = (2 * sum(map(dates.has_time, own)) > len(own) for own in map(_some, sources))
        return Date.recognise(name, sources, decimals) if all(are_timed) else None

    def clean(self, text: str, source: int) -> str:
        seconds = dates.seconds_of(text, self.settings[source])
        return text if seconds is None else text_of(seconds)


# The first that recognises a column is its kind.
KINDS: dict[str, type[Text]] = {
    "timestamp": Timestamp,
    "date": Date,
    "number": Number,
    "text": Text,
}
