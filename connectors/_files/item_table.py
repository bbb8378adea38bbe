"""The table of items behind pairs that give only ids."""

import logging
import threading
import time
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from streamsim._base.checks import brief
from streamsim._feeding.batches import item_rows
from streamsim._feeding.candidates import plain_finder
from streamsim._feeding.choices import CANDIDATES
from streamsim._inputs.records import Record
from streamsim._learners.base import trainer_of
from streamsim._learners.matcher import Matcher

from .._base.errors import InputError
from .._records.column_roles import Expect
from .._records.decoder import Decoder
from .._records.options import Reading
from .._records.text_use import TextUse
from .formats.detect import blocks_of
from .paths import expand

log = logging.getLogger("streamsim")


class Catalogue:
    """Items by id. On a miss it may wait for a table to change, as a topic can run ahead of it."""

    def __init__(
        self,
        reading: Reading,
        text: TextUse,
        patience: float = 0.0,
        stop: threading.Event | None = None,
    ) -> None:
        self._reading, self._paths, self.text = reading, reading.tables, text
        self._patience, self._stop = patience, stop
        self._waited_since: float | None = None
        self._stamp = self._stamps()
        self._items = self._load()
        self._encoder, self._search = trainer_of(Matcher()), cast(Any, None)

    def _stamps(self) -> list[tuple[Path, int, int]]:
        files = (file for path in self._paths for file in expand([path]))
        return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]

    def _load(self) -> dict[str, dict[str, Any]]:
        return {path: self._table(path) for path in dict.fromkeys(self._paths)}

    def _table(self, pattern: str) -> dict[str, Any]:
        items: dict[str, Any] = {}
        for file in expand([pattern]):
            own = self._file(file)
            clashes = sum(
                repr(items[name]) != repr(own[name]) for name in items.keys() & own.keys()
            )
            if clashes > 1 and 2 * clashes > len(items):
                raise InputError(
                    f"{file} gives other values to {clashes:,} ids of the files before it. If each "
                    "side has its own table, use --left-items and --right-items"
                )
            items |= own
        if not items:
            raise InputError(f"{pattern} holds no items")
        return items

    def _records(self, file: Path) -> Iterator[tuple[str, Record]]:
        """Each usable row, after where it is."""
        reading = self._reading.only(
            "id", "features", "ignore", "categorical", "text", of_file=False
        )
        for block in blocks_of(file, Decoder(reading, Expect.CATALOGUE, text=self.text)):
            for number, raw in block.entries():
                where = block.reader.where(number)
                if isinstance(record := block.reader.one(raw), str):
                    log.warning("%s is left out of the items: %s", where, record)
                else:
                    yield where, record

    def _file(self, file: Path) -> dict[str, Any]:
        items: dict[str, Any] = {}
        names: dict[tuple[str, ...], tuple[str, ...]] = {}
        for where, record in self._records(file):
            if not record.ids or not record.ids[0]:
                raise InputError(f"{where} has no id; name the id column with --id")
            item, numeric = record.items[0], not (self._reading.categorical or self.text.keeps)
            if isinstance(item, dict) and numeric:  # An array is smaller.
                item = names.setdefault(tuple(item), tuple(item)), array("d", item.values())
            items[record.ids[0]] = array("d", item) if isinstance(item, list) else item
        return items

    def __call__(self, name: str, side: int) -> Any:
        path = self._paths[side]
        if name not in self._items[path] and self._patience:
            self._wait_for(name, path)
        item = self._items[path].get(name)
        if item is None:
            raise ValueError(f"unknown id {brief(name)}: it is not in {path}")
        if isinstance(item, tuple):
            return dict(zip(*item, strict=True))
        return item.tolist() if isinstance(item, array) else item

    def near(self, query: Any) -> list[Any]:
        """The right side's items that are nearest a query before any learning."""
        if self._search is None or self._search[0] is not self._items:
            names = list(self._items[self._paths[1]])
            features, rows = item_rows(self._encoder, [self(name, 1) for name in names])
            self._search = self._items, names, features, plain_finder(rows)
        _, names, features, finder = self._search
        found = finder.nearest(item_rows(self._encoder, [query], features)[1], CANDIDATES)[0]
        return [self(names[place], 1) for place in sorted(found) if place >= 0]

    def new_batch(self) -> None:
        """Records that arrived together share one wait, so many unknown ids can't stall a run."""
        self._waited_since = None

    def _wait_for(self, name: str, path: str) -> None:
        self._waited_since = self._waited_since or time.monotonic()
        while True:
            try:
                if (stamp := self._stamps()) != self._stamp:
                    self._stamp = stamp
                    self._items = self._load()
            except (InputError, OSError) as error:  # It may be half written.
                log.warning("keeping the items that were loaded: %s", error)
            if name in self._items[path] or time.monotonic() > self._waited_since + self._patience:
                return
            if self._stop and self._stop.is_set():
                raise InterruptedError
            time.sleep(0.1)
