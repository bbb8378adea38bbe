"""Everything that decides a run's future, and so everything that a checkpoint holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from streamsim import _format
from streamsim._configure import reconfigure
from streamsim._engine import Engine, Outcome
from streamsim._types import State

from ._catalogue import Catalogue
from ._errors import InputError
from ._files.bookmark import Bookmark
from ._reading import Reading
from ._records.categories import OneHot
from ._records.decoder import Decoder
from ._records.roles import Expect
from ._skips import Skip
from ._source import Batch


@dataclass
class Session:
    engine: Engine
    reading: Reading = field(default_factory=Reading)
    files: dict[str, Bookmark] = field(default_factory=dict)
    topics: dict[str, Any] = field(default_factory=dict)  # Each one's id and next offsets.
    categories: dict[str, list[str]] = field(default_factory=dict)
    skips: list[str] = field(default_factory=list)
    skipped: int = 0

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
        if saved:
            reconfigure(saved.engine.window, settings)
        session = saved or cls(Engine(settings))
        session.reading = replace(session.reading, **reading)
        if items := reading.get("items"):
            session.reading = replace(session.reading, items=str(Path(items).absolute()))
        session.skip(skips)
        return session

    def skip(self, ranges: Sequence[str]) -> None:
        for text in ranges:
            Skip.parse(text)
        self.skips = list(dict.fromkeys([*self.skips, *ranges]))

    def decoder(self, labels: str = "optional", catalogue: Catalogue | None = None) -> Decoder:
        kinds = {1: Expect.ITEMS, 2: Expect.PAIRS if self.engine.learned else Expect.ANYTHING}
        decoder = decoder_for(self.reading, kinds[self.engine.learner._sides], labels, catalogue)
        decoder.for_engine = not self.reading.items
        return decoder

    def apply(self, batch: Batch, learn: bool = True) -> tuple[Batch, Outcome]:
        """Return the batch less what was skipped, and what came of it."""
        if self.skips and learn:
            batch = self._without_skipped(batch)
        records = batch.records
        if self.reading.categorical:
            one_hot = OneHot(self.categories)
            records = [one_hot.encode(record, learn) for record in records]
        return batch, self.engine.apply(records, learn)

    def _without_skipped(self, batch: Batch) -> Batch:
        skips = list(map(Skip.parse, self.skips))
        kept = [
            (record, raw)
            for record, raw in zip(batch.records, batch.raws, strict=True)
            if not any(s.covers(batch.position(raw), getattr(record, "time", None)) for s in skips)
        ]
        self.skipped += len(batch.records) - len(kept)
        return batch._replace(records=[record for record, _ in kept], raws=[raw for _, raw in kept])

    def summary(self) -> dict[str, Any]:
        return self.engine.summary() | ({"skipped": self.skipped} if self.skips else {})

    def to_bytes(self, **extra: Any) -> bytes:
        state = {
            "engine": self.engine.state(),
            "reading": self.reading.remembered(),
            "files": {name: asdict(bookmark) for name, bookmark in self.files.items()},
            **{name: getattr(self, name) for name in ("topics", "categories", "skips", "skipped")},
        }
        return _format.to_bytes(state | extra)

    @classmethod
    def from_bytes(cls, data: bytes, origin: object) -> tuple[Self, State]:
        """The session, and the whole state that it was in."""
        state = _format.from_bytes(data, origin)
        if "engine" not in state:
            raise InputError(
                f"{origin} is a model saved from Python, not a state folder's checkpoint"
            )
        with _format.opening(origin):
            session = cls(
                Engine.from_state(state["engine"]),
                Reading(**state["reading"]),
                {name: Bookmark(**bookmark) for name, bookmark in state["files"].items()},
                *(state[name] for name in ("topics", "categories", "skips", "skipped")),
            )
        return session, state


def decoder_for(
    reading: Reading,
    expect: Expect = Expect.ANYTHING,
    labels: str = "optional",
    catalogue: Catalogue | None = None,
) -> Decoder:
    decoder = Decoder(reading, expect, labels)
    if reading.items:
        decoder.look_up = catalogue or Catalogue(reading)
    return decoder
