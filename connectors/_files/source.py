"""Files as a source for the run loop."""

import logging
import math
import random
import warnings
import zlib
from array import array
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from streamsim._base.types import Floats
from streamsim._inputs.records import Part, cut, singly

from .._base.batch import MOST_RECORDS, Batch, Room
from .._base.errors import InputError
from .._base.progress import unwatched
from .._base.time_order import due_times
from .._records.decoder import Decoder
from .blocks import Block, Blocks
from .bookmark import Bookmark, content, stamp_of
from .byte_stream import STDIN
from .formats.detect import blocks_of
from .reordering import Spool, are_sorted, interleaved_blocks

log = logging.getLogger("streamsim")

_MERGED_AT_ONCE = _SURVEYED_AT_ONCE = 200
_BATCH_BYTES = 1 << 21
# A bookmark whose name starts so is for several files, whose names follow on a line each.
_REORDERED = _SHUFFLED, _INTERLEAVED = "shuffled with seed", "interleaved by label:"


def _grouped(blocks: Blocks, room: Room) -> Blocks:
    """Blocks of the size that there is room for: short ones are joined, and long ones cut."""
    held: Block | None = None
    size = 0
    try:
        for block in blocks:
            paused, is_text = not block, isinstance(block.raws, list)
            size += sum(map(len, block.raws)) if is_text else 0
            if held and block and held.reader is not block.reader:  # An archive's next member.
                yield held
            elif held:
                block = Block(
                    held.reader, [*held.numbers, *block.numbers], [*held.raws, *block.raws]
                )
            while len(block) >= (most := room()):
                yield block[:most]
                block, size = block[most:], 0
            held = block
            if paused or (block and (size >= _BATCH_BYTES or not is_text)):
                held, size = None, 0
                yield block
    except InputError:
        yield from filter(None, [held])  # What came before the fault is kept.
        raise
    yield from filter(None, [held])


