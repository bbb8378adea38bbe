"""What is learned about text: how much each token counts, in a whole record and in each field."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._base.archive import restored
from ..._base.types import Array, Floats, State
from ..._inputs.mixed_items import MOST_FIELDS, folded
from ..._inputs.names import respelled, spelling_key
from ..._inputs.records import Text
from ..._kernels.text import pair_loop
from ..._kernels.text.diagonal import AVERAGED, IDF
from ..._kernels.text.pair_loop import LEARNED, SWEEP_EVERY, shrinkage
from ..._kernels.text.tables import (
    CONTAINING,
    ITEMS,
    OWN,
    PAIRS,
    SHRINK,
    SQUARES,
    THRESHOLD,
    TOKEN_SLOTS,
    TRAIT_SLOTS,
    WEIGHT,
    WORD_SLOTS,
    Tables,
)
from ..._kernels.text.tokens import Texts
from ..matrices.affine_map import unit_rows
from ..model import signed

_AT_ONCE = 1000  # Pairs or items.
_KEPT = 0.75  # Of each count, at a sweep.
_SKETCH = 512
_NEW_VIEW = [0.5, 0.0, 0.0]
_SPARSE = ("tokens", "traits", "words")


@functools.lru_cache(4096)
def _key(name: str) -> int:
    return 1 + zlib.crc32(name.casefold().encode("utf-8", "surrogatepass"))


def _packed(items: Sequence[Text], views: Mapping[str, int]) -> tuple[Texts, Any]:
    """Short fields come first, so a token takes its traits from the most particular one."""
    fields: list[tuple[int, str, str]] = []
    firsts = [0]
    for item in items:
        if item:
            fields += sorted([(len(f := folded(text)), name, f) for name, text in item.items()])
        firsts.append(len(fields))
    lengths, names, parts = zip(*fields, strict=True) if fields else ((), (), ())
    texts = Texts(
        np.frombuffer("".join(parts).encode("utf-32-le"), np.uint32),
        np.cumsum([0, *lengths]),
        np.array(list(map(_key, names)), np.int64),
        np.array([views.get(name, 0) for name in names], np.int64),
        np.array(firsts),
    )
    return texts, 2 * np.diff(texts.starts[texts.firsts])  # The most tokens that each can have.


class TokenWeights:
    """Each token's rarity and learned weight, and the cosines of texts under those."""

    def __init__(self, lone_words: bool) -> None:
        self.pairs = 0
        self.names: set[str] = set()  # Of the fields that it has learned from.
        self.fields: dict[str, int] = {}  # Those with a view of their own.
        self.tables = Tables(
            np.zeros((TOKEN_SLOTS, 2), np.float32),
            np.zeros((TRAIT_SLOTS, 2)),
            np.zeros((WORD_SLOTS * lone_words, 3), np.float32),
            np.array([_NEW_VIEW]),
            np.zeros(1, np.int64),
        )

    def add_field(self, name: str) -> None:
        if name not in self.fields:
            self.fields[name] = len(self.fields) + 1
            views, salts = self.tables.views, self.tables.salts
            self.tables = self.tables._replace(
                views=np.vstack([views, _NEW_VIEW]), salts=np.append(salts, _key(name))
            )

    def _as_learned(self, items: Array) -> list[Text]:
        """With each field's name spelled as that of its view is."""
        views, spellings = self.fields.keys(), {spelling_key(name): name for name in self.fields}
        return [
            respelled(text, spellings, views) if text and views and text.keys() - views else text
            for text in items.tolist()
        ]

    def run(self, pairs: Array, labels: Array) -> Floats:
        """The views of n × 2 texts, with NaN where a side has nothing. Any labels are learned."""
        found, start = np.full((len(pairs), LEARNED + 1 + len(self.fields)), np.nan), 0
        while start < len(pairs):
            count = min(
                _AT_ONCE, SWEEP_EVERY - self.pairs % SWEEP_EVERY if len(labels) else _AT_ONCE
            )
            span = slice(start, start := start + count)
            texts, rooms = _packed(self._as_learned(pairs[span].ravel()), self.fields)
            pair_loop.run(
                self.tables, self.pairs, texts, 2 * rooms.max(), signed(labels[span]), found[span]
            )
            if len(labels):
                self.pairs += len(found[span])
                for text in filter(None, pairs[span].ravel().tolist()):
                    if len(self.names) < MOST_FIELDS:
                        self.names.update(text)
                if self.pairs % SWEEP_EVERY == 0:
                    self._sweep()
        return found

    def _sweep(self) -> None:
        """Forget a little, and free the slots of what is all but forgotten."""
        tokens, traits, words, views, _ = self.tables
        tokens[:, CONTAINING] *= _KEPT
        tokens[:, OWN] *= SHRINK * shrinkage(SWEEP_EVERY - 1)
        views[:, ITEMS] *= _KEPT
        words[:, SQUARES] *= _KEPT
        words[:, WEIGHT] *= 0.9
        tokens[tokens[:, CONTAINING] < 0.1] = 0
        for table in traits, words:
            table[abs(table) < 1e-4] = 0

    def vectors(self, items: Array, learned: bool) -> Any:
        """Whole items as sparse unit rows, whose dot products are the learned view or TF-IDF."""
        parts = [sparse.csr_array((0, TOKEN_SLOTS), dtype=np.float32)]
        for start in range(0, len(items), _AT_ONCE):
            texts, rooms = _packed(self._as_learned(items[start : start + _AT_ONCE]), {})
            slots, values = np.empty(rooms.sum(), np.int64), np.empty(rooms.sum())
            row = AVERAGED if learned else IDF
            ends = pair_loop.vectors(
                self.tables, self.pairs, texts, rooms.max(), row, slots, values
            )
            entries = (
                values[: ends[-1]].astype(np.float32),
                slots[: ends[-1]].astype(np.int32),
                ends.astype(np.int32),
            )
            parts.append(sparse.csr_array(entries, shape=(len(rooms), TOKEN_SLOTS)))
        return parts[1] if len(parts) == 2 else sparse.vstack(parts, format="csr")

    def count(self, items: Array) -> None:
        """Count tokens, as learning would, in items that have no labels."""
        slots = self.vectors(items, learned=False).indices
        self.tables.tokens[:, CONTAINING] += np.bincount(slots, minlength=TOKEN_SLOTS)
        self.tables.views[0, ITEMS] += len(items)

    def sketch(self, items: Array, learned: bool) -> Floats:
        """Dense unit rows whose dot products are those of `vectors`, give or take 0.05."""
        rows = self.vectors(items, learned)
        signs = 1 - 2 * (rows.indices // _SKETCH % 2)
        entries = rows.data.astype(float) * signs, rows.indices % _SKETCH, rows.indptr
        return unit_rows(sparse.csr_array(entries, shape=(len(items), _SKETCH)).toarray())

    def absorb(self, others: Sequence[Self]) -> None:
        """Counts add up. A weight is the mean of the others', by how much evidence each had."""
        for name in (name for other in others for name in other.fields):
            self.add_field(name)
        self.names = set[str]().union(*(other.names for other in others))
        self.pairs = sum(other.pairs for other in others)
        tokens, traits, words, views, _ = self.tables
        views[:] = 0
        for other in others:
            theirs, own = other.tables, [0, *map(self.fields.__getitem__, other.fields)]
            shrunk = shrinkage(other.pairs) / shrinkage(self.pairs)
            tokens[:, OWN] += theirs.tokens[:, CONTAINING] * theirs.tokens[:, OWN] * shrunk
            tokens[:, CONTAINING] += theirs.tokens[:, CONTAINING]
            words[:, WEIGHT] += theirs.words[:, SQUARES] * theirs.words[:, WEIGHT]
            words[:, SQUARES] += theirs.words[:, SQUARES]
            traits += theirs.traits * other.pairs / max(1, self.pairs)
            views[own, THRESHOLD] += theirs.views[:, PAIRS] * theirs.views[:, THRESHOLD]
            views[own, PAIRS:] += theirs.views[:, PAIRS:]
        for table, total, count in (
            (tokens, OWN, CONTAINING),
            (words, WEIGHT, SQUARES),
            (views, THRESHOLD, PAIRS),
        ):
            table[:, total] /= np.maximum(table[:, count], 1e-30)
        views[views[:, PAIRS] == 0] = _NEW_VIEW

    def state(self) -> State:
        """Of the large tables, only the slots in use."""
        state: State = {
            "pairs": self.pairs,
            "names": sorted(self.names),
            "fields": list(self.fields),
            "views": self.tables.views,
        }
        for name in _SPARSE:
            table = getattr(self.tables, name)
            used: Any = (
                np.flatnonzero((table[:, 0] != 0) | (table[:, 1] != 0)) if self.pairs else []
            )
            state[name] = {"slots": np.array(used, np.int32), "rows": table[used]}
        return state

    def restore(self, state: State) -> None:
        self.pairs, self.names = int(state["pairs"]), set(state["names"])
        for name in state["fields"]:
            self.add_field(name)
        self.tables.views[:] = restored(state["views"], like=self.tables.views)
        for name in _SPARSE:
            getattr(self.tables, name)[state[name]["slots"]] = state[name]["rows"]
