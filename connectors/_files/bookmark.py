"""How far a recording has been read: a count of records, and their checksum.

Resuming reads the file again and checks that count of records. That works alike for every format,
compressed or piped, and notices a change anywhere in what was learned.
"""

import logging
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from .._base.batch import Batch
from .blocks import Block, Blocks
from .formats.columnar import Slice

log = logging.getLogger("streamsim")

_pack = msgspec.msgpack.Encoder(enc_hook=repr).encode


def stamp_of(path: Path) -> list[int]:
    """What changes whenever a file does."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def content(raw: Any) -> bytes:
    return raw if type(raw) is bytes else _pack(raw)


@dataclass
class Bookmark:
    first: int = 0  # The first record's checksum, by which a moved file is known.
    count: int = 0
    checksum: int = 0
    # A last line with no line end may yet grow: its length, its checksum, and if it was learned.
    unfinished: tuple[int, int, bool] | None = None
    stamp: Sequence[int] = ()  # The file's size and time of change, once it is read to its end.
    by_cells: bool = False  # How the rows of a file of columns are summed. Format 1 packed each.
    guesses: dict[str, Any] = field(default_factory=dict)  # What its first rows were taken to say.

    def _summed(self, block: Block, checksum: int) -> int:
        if self.by_cells and isinstance(block.raws, Slice):
            return zlib.crc32(block.raws.marks(), checksum)
        lines = block.raws if block and type(block.raws[0]) is bytes else map(content, block.raws)
        return zlib.crc32(b"\n".join([*lines, b""]), checksum)

    def advance(self, block: Block) -> None:
        self.checksum = self._summed(block, self.checksum)
        self.count += len(block)
        self.unfinished, self.stamp = None, ()

    def hold(self, line: bytes, learned: bool) -> None:
        self.unfinished = len(line), zlib.crc32(line), learned

    def skip(self, blocks: Blocks) -> Generator[Batch, None, Blocks | None]:
        """Pass over what was read, idling meanwhile. Return the rest, or None if it differs."""
        count = checksum = 0
        rest: list[Block] = []
        while count < self.count or (self.unfinished and not rest):
            if (block := next(blocks, None)) is None:
                return None
            yield Batch()
            known, new = block[: self.count - count], block[self.count - count :]
            count, checksum = count + len(known), self._summed(known, checksum)
            rest = [new] if new else []
        if checksum != self.checksum:
            return None
        if self.unfinished:
            if (after := self._after_unfinished(rest[0])) is None:
                return None
            rest = [after]
        return chain(rest, blocks)

    def _after_unfinished(self, block: Block) -> Block | None:
        assert self.unfinished
        (length, checksum, learned), line = self.unfinished, content(block.raws[0])
        same_start = zlib.crc32(line[:length]) == checksum
        if not learned and not (same_start and len(line) == length):
            return block
        if not same_start:
            return None
        if len(line) > length:
            origin = block.reader.origin
            log.warning("%s, line %d was learned before it was whole", origin, block.numbers[0])
        if block.numbers[0] != block.reader.unfinished:
            self.advance(block[:1])
        return block[1:]
