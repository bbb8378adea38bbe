"""Lining up columns that hold the same thing under other names, whole or in parts.

Such columns come from different sources, so no record has two of them.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._inputs.mixed_items import folded
from .cells import text_of
from .kinds import KINDS, kind_of
from .kinds.text import latin
from .table import Table

_SAMPLED, _MOST_COLUMNS = 3000, 100  # Cells of each column, and the fullest columns.
_SHARED, _SHARED_IF_ALIKE, _CONTAINED = 0.3, 0.02, 0.4  # Shares of a column's words.
_VAGUE = {"text", "number", "date", "timestamp", "place"}  # Two of one of these need not be alike.
_WHOLES = {"person", "address", "organisation", "name", "title", "text"}
_PARTS = [
    "given-name",
    "name",
    "surname",
    "address",
    "organisation",
    "title",
    "text",
    "place",
    "code",
]
_WORDS = re.compile(r"[^\W_]+").findall


class _Sample(NamedTuple):
    kind: str
    words: Counter[str]
    length: float  # Words in a cell.

    @classmethod
    def of(cls, table: Table, name: str) -> "_Sample":
        cells = table.columns[name].cells
        cells = [latin(text_of(cell)[:300]) for cell in cells[:: 1 + len(cells) // _SAMPLED]]
        kind = table.kinds.get(name) or kind_of(name, [cells])
        reader = KINDS[kind](KINDS[kind].settings_for([cells], ["."]))
        clean = [folded(reader.clean(cell, 0)) for cell in cells if cell]
        is_wordy = kind in (*_WHOLES, *_PARTS, "authors", "long-text")
        words = Counter(
            w.lstrip("0") for cell in clean for w in (_WORDS(cell) if is_wordy else [cell])
        )
        return cls(kind, words, words.total() / len(cells))

    def likeness(self, other: "_Sample") -> float:
        """Above 1, they hold the same."""
        ours, theirs = self.words.total(), other.words.total()
        both = self.words.keys() & other.words.keys()
        shared = sum(min(self.words[w] / ours, other.words[w] / theirs) for w in both)
        are_alike = self.kind == other.kind and self.kind not in _VAGUE
        return shared / _SHARED + are_alike * (shared > _SHARED_IF_ALIKE)

    def holds(self, part: "_Sample") -> bool:
        found = sum(part.words[word] for word in part.words.keys() & self.words.keys())
        may = self.kind in _WHOLES and part.kind in _PARTS and self.length > part.length
        is_of_name = self.kind == "person" and part.kind in ("given-name", "surname")
        return may and found > (_SHARED_IF_ALIKE if is_of_name else _CONTAINED) * part.words.total()


class LinedUp(NamedTuple):
    name: str  # As in "first + last = full name".
    columns: list[str]  # In the order in which they are read.
    kind: str


def _apart(table: Table, names: Sequence[str]) -> set[tuple[str, str]]:
    """The pairs of columns that no record has both of, and not by mere chance."""
    rows = [np.asarray(table.columns[name].rows, int) for name in names]
    sizes = np.array(list(map(len, rows)))
    has = sparse.csr_matrix((np.ones(sizes.sum()), np.hstack(rows), np.cumsum([0, *sizes])))
    sources = [set(np.unique(table.sources[own[own < table.size]])) for own in rows]
    return {
        (names[i], names[j])
        for i, j in np.argwhere((has @ has.T).toarray() == 0)
        if sizes[i] * sizes[j] > 8 * table.size or sources[i].isdisjoint(sources[j])
    }


def lined_up(table: Table, names: Sequence[str]) -> list[LinedUp]:
    """The groups of these columns that are to be compared as one."""
    names = sorted(
        set(names) - set(table.kept_apart), key=lambda n: (-len(table.columns[n].rows), n)
    )
    apart = _apart(table, names[:_MOST_COLUMNS]) if names else set()
    samples = {name: _Sample.of(table, name) for name in {name for name, _ in apart}}
    group = {name: [name] for name in sorted(samples)}

    def join(one: str, other: str) -> None:
        group.update(dict.fromkeys(both := group[one] + group[other], both))

    likeness = {(a, b): samples[a].likeness(samples[b]) for a, b in sorted(apart) if a < b}
    for a, b in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[a, b] > 1 and apart.issuperset(itertools.product(group[a], group[b])):
            join(a, b)
    for whole, part in sorted(apart, key=lambda pair: (-samples[pair[1]].length, pair)):
        beside = sum(samples[n].length for n in group[whole] if (n, part) not in apart)
        has_room = samples[whole].length > beside + samples[part].length / 2
        is_free = all((whole, name) in apart for name in group[part])
        if is_free and has_room and samples[whole].holds(samples[part]):
            join(whole, part)
    groups = {tuple(sorted(own)) for own in group.values() if len(own) > 1}
    return [_described(own, samples, apart) for own in sorted(groups)]


def _described(
    names: Sequence[str], samples: dict[str, _Sample], apart: set[tuple[str, str]]
) -> LinedUp:
    kinds = {name: samples[name].kind for name in names}
    columns = sorted(names, key=lambda name: [*_PARTS, kinds[name]].index(kinds[name]))
    sides = (" + ".join(n for n in columns if (n, name) not in apart) for name in columns)
    fullest = max(columns, key=lambda name: (kinds[name] not in _VAGUE, samples[name].length))
    return LinedUp(
        " = ".join(sorted(set(sides), key=lambda side: (-side.count(" + "), side))),
        columns,
        kinds[fullest],
    )
