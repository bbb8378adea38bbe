"""The pairs that were learned, so that their labels bind, and nobody is asked for one again."""

import zlib
from array import array
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._base.types import Array, State
from .._inputs.features import Features
from .._inputs.names import from_saved
from .._inputs.records import Columns, Rows, Text
from .._window.buffer import Recent

_MOST = 100_000
_MOST_WHOLE, _MOST_FEATURES = 5000, 32


def _mark(names: Sequence[object]) -> int:
    """It is the same for either order, and with or without the apostrophe of a spreadsheet."""
    low, high = sorted(zlib.crc32(str(n).lstrip("'").encode("utf-8", "replace")) for n in names)
    return low << 32 | high


def _content(text: Text) -> str:
    return "\n".join(value.lstrip("'") for _, value in sorted((text or {}).items()))


class LearnedPairs:
    """Checksums of the last 100,000 learned pairs that had ids or text.

    The last 5,000 are also kept with their ids, labels, text and first 32 numbers.
    """

    def __init__(self, marks: Sequence[int] | Array = ()) -> None:
        self._marks = array("Q", np.asarray(marks, np.uint64).tobytes())
        self._whole = Recent(2, 2 * _MOST_WHOLE, None)
        self._names: tuple[Hashable, ...] = ()

    def keep(self, records: Columns) -> None:
        """Keep pairs whole. Their features begin with those of any before, or replace them."""
        names = tuple(records.names[:_MOST_FEATURES])
        if names[: len(self._names)] != self._names:  # The model has started again.
            self._whole = Recent(2, 2 * _MOST_WHOLE, None)
        rows = Rows(records.rows.values[:, :, :_MOST_FEATURES].copy(), records.rows.texts)
        own = Columns.anonymous(names, rows, records.labels.astype(np.int64))
        own.ids, self._names = records.ids, names
        self._whole.add(own)

    def whole(self) -> Columns:
        """Those that were kept whole, oldest first."""
        return self._whole.live(Features(self._names))[0]

    def add(self, records: Columns) -> None:
        if not (np.count_nonzero(records.ids[:, 0]) or np.count_nonzero(records.rows.texts[:, 0])):
            return
        named: Any = records.ids.astype(bool).all(axis=1)
        worded = ~named & records.rows.texts.astype(bool).all(axis=1)
        for i in np.flatnonzero(named | worded).tolist():
            own = (
                records.ids[i].tolist() if named[i] else list(map(_content, records.rows.texts[i]))
            )
            self._marks.append(_mark(own))
        if (named | worded).any():
            self.keep(records[named | worded])
        if len(self._marks) > 2 * _MOST:
            del self._marks[:-_MOST]

    def marks(self) -> Array:
        return np.array(self._marks[-_MOST:], np.uint64)

    def state(self) -> State:
        return {"features": list(self._names)} | self._whole.state(Features(self._names))

    def restore(self, state: State) -> None:
        self._names = tuple(map(from_saved, state["features"]))
        self._whole.restore(state, Features(self._names))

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
