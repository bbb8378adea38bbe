"""What the run loop needs from a file or a topic."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from streamsim._engine import Record

BATCH = 2000

Room: TypeAlias = Callable[[], int]  # How many records the next batch may have.


def plenty() -> int:
    return BATCH


class Batch(NamedTuple):
    """Records with the raw form that each came in. An empty batch means that the input is idle."""

    records: Sequence[Record | str] = ()
    raws: Sequence[Any] = ()
    position: Callable[[Any], dict[str, Any]] = dict  # Of a raw record,
    content: Callable[[Any], Any] = str  # and what it held.


class Source(Protocol):
    """Keeps the `positions` that it was given just after the last batch that it yielded."""

    def batches(self, room: Room) -> Iterator[Batch]: ...

    def checkpointed(self) -> None:
        """Told when its positions are safe in a checkpoint."""
