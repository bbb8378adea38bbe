"""The pairs that were learned, so that their labels bind, and nobody is asked for one again."""

import zlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._base.types import Array, State
from .._inputs.features import Features
from .._inputs.names import from_saved
from .._inputs.records import Columns, Rows, Text
from .._tables.columns.table import Table
from .._tables.pairs import are_among
from .._tables.review.digests import MOST_FEATURES, digests
from .._tables.review.locating import located, located_by_digests
from .._tables.scoring.labels import Labels
from .._window.buffer import Recent

_MOST = 100_000
_MOST_WHOLE = 5000
_VERDICT = np.dtype([("digests", np.uint64, (2, 2)), ("is_match", bool), ("lasts", bool)])


def _mark(names: Sequence[object]) -> int:
    """It is the same for either order, and with or without the apostrophe of a spreadsheet."""
    low, high = sorted(zlib.crc32(str(n).lstrip("'").encode("utf-8", "replace")) for n in names)
    return low << 32 | high


def _content(text: Text) -> str:
    return "\n".join(value.lstrip("'") for _, value in sorted((text or {}).items()))


class LearnedPairs:
    """The verdict on each learned pair that had ids or text: its records' digests, and its label.

    The last 5,000 pairs are also kept whole, with their ids, text and first 32 numbers. A run that
    may never end keeps only its last 100,000 verdicts, and drops none that came from finite files.
    """

    def __init__(self) -> None:
        self.are_from_finite_files = False  # The pairs that are being added.
        self._verdicts = [np.empty(0, _VERDICT)]
        self._untrimmed = 0
        self.marks = np.empty(0, np.uint64)  # What formats 2 and 3 kept of a pair.
        self._whole = Recent(2, 2 * _MOST_WHOLE, None)
        self._names: tuple[Hashable, ...] = ()

    def keep(self, records: Columns) -> None:
        """Keep pairs whole. Their features begin with those of any before, or replace them."""
        names = tuple(records.names[:MOST_FEATURES])
        if names[: len(self._names)] != self._names:  # The model has started again.
            self._whole = Recent(2, 2 * _MOST_WHOLE, None)
        rows = Rows(records.rows.values[:, :, :MOST_FEATURES].copy(), records.rows.texts)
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
        if len(records := records[named | records.rows.texts.astype(bool).all(axis=1)]):
            self.keep(records)
            self._add_verdicts(records)

    def _add_verdicts(self, records: Columns) -> None:
        new = np.zeros(len(records), _VERDICT)
        new["is_match"], new["lasts"] = records.labels > 0, self.are_from_finite_files
        for side in range(2):
            new["digests"][:, side] = digests(records.ids[:, side], records.rows[:, side])
        self._verdicts.append(new)
        self._untrimmed += 0 if self.are_from_finite_files else len(new)
        if self._untrimmed > _MOST // 10:
            self.verdicts()

    def verdicts(self) -> Array:
        """Oldest first."""
        own = np.concatenate(self._verdicts)
        if len(passing := np.flatnonzero(~own["lasts"])) > _MOST:
            own = np.delete(own, passing[:-_MOST])
        self._verdicts, self._untrimmed = [own], 0
        return own

    def absorb_verdicts(self, other: "LearnedPairs") -> None:
        self._verdicts.append(other.verdicts())
        self.marks = np.append(self.marks, other.marks)

    def state(self) -> State:
        verdicts = self.verdicts()
        parts = {"verdicts": {name: verdicts[name].copy() for name in _VERDICT.names or ()}}
        whole = self._whole.state(Features(self._names))
        return {"features": list(self._names), "marks": self.marks} | parts | whole

    def restore(self, state: State) -> None:
        self.marks = np.asarray(state["marks"], np.uint64)
        if "features" not in state:  # Formats 1 and 2 kept only marks.
            return
        self._names = tuple(map(from_saved, state["features"]))
        self._whole.restore(state, Features(self._names))
        if "verdicts" in state:
            self._verdicts = [own := np.zeros(len(state["verdicts"]["lasts"]), _VERDICT)]
            for name, values in state["verdicts"].items():
                own[name] = values
        elif len(whole := self.whole()):
            self._add_verdicts(whole)
            self._verdicts[-1]["lasts"] = True

    def labels_of(self, table: Table, items: Rows) -> tuple[Labels, Labels, list[Rows]]:
        """The verdicts not kept whole, the pairs that are, and the records that a table lacks."""
        whole, verdicts = self.whole(), self.verdicts()
        kept, extra = located(table, items, whole)
        if len(verdicts) <= len(whole):
            return Labels(), kept, extra
        every = located_by_digests(table, items, verdicts["digests"], verdicts["is_match"])
        return every.only(~are_among(every.pairs, kept.pairs)), kept, extra

    def among(self, ids: Array, texts: Array) -> Array:
        """Which of n × 2 pairs it has a mark of, by their ids or by their text."""
        if not (known := set(self.marks.tolist())):
            return np.zeros(len(ids), bool)
        return np.array(
            [
                _mark(names) in known or (all(own) and _mark(list(map(_content, own))) in known)
                for names, own in zip(ids.tolist(), texts.tolist(), strict=True)
            ],
            bool,
        )
