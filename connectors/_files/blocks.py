"""Blocks of raw records, which a file yields whatever its format."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeAlias

from streamsim._inputs.records import Part, Record

from .._base.errors import InputError
from .byte_stream import raising

log = logging.getLogger("streamsim")

_SAMPLED = 1000
_SAMPLED_BYTES = 1 << 21

Entry: TypeAlias = tuple[int, bytes]  # A line or a row, after its number.


@dataclass
class Reader:
    """One file's name and its way to decode a record, or many more quickly."""

    origin: str
    unit: str = "line"  # What a position counts.
    unfinished: int = 0  # The number of a last line that no line end follows.
    last_line: int | None = None  # In a table: that of its header, or of the last row counted.
    encoding: str | None = None  # Once it is known.
    # For a workbook that is read by way of CSV: in each line, the cell that each text stands for.
    typed: dict[bytes, dict[str, Any]] = field(default_factory=dict)
    one: Callable[[Any], Record | str] = field(init=False)
    many: Callable[[Any], list[Part]] | None = None

    def position(self, number: int) -> dict[str, Any]:
        return {"file": self.origin, self.unit: number}

    def where(self, number: int) -> str:
        return f"{self.origin}, {self.unit} {number}"

    def decode(self, block: "Block") -> list[Part]:
        return self.many(block.raws) if self.many else list(map(self.one, block.raws))


@dataclass
class Block:
    """Consecutive raw records. An empty block means that the input has paused."""

    reader: Reader
    numbers: Sequence[int] = ()
    raws: Any = ()  # A list of lines, or a `Slice` of a file of columns.

    @classmethod
    def of(cls, reader: Reader, entries: Iterable[Entry]) -> "Block":
        return cls(reader, *map(list, zip(*entries, strict=True)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, span: slice) -> "Block":
        return Block(self.reader, self.numbers[span], self.raws[span])

    def entries(self) -> Iterator[Entry]:
        return zip(self.numbers, self.raws, strict=True)

    def position(self, index: int) -> dict[str, Any]:
        return self.reader.position(self.numbers[index])

    def content(self, index: int) -> Any:
        return self.raws[index]

    def key(self, index: int) -> None:
        """Only a message has one."""

    def headers(self, index: int) -> dict[str, bytes]:
        return {}

    def only(self, indices: Sequence[int]) -> "Block":
        return Block.of(self.reader, ((self.numbers[i], self.raws[i]) for i in indices))


Blocks: TypeAlias = Iterator[Block]


def sifted(blocks: Blocks, sift: Callable[[Block], Block]) -> Blocks:
    """Change each block. One that is left empty is dropped, or it would read as a pause."""
    for block in blocks:
        if not block or (block := sift(block)):
            yield block


def first_entries(
    blocks: Blocks, least: int = 1, suffices: Callable[[list[Entry]], bool] = bool
) -> Generator[Block, None, tuple[list[Entry], Blocks]]:
    """Return the first entries and all blocks.

    A pause ends the sample only if it has the `least`, and `suffices` to leave nothing to guess.
    """
    taken: list[Block] = []
    sample: list[Entry] = []
    size = judged = 0
    try:
        for block in blocks:
            taken += [block] if block else []
            for entry in block[: _SAMPLED - len(sample)].entries():
                if size <= _SAMPLED_BYTES or len(sample) < least:
                    sample.append(entry)
                    size += len(entry[1])
            if len(sample) >= least and (size > _SAMPLED_BYTES or len(sample) == _SAMPLED):
                break
            if not block and len(sample) >= max(least, judged + 1):
                if suffices(sample):
                    break
                if not judged:
                    log.info(
                        "%s: waiting for more rows, which show how to read it", block.reader.origin
                    )
                judged = len(sample)
            if not block:
                yield block
    except InputError as error:  # The records before the fault must still be read.
        if len(sample) < least:
            raise
        blocks = raising(error)
    return sample, chain(taken, blocks)
