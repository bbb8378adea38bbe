"""The entries of a join that do not fit in memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._base.atomic_write import PRIVATE_FILE
from .._base.errors import FormatError

_TABLE = """
    CREATE TABLE IF NOT EXISTS entries (
        number INTEGER PRIMARY KEY, key BLOB NOT NULL, entry TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_key ON entries (key);
    PRAGMA cache_size = -32000;
"""


class Overflow:
    """A log on disk, in which a key's last entry stands.

    A checkpoint holds the log's length, so a run that goes on from it can cut off what came later.
    """

    def __init__(self, path: Path, length: int) -> None:
        self._path, self.length = path, length
        self._database: sqlite3.Connection | None = None
        found = 0
        if path.exists():
            with self._opened() as database:
                database.execute("DELETE FROM entries WHERE number >= ?", [length])
                (found,) = database.execute("SELECT count(*) FROM entries").fetchone()
        if found < length:
            self.close()
            raise FormatError(f"{path} is missing or cut short; it held what waits to be joined")

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._database is None:
                self._path.touch(PRIVATE_FILE)
                self._database = sqlite3.connect(self._path)
                self._database.executescript(_TABLE)
            yield self._database
        except sqlite3.Error as error:
            raise OSError(f"cannot use {self._path}: {error}") from error

    def put(self, key: str, entry: list[Any]) -> None:
        with self._opened() as database:
            row = self.length, key.encode("utf-8", "surrogatepass"), json.dumps(entry)
            database.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
        self.length += 1

    def get(self, key: str) -> list[Any] | None:
        if not self.length:
            return None
        query = "SELECT entry FROM entries WHERE key = ? ORDER BY number DESC LIMIT 1"
        with self._opened() as database:
            row = database.execute(query, [key.encode("utf-8", "surrogatepass")]).fetchone()
        return list(json.loads(row[0])) if row else None

    def newest_first(self) -> Iterator[tuple[str, str]]:
        """Each key that has an entry, with that entry's first part."""
        query = "SELECT key, entry, max(number) AS last FROM entries GROUP BY key ORDER BY -last"
        with self._opened() as database:
            for key, entry, _ in database.execute(query):
                if parts := json.loads(entry):
                    yield key.decode("utf-8", "surrogatepass"), parts[0]

    def commit(self) -> None:
        if self._database:
            with self._opened() as database:
                database.commit()

    def close(self) -> None:
        if self._database:
            self._database.close()
