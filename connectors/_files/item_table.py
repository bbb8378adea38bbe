"""The table of items behind pairs that give only ids."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from streamsim._base.checks import brief

from .._base.errors import InputError
from .._records.column_roles import Expect
from .._records.decoder import Decoder
from .._records.options import Reading
from .._records.text_use import TextUse
from .formats.detect import blocks_of
from .paths import expand

log = logging.getLogger("streamsim")


class Catalogue:
    """On a miss it may wait for the table to change, as a live topic can run ahead of it."""

    def __init__(
        self,
        reading: Reading,
        text: TextUse,
        patience: float = 0.0,
        stop: threading.Event | None = None,
    ) -> None:
        self._path, self.text = str(reading.items), text
        self._reading = Reading(
            id=reading.id,
            features=reading.features,
            ignore=reading.ignore,
            text=reading.text,
            categorical=reading.categorical,
            max_record_bytes=reading.max_record_bytes,
        )
        self._patience, self._stop = patience, stop
        self._waited_since: float | None = None
        self._stamp = self._stamps()
        self._items = self._load()

    def _stamps(self) -> list[tuple[Path, int, int]]:
        return [
            (path, path.stat().st_size, path.stat().st_mtime_ns) for path in expand([self._path])
        ]

    def _load(self) -> dict[str, Any]:
        items: dict[str, Any] = {}
        names: dict[tuple[str, ...], tuple[str, ...]] = {}
        for path in expand([self._path]):
            blocks = blocks_of(path, Decoder(self._reading, Expect.CATALOGUE, text=self.text))
            for reader, (number, raw) in ((b.reader, e) for b in blocks for e in b.entries()):
                record = reader.one(raw)
                where = f"{reader.origin}, {reader.unit} {number}"
                if isinstance(record, str):
                    log.warning("%s is left out of the items: %s", where, record)
                    continue
                if not record.ids or not record.ids[0]:
                    raise InputError(f"{where} has no id; name the id column with --id")
                item = record.items[0]
                numeric = not (self._reading.categorical or self.text.keeps)
                if isinstance(item, dict) and numeric:  # An array is smaller.
                    item = (
                        names.setdefault(tuple(item), tuple(item)),
                        np.array(list(item.values()), float),
                    )
                items[record.ids[0]] = np.array(item, float) if isinstance(item, list) else item
        if not items:
            raise InputError(f"{self._path} holds no items")
        return items

    def __call__(self, name: str) -> Any:
        if name not in self._items and self._patience:
            self._wait_for(name)
        item = self._items.get(name)
        if item is None:
            raise ValueError(f"unknown id {brief(name)}: it is not in {self._path}")
        if isinstance(item, tuple):
            return dict(zip(item[0], item[1].tolist(), strict=True))
        return item if isinstance(item, dict | str) else item.tolist()

    def new_batch(self) -> None:
        """Records that arrived together share one wait, so many unknown ids can't stall a run."""
        self._waited_since = None

    def _wait_for(self, name: str) -> None:
        self._waited_since = self._waited_since or time.monotonic()
        while True:
            try:
                if (stamp := self._stamps()) != self._stamp:
                    self._stamp = stamp
                    self._items = self._load()
            except (InputError, OSError) as error:  # It may be half written.
                log.warning("keeping the items that were loaded: %s", error)
            if name in self._items or time.monotonic() > self._waited_since + self._patience:
                return
            if self._stop and self._stop.is_set():
                raise InterruptedError
            time.sleep(0.1)
