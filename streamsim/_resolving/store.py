"""A resolver's saved form: an SQLite database."""

import json
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from .._base import archive, upgrade
from .._base.atomic_write import PRIVATE_FILE, temporary_beside, write_atomically
from .._base.cores import slices
from .._base.errors import FormatError
from .._tables.entities.membership import Membership
from .._tables.scoring.model import TableModel
from .fields import Fields, Id
from .label_book import Label, Pair
from .record_index import RecordIndex, Stored, keys_of
from .resolution import Options, Resolution
from .stale_log import has_stale_log, logs_of
from .upkeep import Schedule

_TABLES = f"""
    PRAGMA secure_delete = ON;
    PRAGMA user_version = {upgrade.VERSION};
    CREATE TABLE IF NOT EXISTS records (
        place INTEGER PRIMARY KEY, id TEXT, fields TEXT, entity INTEGER, candidates BLOB,
        checksum INTEGER
    );
    CREATE TABLE IF NOT EXISTS labels (
        ids TEXT PRIMARY KEY, number INTEGER, is_match INTEGER, checksum INTEGER
    );
    CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, value TEXT, checksum INTEGER);
    CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, data BLOB);
"""


@dataclass
class Progress:
    """All of a resolver but its records, labels and fit."""

    options: Options
    schedule: Schedule
    places: int
    next_entity: int
    summary: dict[str, int]
    notes: dict[str, Any]  # Those of whatever feeds it, such as how far it has read.
    entries: int = 0


