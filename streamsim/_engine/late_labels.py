"""Applying a batch in which labels come apart from their pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .._inputs.records import Kind, Part, Record, singly
from .engine import Engine
from .joining import Bounds, Joiner, Lesson
from .outcome import Outcome


@dataclass
class _Joining:
    engine: Engine
    joiner: Joiner
    bounds: Bounds
    outcome: Outcome = field(default_factory=Outcome)

    def others(self, records: Sequence[Record | str], start: int) -> None:
        """Records of which only the last can make a lesson for the joiner to give."""
        own = self.engine.apply(records)
        self.outcome.extend(own, start)
        for (index, _), scores in zip(own.scored, own.figures, strict=True):
            if isinstance(record := records[index], Record) and record.key is not None:
                self.learn(self.joiner.pair(record, scores, self.bounds), start + index)

    def labelled(self, record: Record, index: int) -> None:
        if record.kind is Kind.LATE_LABEL:
            self.learn(self.joiner.label(record, self.bounds), index)
        elif not self.joiner.is_repeat(record):
            self.outcome.extend(own := self.engine.apply([record]), index)
            if not own.rejected:
                self.joiner.taught(str(record.key), record, self.bounds)

    def learn(self, lessons: Iterable[Lesson], index: int) -> None:
        for record, scores in lessons:
            self.outcome.extend(self.engine.apply([record], first_scores=scores), index)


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
    joiner.spill(bounds.size)
    return joining.outcome
