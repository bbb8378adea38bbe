"""Files as a source for the run loop."""

import logging
import random
import zlib
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from streamsim._inputs.records import Part, singly

from .._base.batch import Batch, Room
from .._base.errors import InputError
from .._base.progress import unwatched
from .._base.time_order import due
from .._records.decoder import Decoder
from .blocks import Block, Blocks, Reader
from .bookmark import Bookmark, content
from .byte_stream import STDIN
from .formats.detect import blocks_of

log = logging.getLogger("streamsim")

_MERGED_AT_ONCE = 200
_BATCH_BYTES = 1 << 21
_SHUFFLED = "shuffled with seed"  # Such a bookmark has one name for all its files, a line each.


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


class _Shuffled(Reader):
    """A reader of the records of other readers, in another order."""

    def __init__(self, entries: Sequence[tuple[Reader, int, Any]]) -> None:
        super().__init__("the shuffled input", unfinished=-1)
        self._entries = entries

    def position(self, number: int) -> dict[str, Any]:
        reader, own_number, _ = self._entries[number]
        return reader.position(own_number)

    def decode(self, block: Block) -> list[Part]:
        readers = [self._entries[number][0] for number in block.numbers]
        if type(block.raws[0]) is bytes and all(reader is readers[0] for reader in readers):
            return readers[0].decode(block)
        return [reader.one(raw) for reader, raw in zip(readers, block.raws, strict=True)]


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

    def checkpointed(self, shard: Hashable) -> None:
        pass

    def batches(self, room: Room) -> Iterator[Batch]:
        keys = list(map(_key, self.paths))
        name = None if self.shuffle is None else "\n".join([f"{_SHUFFLED} {self.shuffle}:", *keys])
        self._refuse_reshuffling(set(keys), name)
        self._guesses: dict[str, dict[str, Any]] = {}
        self._by_start = {mark.first: key for key, mark in self.bookmarks.items()}
        if name:
            yield from self._read(name, self._shuffled, room)
        elif is_merged := self.in_time_order and len(self.paths) > 1:
            yield from self._merged(room)
        for path in () if name or is_merged else self.paths:
            follow = self.follow and path == self.paths[-1]
            status = path.stat() if path.is_file() and not follow else None
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else []
            if stamp and list(self.bookmarks.get(_key(path), Bookmark()).stamp) == stamp:
                self.on_read(stamp[0])
                continue
            yield from self._read(_key(path), partial(self._blocks, path, follow), room)
            if _key(path) in self.bookmarks:
                self.bookmarks[_key(path)].stamp = stamp
        yield Batch(ends=True)

    def _blocks(self, path: Path, follow: bool = False) -> Blocks:
        decoder = self.decoder(path) if callable(self.decoder) else self.decoder
        guesses = self.bookmarks.get(_key(path), Bookmark()).guesses
        decoder = replace(decoder, guesses=self._guesses.setdefault(_key(path), guesses))
        return blocks_of(path, decoder, follow, self.on_read)

    def _shuffled(self) -> Blocks:
        entries: list[tuple[Reader, int, Any]] = []
        for block in chain.from_iterable(map(self._blocks, self.paths)):
            entries += ((block.reader, *entry) for entry in block.entries())
            yield Block(block.reader)
        random.Random(self.shuffle).shuffle(entries)
        reader = _Shuffled(entries)
        for start in range(0, len(entries), 1000):
            raws = [raw for _, _, raw in entries[start : start + 1000]]
            yield Block(reader, range(start, start + len(raws)), raws)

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
        heads: dict[str, tuple[Block, list[Any]]] = {}
        while streams:
            for key in [key for key in streams if key not in heads]:
                if (block := next(streams[key], None)) is None:
                    del streams[key]
                elif block:
                    heads[key] = block, list(singly(block.reader.decode(block)))
            if not heads:
                yield Batch()
                continue
            (_, _, key), *rest = sorted(
                (due(heads[k][1]), n, k) for n, k in enumerate(streams) if k in heads
            )
            (block, records), count = heads.pop(key), 1
            while count < min(len(block), room()) and not (
                rest and due(records[count : count + 3]) >= rest[0][0]
            ):
                count += 1
            if count < len(block):
                heads[key] = block[count:], records[count:]
            yield self._taken(key, block[:count], records[:count])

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
        return None if old.startswith(_SHUFFLED) or Path(old).exists() else old

    def _refuse_reshuffling(self, keys: set[str], name: str | None) -> None:
        """The same files in another order would be learned twice."""
        for old in () if self.reread else self.bookmarks:
            reordered = old != name and (name or old.startswith(_SHUFFLED))
            if reordered and (twice := keys.intersection(old.split("\n")) - {str(STDIN)}):
                raise InputError(
                    f"this state has already read {min(twice)} in another order. Give the same "
                    "--shuffle as before, or --reread to learn it again"
                )


def _key(path: Path) -> str:
    """Pipes, such as /dev/fd/63, have no lasting name, and count as standard input."""
    return str(path.resolve()) if path != STDIN and path.is_file() else str(STDIN)
