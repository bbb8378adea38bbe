"""The stored records, and the search for those that may match another."""

import functools
import heapq
import json
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Floats, Ints
from .._feeding.postings import Postings
from .._inputs.spelling import letters_of
from .._inputs.tokens import tokens_in
from .._kernels.text.tables import TOKEN_SLOTS
from .._tables.columns.kinds.text import latin
from .fields import Fields, Id

_BY_TEXT, _BY_VALUES = 10, 6  # Candidates.
_BANDS, _BITS = 16, 12  # Vectors are found if, in one band, they lie on one side of every plane.


class Keys(NamedTuple):
    """What a record is searched by."""

    text: Array
    values: Array  # They find records that agree on one short field, or have close vectors.


def keys_of(records: Sequence[Fields]) -> Iterator[Keys]:
    texts = [{name: latin(v) for name, v in own.items() if type(v) is str} for own in records]
    rows = tokens_in([" ".join(text.values()) for text in texts]).rows()
    for fields, text, tokens in zip(records, texts, rows, strict=True):
        values = [f"{name} {letters_of(value)}" for name, value in text.items()]
        if len(text) < len(fields):
            values += _bands(np.array([v for v in fields.values() if type(v) is not str]))
        own = {zlib.crc32(value.encode("utf-8", "replace")) % TOKEN_SLOTS for value in values}
        yield Keys(tokens, np.array(sorted(own), np.int32))


def _bands(vector: Floats) -> list[str]:
    sides = (_planes(len(vector)) @ (vector - vector.mean()) > 0).reshape(_BANDS, _BITS)
    return [f"{band} {own}" for band, own in enumerate(sides @ (1 << np.arange(_BITS)))]


@functools.lru_cache(4)
def _planes(width: int) -> Floats:
    return np.random.default_rng(0).normal(size=(_BANDS * _BITS, width))


class Stored(NamedTuple):
    id: Id
    fields: str  # As JSON.
    candidates: bytes = b""  # Their places, when it came. Others may have taken those since.

    def as_text(self) -> str:
        """Its id and its values, in lower case."""
        return " ".join(map(str, [self.id, *json.loads(self.fields).values()])).casefold()


class RecordIndex:
    """Each record has a place, which is the lowest number that was free when it came."""

    def __init__(self, size: int = 0) -> None:
        self.size = size  # The places that have ever been used.
        self.records, self.places = dict[int, Stored](), dict[str, int]()
        self._free: list[int] | None = None
        self._by_text, self._by_values = Postings(1000, 2), Postings(200, 1)

    def __len__(self) -> int:
        return len(self.records)

    def fields(self, place: int) -> Fields:
        fields: Fields = json.loads(self.records[place].fields)
        return fields

    def fields_by_id(self, name: Id) -> Fields:
        return self.fields(self.places[str(name)]) if str(name) in self.places else {}

    def free_place(self) -> int:
        if self._free is None:
            self._free = [place for place in range(self.size) if place not in self.records]
        if not self._free:
            self._free, self.size = [self.size], self.size + 1
        return heapq.heappop(self._free)

    def put(self, place: int, record: Stored, keys: Keys) -> None:
        self.records[place], self.places[str(record.id)] = record, place
        self._by_text.add(place, keys.text)
        self._by_values.add(place, keys.values)

    def take_out(self, place: int, frees: bool) -> None:
        del self.places[str(self.records.pop(place).id)]
        self._by_text.remove(place)
        self._by_values.remove(place)
        if frees and self._free is not None:
            heapq.heappush(self._free, place)

    def search(self, keys: Keys, more: int = 0) -> Ints:
        by_text = self._by_text.nearest(keys.text, _BY_TEXT + more).tolist()
        by_values = self._by_values.nearest(keys.values, _BY_VALUES).tolist()
        return np.array(list(dict.fromkeys(by_text + by_values)), "<i4")

    def candidate_pairs(self, places: Sequence[int]) -> Ints:
        """Each of these records with each of its candidates that is there."""
        lists = [self.records[place].candidates for place in places]
        others = np.frombuffer(b"".join(lists), "<i4").astype(np.int64)
        own = np.repeat(np.array(places, np.int64), [len(each) // 4 for each in lists])
        are_there = np.fromiter(map(self.records.__contains__, others.tolist()), bool)
        pairs: Ints = np.column_stack([own, others])[are_there & (own != others)]
        return pairs
