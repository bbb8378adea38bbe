"""Reading files in another order: shuffled, or with their labels interleaved."""

import pickle
import tempfile
from array import array
from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from streamsim._inputs.label_order import interleaved, look_mixed, look_sorted
from streamsim._inputs.records import Columns, Kind, Part, Record, singly

from .._base.batch import Batch
from .blocks import Block, Blocks, Reader

_AT_ONCE = 1000


class Spool(Reader):
    """Other readers' raw records, which wait in a file that has no name."""

    def __init__(self) -> None:
        super().__init__("the reordered input", unfinished=-1)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  `close` closes it.
        self._ends, self._numbers = array("q", [0]), array("q")
        self._readers: list[Reader] = []

    def __len__(self) -> int:
        return len(self._readers)

    def close(self) -> None:
        self._file.close()

    def add(self, block: Block) -> None:
        for number, raw in block.entries():
            self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(raw)))
            self._numbers.append(number)
            self._readers.append(block.reader)

    def blocks(self, order: Sequence[int]) -> Blocks:
        for start in range(0, len(order), _AT_ONCE):
            places = order[start : start + _AT_ONCE]
            yield Block(self, places, list(map(self._raw, places)))

    def _raw(self, place: int) -> Any:
        self._file.seek(self._ends[place])
        return pickle.loads(self._file.read(self._ends[place + 1] - self._ends[place]))

    def position(self, number: int) -> dict[str, Any]:
        return self._readers[number].position(self._numbers[number])

    def decode(self, block: Block) -> list[Part]:
        readers = [self._readers[number] for number in block.numbers]
        if type(block.raws[0]) is bytes and all(reader is readers[0] for reader in readers):
            return readers[0].decode(block)
        return [reader.one(raw) for reader, raw in zip(readers, block.raws, strict=True)]


def _labels(parts: Iterable[Part]) -> Iterator[Hashable]:
    """Each record's label, or None."""
    for part in parts:
        if isinstance(part, Columns):
            yield from part.labels.tolist()
        else:
            yield None if isinstance(part, str) else part.label


def are_sorted(batches: Iterator[Batch]) -> Generator[Batch, None, bool]:
    """Whether records were sorted by label. It idles meanwhile, and reads no more than it must."""
    counts, switches, last = Counter[Hashable](), -1, None
    for batch in batches:
        yield Batch()
        if any(isinstance(part, Record) and part.kind is Kind.RANKING for part in batch.parts):
            return False
        for label in _labels(batch.parts):
            if label is not None:
                counts[label] += 1
                switches, last = switches + (label != last), label
        if look_mixed(np.array(list(counts.values())), switches):
            return False
    return look_sorted(np.array(list(counts.values())), switches)


def interleaved_blocks(batches: Iterator[Batch], spool: Spool) -> Blocks:
    """The same records with each label spread evenly. It pauses until it has them all."""
    codes: dict[Hashable, int] = {}
    labels, identities = array("q"), array("q")
    for batch in batches:
        if batch.parts:
            spool.add(batch.raws)
            labels.extend(codes.setdefault(label, len(codes)) for label in _labels(batch.parts))
            identities.extend(map(_identity, singly(batch.parts)))
        yield Block(spool)
    yield from spool.blocks(interleaved(np.array(labels), np.array(identities)).tolist())


def _identity(record: Record | str) -> int:
    """A number that the records about one pair share, whichever way round they have it."""
    if isinstance(record, str):
        return hash(record)
    sides = record.ids if record.ids and all(record.ids) else map(repr, record.items)
    return hash(frozenset(sides))