@dataclass
class FileSource:
    paths: Sequence[Path]
    decoder: Decoder | Callable[[Path], Decoder]  # Or how to get each file's.
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    follow: bool = False
    shuffle: int | None = None
    reread: bool = False
    on_read: Callable[[int], object] = unwatched
    in_time_order: bool = False  # Across the files, which are then all open at once.
    interleaves: bool = False  # The labels of files that were sorted by label.

    def checkpointed(self, shard: Hashable) -> None:
        pass

    def batches(self, room: Room) -> Iterator[Batch]:
        keys = list(map(_key, self.paths))
        self._guesses: dict[str, dict[str, Any]] = {}
        self._by_start = {mark.first: key for key, mark in self.bookmarks.items()}
        if self.shuffle is not None:
            name = "\n".join([f"{_SHUFFLED} {self.shuffle}:", *keys])
            yield from self._reordered(name, self._shuffled, room)
        elif (yield from self._are_sorted(name := "\n".join([_INTERLEAVED, *keys]))):
            yield from self._interleaved(name, room)
        else:
            self._refuse_another_order(None)
            is_merged = self.in_time_order and len(self.paths) > 1
            yield from self._merged(room) if is_merged else self._in_turn(room)
        yield Batch(ends=True)

    def _in_turn(self, room: Room) -> Iterator[Batch]:
        for path in self.paths:
            follow = self.follow and path == self.paths[-1]
            stamp = stamp_of(path) if path.is_file() and not follow else []
            if stamp and list(self.bookmarks.get(_key(path), Bookmark()).stamp) == stamp:
                self.on_read(stamp[0])
                continue
            yield from self._read(_key(path), partial(self._blocks, path, follow), room)
            if _key(path) in self.bookmarks:
                self.bookmarks[_key(path)].stamp = stamp

    def _blocks(self, path: Path, follow: bool = False) -> Blocks:
        decoder = self.decoder(path) if callable(self.decoder) else self.decoder
        guesses = self.bookmarks.get(_key(path), Bookmark()).guesses
        decoder = replace(decoder, guesses=self._guesses.setdefault(_key(path), guesses))
        return blocks_of(path, decoder, follow, self.on_read)

    def _reordered(self, name: str, fill: Callable[[Spool], Blocks], room: Room) -> Iterator[Batch]:
        self._refuse_another_order(name)
        with ExitStack() as spools:
            yield from self._read(name, lambda: fill(spools.enter_context(closing(Spool()))), room)

    def _shuffled(self, spool: Spool) -> Blocks:
        for block in chain.from_iterable(map(self._blocks, self.paths)):
            spool.add(block)
            yield Block(spool)
        order = array("q", range(len(spool)))
        random.Random(self.shuffle).shuffle(order)
        yield from spool.blocks(order)

    def _in_given_order(self, name: str, on_read: Callable[[int], object]) -> "FileSource":
        """A source of the same records, which moves copies of the files' bookmarks."""
        bookmarks = {key: deepcopy(mark) for key, mark in self.bookmarks.items() if key != name}
        return replace(self, bookmarks=bookmarks, interleaves=False, on_read=on_read)

    def _are_sorted(self, name: str) -> Generator[Batch, None, bool]:
        if not self.interleaves or self.follow or str(STDIN) in map(_key, self.paths):
            return False
        try:
            source = self._in_given_order(name, unwatched)
            return (yield from are_sorted(_quietly(source.batches(lambda: _SURVEYED_AT_ONCE))))
        except InputError:  # It will come again, once the records before it are learned.
            return False

    def _interleaved(self, name: str, room: Room) -> Iterator[Batch]:
        """Until they are all read, the files share one bookmark."""
        log.info("the records are sorted by label, so their labels are interleaved")
        source = self._in_given_order(name, self.on_read)

        def fill(spool: Spool) -> Blocks:
            nonlocal source
            source = self._in_given_order(name, self.on_read)
            yield from interleaved_blocks(source.batches(lambda: MOST_RECORDS), spool)

        yield from self._reordered(name, fill, room)
        self.bookmarks.clear()
        self.bookmarks.update(source.bookmarks)

    def _read(self, key: str, open_blocks: Callable[[], Blocks], room: Room) -> Iterator[Batch]:
        blocks = yield from self._resumed(key, open_blocks)
        for block in _grouped(blocks, room):
            yield self._taken(key, block, block.reader.decode(block) if block else [])

    def _taken(self, key: str, block: Block, parts: Sequence[Part]) -> Batch:
        if block and block.numbers[-1] == block.reader.unfinished:
            *_, last = singly(parts[-1:])
            self.bookmarks[key].advance(block[:-1])
            learned = not isinstance(last, str) and last.label is not None
            self.bookmarks[key].hold(block.raws[-1], learned)
        elif block:
            self.bookmarks[key].advance(block)
        return Batch(parts, block)

    def _merged(self, room: Room) -> Iterator[Batch]:
        streams: dict[str, Blocks] = {}
        for path in self.paths:
            blocks = yield from self._resumed(_key(path), partial(self._blocks, path, self.follow))
            streams[_key(path)] = _grouped(blocks, lambda: _MERGED_AT_ONCE)
        heads: dict[str, tuple[Block, list[Part], Floats]] = {}
        while streams:
            for key in [key for key in streams if key not in heads]:
                if (block := next(streams[key], None)) is None:
                    del streams[key]
                elif block:
                    parts = block.reader.decode(block)
                    heads[key] = block, parts, due_times(parts)
            if not heads:
                yield Batch()
                continue
            key, *rest = sorted((k for k in streams if k in heads), key=lambda k: heads[k][2][0])
            block, parts, due = heads.pop(key)
            next_due = heads[rest[0]][2][0] if rest else math.inf
            wins_ties = not rest or [*streams].index(key) < [*streams].index(rest[0])
            are_later = due[1:] > next_due if wins_ties else due[1:] >= next_due
            count = min(room(), 1 + int(np.argmax([*are_later, True])))
            taken, parts = cut(parts, count)
            if parts:
                heads[key] = block[count:], parts, due[count:]
            yield self._taken(key, block[:count], taken)

    def _resumed(
        self, key: str, open_blocks: Callable[[], Blocks]
    ) -> Generator[Batch, None, Blocks]:
        """The records that are new."""
        blocks = open_blocks()
        while (block := next(blocks, None)) is not None and not block:
            yield Batch()
        first = zlib.crc32(content(block.raws[0])) if block else 0
        blocks = chain([block] if block else [], blocks)
        known = key if key in self.bookmarks else self._moved_from(key, first)
        if key == str(STDIN) and known and self.bookmarks[known].first != first:
            known = None  # Standard input has no name to go by: another start is another stream.
        if known:
            rest = yield from self.bookmarks[known].skip(blocks)
            if rest is not None:
                self.bookmarks[key] = self.bookmarks.pop(known)
                return rest
            if known == key and (not self.reread or key == str(STDIN)):
                raise InputError(
                    f"{'standard input' if key == str(STDIN) else key} was replaced or changed "
                    "since this state learned from it. Use a new state folder, or --reread to keep "
                    "the model and learn a changed file from its start"
                )
            blocks = open_blocks()
        if block:
            self.bookmarks[key] = Bookmark(first, by_cells=True, guesses=self._guesses.get(key, {}))
        else:
            log.warning("%s holds no records", "standard input" if key == str(STDIN) else key)
        return blocks

    def _moved_from(self, key: str, first: int) -> str | None:
        old = self._by_start.get(first)
        if self.shuffle is not None or str(STDIN) in (key, old) or old not in self.bookmarks:
            return None
        return None if old.startswith(_REORDERED) or Path(old).exists() else old

    def _refuse_another_order(self, name: str | None) -> None:
        """The same files would be learned twice."""
        keys = set(map(_key, self.paths)) - {str(STDIN)}
        is_shuffled = self.shuffle is not None
        for old in () if self.reread else self.bookmarks:
            differs = old != name and (is_shuffled or old.startswith(_REORDERED))
            if differs and (twice := keys.intersection(old.split("\n"))):
                raise InputError(
                    f"this state has already read {min(twice)} in another order. Give the same "
                    "files, --shuffle and --in-order as before, or --reread to learn it again"
                )


def _quietly(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Without the warnings, which a second reading would repeat."""

    def is_news(record: logging.LogRecord) -> bool:
        return record.levelno < logging.WARNING

    log.addFilter(is_news)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield from batches
    finally:
        log.removeFilter(is_news)


def _key(path: Path) -> str:
    """Pipes, such as /dev/fd/63, have no lasting name, and count as standard input."""
    return str(path.resolve()) if path != STDIN and path.is_file() else str(STDIN)