class Entries(dict[str, Any]):
    """Small values that whatever feeds a resolver keeps, and that are committed with it."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.unsaved = set[str]()

    def put(self, name: str, value: Any) -> None:
        """None takes an entry out."""
        if value != self.get(name):
            self.unsaved.add(name)
            self[name] = value
            if value is None:
                del self[name]


def _checked(*row: Any) -> tuple[Any, ...]:
    return *row, zlib.crc32(ascii(row).encode())


class Store:
    """Each commit is one transaction, and writes only what has changed."""

    def __init__(self, database: sqlite3.Connection, origin: object) -> None:
        self._database, self._origin = database, origin
        self._model: TableModel | None = None  # The one that it holds.
        self._is_scrubbed = False  # The log holds nothing that was removed.
        with archive.opening(origin):
            upgrade.check_version(database.execute("PRAGMA user_version").fetchone()[0], origin)

    @classmethod
    def for_writing(cls, path: Path | None) -> Self:
        """With no path, it is in memory."""
        with _writing(path):
            if path and not path.exists():  # So a file with nothing in it is never a new one.
                with closing(_new_database()) as new:
                    write_atomically(path, new.serialize(), PRIVATE_FILE)
            if path and _checked_file(path):
                for log in logs_of(path):
                    log.unlink(missing_ok=True)
            store = cls(sqlite3.connect(path or ":memory:"), path)
            store._database.executescript(f"PRAGMA journal_mode = WAL; {_TABLES}")
        return store

    @classmethod
    def for_reading(cls, source: Path | bytes) -> Self:
        """It shows the last commit before now, whatever is written meanwhile."""
        origin = source if isinstance(source, Path) else "the resolver"
        with archive.opening(origin):
            if isinstance(source, Path):
                is_fixed = not (os.access(source.parent, os.W_OK) or logs_of(source)[0].exists())
                is_alone = _checked_file(source) or is_fixed  # Then no log is read, or made.
                address = f"file:{quote(str(source))}?immutable=1" if is_alone else source
                database = sqlite3.connect(address, uri=is_alone)
            else:
                (database := sqlite3.connect(":memory:")).deserialize(source)
            database.executescript("PRAGMA trusted_schema = OFF; PRAGMA query_only = ON; BEGIN")
        return cls(database, origin)

    def close(self) -> None:
        self._database.close()

    def _part(self, name: str) -> bytes:
        with archive.opening(self._origin):
            row = self._database.execute("SELECT data FROM parts WHERE name = ?", [name]).fetchone()
        return bytes(row[0]) if row else b""

    def is_empty(self) -> bool:
        return not self._part("progress")

    def progress(self) -> Progress:
        return archive.unpacked(self._part("progress"), Progress, self._origin)

    def _rows(self, table: str, count: int) -> Iterator[list[Any]]:
        with archive.opening(self._origin):
            for *row, checksum in self._database.execute(f"SELECT * FROM {table} ORDER BY 1"):
                if _checked(*row)[-1] != checksum:
                    raise ValueError(f"the checksum of one of its {table} does not match")
                count -= 1
                yield row
            if count:
                raise ValueError(f"it has the wrong number of {table}")

    def _records(self) -> Iterator[tuple[int, Stored, int]]:
        for place, name, fields, entity, near in self._rows(
            "records", self.progress().summary["records"]
        ):
            yield place, Stored(json.loads(name), fields, near), entity

    def records(self) -> Iterator[tuple[Id, Fields, int]]:
        """Each with its entity."""
        return ((own.id, json.loads(own.fields), entity) for _, own, entity in self._records())

    def entries(self) -> Entries:
        count = 0 if self.is_empty() else self.progress().entries
        rows = self._rows("entries", count) if count else ()
        return Entries((json.loads(name), json.loads(value)) for name, value in rows)

    def labels(self) -> list[tuple[Pair, Label]]:
        """Oldest first."""
        counts = self.progress().summary
        rows = self._rows("labels", counts["labels"] + counts["waiting_labels"])
        labels = [(tuple(json.loads(ids)), Label(number, bool(y))) for ids, number, y in rows]
        return sorted(labels, key=lambda entry: entry[1])

    def resolution(self) -> Resolution:
        """The search among the records is built again, which takes time by their number."""
        progress, rows = self.progress(), list(self._records())
        counts, index = progress.summary, RecordIndex(progress.places)
        groups = Membership(progress.next_entity, counts["merges"], counts["splits"])
        for span in slices(len(rows), 2000):
            each = keys_of([json.loads(record.fields) for _, record, _ in rows[span]])
            for (place, record, entity), keys in zip(rows[span], each, strict=True):
                index.put(place, record, keys)
                groups.put(place, entity)
        resolution = Resolution(progress.options, index, groups, progress.schedule)
        for pair, label in self.labels():
            resolution.book.put(pair, label)
        resolution.book.unsaved.clear()
        if fit := self._part("findings"):  # It is a cache.
            self._model = TableModel.from_bytes(fit)
            resolution.score_by(self._model)
            if not self._model:
                resolution.refit()
        else:
            resolution.score_by(None)
        return resolution

    def commit(self, resolution: Resolution, notes: dict[str, Any], entries: Entries) -> None:
        self._write(resolution, resolution.unsaved, resolution.book.unsaved, notes, entries)
        for unsaved in resolution.unsaved, resolution.book.unsaved, entries.unsaved:
            unsaved.clear()
        self._is_scrubbed &= not resolution.has_erased
        resolution.has_erased = False
        self.scrub()

    def scrub(self) -> None:
        """Empty the log of earlier commits, if a record has gone since. A reader holds that up."""
        if not self._is_scrubbed:
            with _writing(self._origin):
                self._database.execute("PRAGMA busy_timeout = 0")
                is_busy = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            self._is_scrubbed = not is_busy

    def back_up(self, path: Path) -> None:
        """Copy the commit that it shows, page for page."""
        with _writing(path), temporary_beside(path, PRIVATE_FILE) as temporary:
            with closing(sqlite3.connect(temporary)) as copy:
                self._database.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
            temporary.replace(path)

    def _write(
        self,
        resolution: Resolution,
        places: set[int],
        pairs: set[Pair],
        notes: dict[str, Any],
        entries: Entries,
    ) -> None:
        index, groups, labels = resolution.index, resolution.membership, resolution.book.labels
        counts = index.size, groups.next_entity, resolution.summary()
        progress = Progress(resolution.options, resolution.schedule, *counts, notes, len(entries))
        parts = {"progress": archive.packed(progress)}
        if (model := resolution.scorer.model if resolution.scorer else None) is not self._model:
            parts["findings"] = model.to_bytes() if model else b""
        kept = ((place, index.records[place]) for place in sorted(places) if place in index.records)
        statements: dict[str, Any] = {
            "DELETE FROM records WHERE place = ?": ([p] for p in places if p not in index.records),
            "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)": (
                _checked(
                    place, json.dumps(own.id), own.fields, groups.entity[place], own.candidates
                )
                for place, own in kept
            ),
            "DELETE FROM labels WHERE ids = ?": ([json.dumps(p)] for p in pairs if p not in labels),
            "REPLACE INTO labels VALUES (?, ?, ?, ?)": (
                _checked(json.dumps(pair), labels[pair].number, int(labels[pair].is_match))
                for pair in sorted(pairs & labels.keys())
            ),
            "DELETE FROM entries WHERE name = ?": ([json.dumps(n)] for n in entries.unsaved),
            "INSERT INTO entries VALUES (?, ?, ?)": (
                _checked(json.dumps(name), json.dumps(entries[name]))
                for name in sorted(entries.unsaved & entries.keys())
            ),
            "REPLACE INTO parts VALUES (?, ?)": parts.items(),
        }
        with _writing(self._origin), self._database:
            for statement, rows in statements.items():
                self._database.executemany(statement, rows)
            (count,) = self._database.execute("PRAGMA application_id").fetchone()
            self._database.execute(f"PRAGMA application_id = {(count + 1) % (1 << 31)}")
        self._model = model

    def bytes_of(self, resolution: Resolution) -> bytes:
        """Fill an empty store, and return its file."""
        places, pairs = set(resolution.index.records), set(resolution.book.labels)
        self._write(resolution, places, pairs, {}, Entries())
        count = zlib.crc32(self._database.serialize()) >> 2  # No other store's log may fit it.
        self._database.execute(f"PRAGMA application_id = {count}")
        return self._database.serialize()


def _new_database() -> sqlite3.Connection:
    """Its count of commits starts at random, so that no other store's log fits it."""
    database = sqlite3.connect(":memory:")
    database.executescript(f"PRAGMA application_id = {secrets.randbelow(1 << 30)}; {_TABLES}")
    return database


def _checked_file(path: Path) -> bool:
    """Refuse one that is empty. Return whether the log beside it is another file's."""
    if not path.stat().st_size:
        raise FormatError(f"{path} is empty: it was cut short. Put a backup in its place")
    return has_stale_log(path)


@contextmanager
def _writing(origin: object) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(f"cannot write {origin}: {error}") from error
