"""Which pairs were learned, so that nobody is asked to label one again."""

import zlib
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .._inputs.records import Columns, Text

_MOST = 100_000


def _mark(names: Sequence[object]) -> int:
    """It is the same for either order, and with or without the apostrophe of a spreadsheet."""
    low, high = sorted(zlib.crc32(str(n).lstrip("'").encode("utf-8", "replace")) for n in names)
    return low << 32 | high


def _content(text: Text) -> str:
    return "\n".join(value.lstrip("'") for _, value in sorted((text or {}).items()))


class LearnedPairs:
    """Checksums of the last 100,000 learned pairs that had ids or text."""

    def __init__(self, marks: Sequence[int] | Array = ()) -> None:
        self._marks = array("Q", np.asarray(marks, np.uint64).tobytes())

    def add(self, records: Columns) -> None:
        named: Any = records.ids.astype(bool).all(axis=1)
        worded = ~named & records.rows.texts.astype(bool).all(axis=1)
        for i in np.flatnonzero(named | worded).tolist():
            own = (
                records.ids[i].tolist() if named[i] else list(map(_content, records.rows.texts[i]))
            )
            self._marks.append(_mark(own))
        if len(self._marks) > 2 * _MOST:
            del self._marks[:-_MOST]

    def marks(self) -> Array:
        return np.array(self._marks[-_MOST:], np.uint64)

    def among(self, ids: Array, texts: Array) -> Array:
        """Which of n × 2 pairs it has, by their ids or by their text."""
        known = set(self._marks[-_MOST:])
        return np.array(
            [
                _mark(names) in known or (all(own) and _mark(list(map(_content, own))) in known)
                for names, own in zip(ids.tolist(), texts.tolist(), strict=True)
            ],
            bool,
        )
