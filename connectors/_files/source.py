"""Files as a source for the run loop."""

import logging
import random
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._records.decoder import Decoder
from .._source import Batch, Room, plenty
from .bookmark import Bookmark, content
from .chunks import STDIN
from .entries import Entries, Entry
from .formats import entries_of

log = logging.getLogger("streamsim")

_BATCH_BYTES = 1 << 21
_SHUFFLED = "shuffled with seed"  # Such a bookmark has one name for all its files, a line each.


def _position(entry: Entry) -> dict[str, Any]:
    return {"file": entry[2].origin, entry[2].unit: entry[0]}


def _batch(entries: Sequence[Entry]) -> Batch:
    records = [reader.decode(raw) for _, raw, reader in entries]
    return Batch(records, entries, _position, lambda entry: entry[1])


def _grouped(entries: Entries, room: Room) -> Iterator[list[Entry]]:
    group: list[Entry] = []
    size, most = 0, room()
    try:
        for entry in entries:
            if entry:
                group.append(entry)
                size += len(entry[1]) if type(entry[1]) is bytes else _BATCH_BYTES // 256
            if not entry or size >= _BATCH_BYTES or len(group) >= most:
                yield group
                group, size, most = [], 0, room()
    except InputError:
        yield group  # What came before the fault is kept.
        raise
    yield group


@dataclass
class FileSource:
    paths: Sequence[Path]
    decoder_for: Callable[[Path], Decoder]
    bookmarks: dict[str, Bookmark]
    follow: bool = False
    shuffle: int | None = None
    reread: bool = False
    on_read: Callable[[int], object] = int

    def checkpointed(self) -> None:
        pass

    def batches(self, room: Room = plenty) -> Iterator[Batch]:
        keys = list(map(_key, self.paths))
        name = None if self.shuffle is None else "\n".join([f"{_SHUFFLED} {self.shuffle}:", *keys])
        self._refuse_reshuffling(set(keys), name)
        self._by_start = {mark.first: key for key, mark in self.bookmarks.items()}
        if name:
            yield from self._read(name, self._shuffled, room)
            return
        for path in self.paths:
            follow = self.follow and path == self.paths[-1]
            status = path.stat() if path.is_file() and not follow else None
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else []
            if stamp and list(self.bookmarks.get(_key(path), Bookmark()).stamp) == stamp:
                self.on_read(stamp[0])
                continue
            yield from self._read(_key(path), partial(self._entries, path, follow), room)
            if _key(path) in self.bookmarks:
                self.bookmarks[_key(path)].stamp = stamp

    def _entries(self, path: Path, follow: bool = False) -> Entries:
        return entries_of(path, self.decoder_for(path), follow, self.on_read)

    def _shuffled(self) -> Entries:
        entries = []
        for entry in chain.from_iterable(map(self._entries, self.paths)):
            if entry:
                entries.append(entry)
            if not entry or len(entries) % 100_000 == 0:
                yield b""
        for _, _, reader in entries:
            reader.unfinished = 0
        random.Random(self.shuffle).shuffle(entries)
        yield from entries

    def _read(self, key: str, open_entries: Callable[[], Entries], room: Room) -> Iterator[Batch]:
        entries = yield from self._resumed(key, open_entries)
        for group in _grouped(entries, room):
            batch = _batch(group)
            if group:
                bookmark, last = self.bookmarks[key], batch.records[-1]
                is_open = group[-1][0] == group[-1][2].unfinished
                bookmark.advance(group[:-1] if is_open else group)
                if is_open:
                    bookmark.hold(group[-1], not isinstance(last, str) and last.label is not None)
            yield batch

    def _resumed(
        self, key: str, open_entries: Callable[[], Entries]
    ) -> Generator[Batch, None, Entries]:
        """The entries that are new."""
        entries = open_entries()
        while (entry := next(entries, None)) is not None and not entry:
            yield Batch()
        first = zlib.crc32(content(entry)) if entry else 0
        entries = chain([entry] if entry else [], entries)
        known = key if key in self.bookmarks else self._moved_from(key, first)
        if key == str(STDIN) and known and self.bookmarks[known].first != first:
            known = None  # Standard input has no name to go by: another start is another stream.
        if known:
            skipping = self.bookmarks[known].skip(entries)
            try:
                while True:
                    next(skipping)
                    yield Batch()
            except StopIteration as done:
                rest: Entries | None = done.value
            if rest is not None:
                self.bookmarks[key] = self.bookmarks.pop(known)
                return rest
            if known == key and (not self.reread or key == str(STDIN)):
                raise InputError(
                    f"{'standard input' if key == str(STDIN) else key} was replaced or changed "
                    "since this state learned from it. Use a new state folder, or --reread to keep "
                    "the model and learn a changed file from its start"
                )
            entries = open_entries()
        if entry:
            self.bookmarks[key] = Bookmark(first)
        else:
            log.warning("%s holds no records", "standard input" if key == str(STDIN) else key)
        return entries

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
