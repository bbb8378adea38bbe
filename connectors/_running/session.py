"""The session: an engine with its reading options and positions, as a checkpoint holds them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from streamsim._base import archive
from streamsim._base.types import State
from streamsim._engine.engine import Engine
from streamsim._engine.from_settings import reconfigure
from streamsim._engine.joining import Bounds
from streamsim._engine.late_labels import apply_joined
from streamsim._engine.outcome import Outcome
from streamsim._inputs.records import Part, event_times, singly

from .._base.batch import Batch
from .._base.errors import InputError
from .._files.bookmark import Bookmark
from .._files.item_table import Catalogue
from .._records.categories import OneHot
from .._records.column_roles import Expect
from .._records.decoder import Decoder
from .._records.options import TABLES, Reading
from .._records.text_use import TextUse
from .skips import Skip


@dataclass
class Session:
    engine: Engine
    reading: Reading = field(default_factory=Reading)
    files: dict[str, Bookmark] = field(default_factory=dict)
    topics: dict[str, Any] = field(default_factory=dict)  # Each one's id and next offsets.
    categories: dict[str, list[str]] = field(default_factory=dict)
    skips: list[str] = field(default_factory=list)
    skipped: int = 0
    _text: TextUse = field(default_factory=lambda: TextUse(None))

    @classmethod
    def start(
        cls,
        saved: Self | None,
        settings: Mapping[str, Any],
        reading: Mapping[str, Any],
        skips: Sequence[str] = (),
    ) -> Self:
        """A new session, or a saved one with the options of this run."""
        if reading.get("target"):
            settings = {"learner": "knn", **settings}
        if reading.get("text"):
            settings = {"learner": saved.engine.trainer.kind if saved else "matcher", **settings}
        if saved:
            reconfigure(saved.engine.learner, saved.engine.window, settings)
        session = saved or cls(Engine(settings))
        if reading.get("text") and not session.engine.reads_text:
            raise InputError(f"--text does not apply to the {session.engine.trainer.kind} learner")
        session.reading = replace(session.reading, **reading)
        tables = {name: str(Path(reading[name]).absolute()) for name in TABLES if name in reading}
        if tables:  # They replace the saved ones, whichever flags gave those.
            session.reading = replace(session.reading, **(dict.fromkeys(TABLES) | tables))  # type: ignore[arg-type]
        session.skip(skips)
        return session

    @classmethod
    def for_using(cls, saved: Self, reading: Mapping[str, Any]) -> Self:
        """A field that was learned as text is read as text, whatever its cells look like now."""
        session, model = cls.start(saved, {}, reading), saved.engine.model
        numbers = {str(name).split(".")[0] for name in model.features.names}
        known = sorted(name for name in model.field_names() if name.split(".")[0] not in numbers)
        if saved.engine.reads_text:
            session.reading = replace(session.reading, text=(*session.reading.text, *known))
        return session

    def skip(self, ranges: Sequence[str]) -> None:
        for text in ranges:
            Skip.parse(text)
        self.skips = list(dict.fromkeys([*self.skips, *ranges]))

    def text_use(self) -> TextUse:
        """What its decoders share. Where they find text, the model becomes a matcher."""
        if not self.engine.may_take_text:
            self._text.keeps = self.engine.reads_text
        return self._text

    def decoder(self, labels: str = "optional", catalogue: Catalogue | None = None) -> Decoder:
        kinds = {1: Expect.ITEMS, 2: Expect.PAIRS if self.engine.learned else Expect.ANYTHING}
        decoder = decoder_for(
            self.reading, kinds[self.engine.trainer.sides], labels, catalogue, self.text_use()
        )
        decoder.columnar, self._text = True, decoder.text  # Workers share their table's.
        return decoder

    def apply(self, batch: Batch, learn: bool = True) -> tuple[Batch, Outcome]:
        """Return the batch less what was skipped, and what came of it."""
        if self.skips and learn and batch.parts:
            batch = self._without_skipped(batch)
        if self._text.keeps:
            self.engine.take_text()
        self.engine.watches_unlabelled = self.reading.window_unlabelled
        outcome = self._outcome(batch, learn)
        if outcome.scored and (self.reading.keep or self.reading.join_on):
            records: list[Any] = list(singly(batch.parts))
            for index, score in outcome.scored:
                score |= {
                    n: _as_json(v) for n, v in (records[index].kept or {}).items() if n not in score
                }
        return batch, outcome

    def _outcome(self, batch: Batch, learn: bool) -> Outcome:
        reading = self.reading
        if learn and reading.join_on:
            if self._encodes() or self.engine.trainer.sides != 2:
                raise InputError(
                    "--join-on takes pairs, and for categories needs --learner matcher"
                )
            bounds = Bounds(reading.join_size, reading.join_wait, reading.learn_expired)
            return apply_joined(self.engine, batch.parts, bounds)
        if not (learn and self._encodes()):
            return self.engine.apply(self.encoded(batch.parts), learn)
        outcome, records, start = Outcome(), list(singly(batch.parts)), 0
        for index, record in enumerate(records):  # A category joins only if its record is learned.
            if (later := OneHot(self.categories).after(record)).known is not self.categories:
                outcome.extend(self.engine.apply(self.encoded(records[start:index])), start)
                outcome.extend(own := self.engine.apply([later.encode(record)]), index)
                self.categories, start = self.categories if own.rejected else later.known, index + 1
        outcome.extend(self.engine.apply(self.encoded(records[start:])), start)
        return outcome

    def _encodes(self) -> bool:
        return bool(self.reading.categorical) and not self.engine.reads_text

    def encoded(self, parts: Sequence[Part]) -> Sequence[Part]:
        return (
            list(map(OneHot(self.categories).encode, singly(parts))) if self._encodes() else parts
        )

    def _without_skipped(self, batch: Batch) -> Batch:
        skips = list(map(Skip.parse, self.skips))
        kept = [
            index
            for index, time in enumerate(event_times(batch.parts).tolist())
            if not any(skip.covers(batch.raws.position(index), time) for skip in skips)
        ]
        self.skipped += len(batch.raws) - len(kept)
        return batch.only(kept) if len(kept) < len(batch.raws) else batch

    @classmethod
    def merged(cls, sessions: Sequence[Self]) -> Self:
        sessions = sorted(sessions, key=lambda session: -session.engine.learned)
        merged = cls(Engine.merged([session.engine for session in sessions]), sessions[0].reading)
        for session in sessions:  # What any shard has read must not be learned again.
            merged.files |= session.files
            merged.skip(session.skips)
            merged.skipped += session.skipped
            for name, topic in session.topics.items():
                own = merged.topics.setdefault(name, {"id": topic["id"], "offsets": {}})["offsets"]
                own |= {p: max(offset, own.get(p, 0)) for p, offset in topic["offsets"].items()}
            for name, known in session.categories.items():
                merged.categories[name] = [*dict.fromkeys(merged.categories.get(name, []) + known)]
        return merged

    def summary(self) -> dict[str, Any]:
        return self.engine.summary() | ({"skipped": self.skipped} if self.skips else {})

    def to_bytes(self, **extra: Any) -> bytes:
        state = {
            "engine": self.engine.state(),
            "reading": self.reading.remembered(),
            "files": {name: asdict(bookmark) for name, bookmark in self.files.items()},
            **{name: getattr(self, name) for name in ("topics", "categories", "skips", "skipped")},
        }
        return archive.to_bytes(state | extra)

    @classmethod
    def from_bytes(cls, data: bytes, origin: object) -> tuple[Self, State]:
        """The session, and the whole state that it was in."""
        state = archive.from_bytes(data, origin)
        if "engine" not in state:
            raise InputError(
                f"{origin} is a model saved from Python, not a state folder's checkpoint"
            )
        with archive.opening(origin):
            session = cls(
                Engine.from_state(state["engine"]),
                Reading(**state["reading"]),
                {name: Bookmark(**bookmark) for name, bookmark in state["files"].items()},
                *(state[name] for name in ("topics", "categories", "skips", "skipped")),
            )
        return session, state


def _as_json(cell: Any) -> Any:
    return json.loads(json.dumps(cell, default=str), parse_constant=lambda name: None)


def decoder_for(
    reading: Reading,
    expect: Expect = Expect.ANYTHING,
    labels: str = "optional",
    catalogue: Catalogue | None = None,
    text: TextUse | None = None,
) -> Decoder:
    """By default, the first records decide whether text is kept."""
    text = text or TextUse(True if reading.text else None)
    decoder = Decoder(reading, expect, labels, text=text)
    if reading.tables:
        decoder.look_up = catalogue = catalogue or Catalogue(reading, text)
        decoder.text, decoder.near = catalogue.text, catalogue.near
    return decoder
