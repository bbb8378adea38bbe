"""How far a recording has been read: a count of records, and their checksum.

Resuming reads the file again and checks that count of records. That works alike for every format,
compressed or piped, and notices a change anywhere in what was learned.
"""

import logging
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec

from .entries import Entries, Entry

log = logging.getLogger("streamsim")

_pack = msgspec.msgpack.Encoder(enc_hook=repr).encode


def content(entry: Entry) -> bytes:
    return entry[1] if type(entry[1]) is bytes else _pack(entry[1])


@dataclass
class Bookmark:
    first: int = 0  # The first record's checksum, by which a moved file is known.
    count: int = 0
    checksum: int = 0
    # A last line with no line end may yet grow: its length, its checksum, and if it was learned.
    unfinished: tuple[int, int, bool] | None = None
    stamp: Sequence[int] = ()  # The file's size and time of change, once it is read to its end.

    def advance(self, entries: Sequence[Entry]) -> None:
        self.checksum = zlib.crc32(b"\n".join([*map(content, entries), b""]), self.checksum)
        self.count += len(entries)
        self.unfinished, self.stamp = None, ()

    def hold(self, entry: Entry, learned: bool) -> None:
        self.unfinished = len(entry[1]), zlib.crc32(entry[1]), learned

    def skip(self, entries: Entries) -> Generator[None, None, Any]:
        """Pass over what was read, yielding at times. Return the rest, or None if it differs."""
        count = checksum = 0
        while count < self.count or self.unfinished:
            entry = next(entries, None)
            if entry is None:
                return None
            if not entry or count % 10_000 == 9_999:
                yield None
            if entry and count < self.count:
                count, checksum = count + 1, zlib.crc32(content(entry) + b"\n", checksum)
            elif entry:
                return self._after_unfinished(entry, entries) if checksum == self.checksum else None
        return entries if checksum == self.checksum else None

    def _after_unfinished(self, entry: Entry, entries: Entries) -> Entries | None:
        assert self.unfinished
        length, checksum, learned = self.unfinished
        same_start = zlib.crc32(content(entry)[:length]) == checksum
        if not learned and not (same_start and len(entry[1]) == length):
            return chain([entry], entries)
        if not same_start:
            return None
        if len(entry[1]) > length:
            log.warning("%s, line %d was learned before it was whole", entry[2].origin, entry[0])
        if entry[0] != entry[2].unfinished:
            self.advance([entry])
        return entries
