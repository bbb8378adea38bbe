"""What a file yields, whatever its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from streamsim._engine import Record


@dataclass
class Reader:
    origin: str
    unit: str = "line"  # What a position counts.
    decode: Callable[[Any], Record | str] = str
    unfinished: int = 0  # The number of a last line that no line end follows.


# A raw record with its number and its reader. A false value means that the input has paused.
Entry: TypeAlias = tuple[int, Any, Reader]
Entries: TypeAlias = Iterator[Any]
