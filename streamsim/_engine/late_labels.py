"""Applying a batch in which labels come apart from their pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._inputs.records import Kind, Part, Record, singly
from .engine import Engine
from .joining import Bounds, Joiner, Lesson
from .outcome import Outcome

_MOST_BESIDE_AN_OVERFLOW = 10_000  # So checkpoints stay small.


@dataclass
class _Joining:
    engine: Engine
    joiner: Joiner
    bounds: Bounds
    outcome: Outcome = field(default_factory=Outcome)
    held: list[Lesson] = field(default_factory=list)
    first_held: int = 0

    def others(self, records: Sequence[Record | str], start: int) -> None:
        """Records of which only the last can make a lesson for the joiner to give."""
        self.flush()
        own = self.engine.apply(records)
        self.outcome.extend(own, start)
        for (index, _), scores in zip(own.scored, own.figures, strict=True):
            if isinstance(record := records[index], Record) and record.key is not None:
                self.learn(self.joiner.pair(record, scores, self.bounds), start + index)

    def labelled(self, record: Record, index: int) -> None:
        if record.kind is Kind.LATE_LABEL:
            self.learn(self.joiner.label(record, self.bounds), index)
        elif not self.joiner.is_repeat(record):
            self.flush()
            self.outcome.extend(own := self.engine.apply([record]), index)
            if not own.rejected:
                self.joiner.taught(str(record.key), record, self.bounds)

    def learn(self, lessons: Iterable[Lesson], index: int) -> None:
        """Those of consecutive records are held back, to be learned together."""
        for lesson in lessons:
            if index != self.first_held + len(self.held):
                self.flush()
                self.first_held = index
            self.held.append(lesson)

    def flush(self) -> None:
        if self.held:
            records, scores = zip(*self.held, strict=True)
            own = self.engine.apply(records, first_scores=np.array(scores))
            self.outcome.extend(own, self.first_held)
            self.held = []


def apply_joined(engine: Engine, parts: Sequence[Part], bounds: Bounds) -> Outcome:
    """Pairs are scored together as long as none of them can change the model."""
    engine.joiner = joiner = engine.joiner or Joiner()
    joining, records, start = _Joining(engine, joiner, bounds), list(singly(parts)), 0
    for index, record in enumerate(records):
        if isinstance(record, str) or record.key is None:
            continue
        if record.label is not None:
            if start < index:
                joining.others(records[start:index], start)
            joining.labelled(record, index)
            start = index + 1
        elif bounds.expired_are_dissimilar or joiner.has_label(record.key):
            joining.others(records[start : index + 1], start)
            start = index + 1
    joining.others(records[start:], start)
    joining.flush()
    joiner.spill(min(bounds.size, _MOST_BESIDE_AN_OVERFLOW))
    return joining.outcome
