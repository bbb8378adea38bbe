"""Batches, and the protocols of their sources and sinks."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeAlias

from streamsim._engine.outcome import Outcome
from streamsim._inputs.records import Part, singly

MOST_RECORDS = 8192  # In a batch.

Room: TypeAlias = Callable[[], int]  # How many records the next batch may have.


@dataclass(frozen=True)
class Batch:
    """Records read together. With none, the input is idle, or a shard is over."""

    parts: Sequence[Part] = ()
    raws: Any = ()  # The records as they came: a file's `Block`, or Kafka's `Messages`.
    shard: Hashable = None  # Whose records they are, where a source feeds several models.
    ends: bool = False  # The shard's input has ended.
    leaves: bool = False  # The shard is about to go to another process.

    def only(self, indices: Sequence[int]) -> Self:
        records = list(singly(self.parts))
        return replace(self, parts=[records[i] for i in indices], raws=self.raws.only(indices))


class Source(Protocol):
    """An input of batches. It keeps its positions just after the last batch that it yielded."""

    def batches(self, room: Room) -> Iterator[Batch]: ...

    def checkpointed(self, shard: Hashable) -> None:
        """Told when a shard's positions are safe in a checkpoint."""
        return None


class Sink(Protocol):
    """A place for what comes of batches, such as a topic or the journal."""

    def write(self, batch: Batch, outcome: Outcome) -> None: ...

    def flush(self) -> None:
        """Make all that was written last."""
