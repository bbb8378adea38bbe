"""The journal: each message that was applied, in order, as `kcat -J` would print it.

Segment N is N.jsonl, and N.base.npz is the state just before it. So a replay can start at any
segment, and dropping the oldest only moves that start.
"""

import logging
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from streamsim._base.atomic_write import PRIVATE_FOLDER, sync_folder, write_atomically
from streamsim._engine.outcome import Outcome
from streamsim._inputs.records import size

from .._base.batch import Batch
from .._records import json_message
from .._records.column_roles import Expect
from .._records.decoder import Decoder
from .._records.deserializers import deserializer_for
from .._running.session import Session
from .append_log import LogFile

log = logging.getLogger("streamsim")

_SEGMENTS = 8
_encode_lines = msgspec.json.Encoder().encode_lines
_POSITION = re.compile(rb'\{"topic":"([^"]+)","partition":(\d+),"offset":(\d+)')


def _base(folder: Path, number: int) -> Path:
    return folder / f"{number:08d}.base.npz"


def _segment(folder: Path, number: int) -> Path:
    return folder / f"{number:08d}.jsonl"


def _numbers(folder: Path) -> list[int]:
    return sorted(int(path.name[:8]) for path in folder.glob("[0-9]" * 8 + ".base.npz"))


def is_journal(path: Path) -> bool:
    return path.is_dir() and bool(_numbers(path))


def cut_back(folder: Path, mark: dict[str, Any] | None) -> LogFile | None:
    """Drop what was written after a checkpoint. Return its segment, if that is still whole."""
    number = mark["segment"] if mark else 0
    segment = _segment(folder, number)
    size = segment.stat().st_size if segment.exists() else 0
    whole = mark is not None and _base(folder, number).exists() and size >= mark["length"]
    for path in sorted(folder.glob("[0-9]" * 8 + ".*"), reverse=True):
        if not whole or int(path.name[:8]) > number or int(path.name[:8]) < _numbers(folder)[0]:
            path.unlink()
    return LogFile(segment, mark["length"]) if mark and whole else None


def retire(folder: Path, mark: dict[str, Any] | None) -> None:
    """Set a journal aside when the model is about to leave the path that it records."""
    if cut_back(folder, mark):
        aside = folder.with_name("journal-previous")
        shutil.rmtree(aside, ignore_errors=True)
        folder.rename(aside)
        log.info("the journal so far is now in %s", aside)


class Journal:
    def __init__(
        self, folder: Path, marks: dict[str, Any], session: Session, most_bytes: int
    ) -> None:
        self._folder, self._marks, self._session, self._most = folder, marks, session, most_bytes
        self._deserializer = deserializer_for(session.reading)
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        mark = marks["journal"]
        self._number = mark["segment"] if mark else 0
        file = cut_back(folder, mark)
        # A segment is read with its base's options, so new options need a new segment.
        base = file and Session.from_bytes(_base(folder, self._number).read_bytes(), folder)[0]
        if file and base and base.reading.remembered() == session.reading.remembered():
            self._file = file
        else:
            self._start_segment()

    def _start_segment(self) -> None:
        self._number += 1
        write_atomically(_base(self._folder, self._number), self._session.to_bytes())
        self._file = LogFile(_segment(self._folder, self._number), 0)
        self._file.path.touch()
        room = self._most - self._most // _SEGMENTS
        for oldest in _numbers(self._folder)[:-2]:
            if sum(path.stat().st_size for path in self._folder.iterdir()) <= room:
                break
            _base(self._folder, oldest).unlink()
            sync_folder(self._folder)
            _segment(self._folder, oldest).unlink(missing_ok=True)

    def write(self, batch: Batch, outcome: Outcome) -> None:
        if not batch.parts:
            return
        parts = (part for part in batch.parts for _ in range(size(part)))
        self._file.append(_encode_lines(map(self._entry, batch.raws, parts)))
        if self._file.length >= self._most // _SEGMENTS:
            self._file.sync()
            self._start_segment()

    def _entry(self, message: Any, record: Any) -> dict[str, Any]:
        entry = {
            "topic": message.topic,
            "partition": message.partition,
            "offset": message.offset,
            "ts": message.timestamp,
        }
        reading = self._session.reading
        if isinstance(record, str):
            if len(message.value or b"") <= reading.max_record_bytes:
                entry |= json_message.shown("payload", message.value)
            return entry | {"refused": record.encode("utf-8", "replace").decode()}
        entry |= self._deserializer.journalled(message.value)
        if reading.tables and record.ids and record.items:  # The table may change before a replay.
            entry["items"] = record.items
        return entry

    def flush(self) -> None:
        self._file.sync()
        sync_folder(self._folder)
        self._marks["journal"] = {"segment": self._number, "length": self._file.length}


class JournalReplay:
    """Reads a journal as the daemon read its topics. As a sink, it keeps the offsets up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.segments = [_segment(folder, number) for number in _numbers(folder)]

    def _base_of(self, segment: Path) -> Session:
        base = _base(self._folder, int(segment.stem))
        return Session.from_bytes(base.read_bytes(), base)[0]

    def first_state(self) -> Session:
        """It has no skips, because nothing skipped is in a journal."""
        return replace(self._base_of(self.segments[0]), skips=[])

    def attach(self, session: Session) -> None:
        self._session = session

    def decoder_for(self, segment: Path) -> Decoder:
        self._session.reading = reading = self._base_of(segment).reading
        expect = Expect.ITEMS if self._session.engine.trainer.sides == 1 else Expect.PAIRS
        roomy = replace(reading, max_record_bytes=16 * reading.max_record_bytes + (1 << 22))
        return Decoder(
            roomy, expect, text=self._session.text_use(), origin=str(self._folder), surveys=False
        )

    def write(self, batch: Batch, outcome: Outcome) -> None:
        for found in filter(None, map(_POSITION.match, batch.raws.raws if batch.raws else ())):
            topic = self._session.topics.setdefault(found[1].decode(), {"id": None, "offsets": {}})
            topic["offsets"][found[2].decode()] = int(found[3]) + 1

    def flush(self) -> None:
        pass
