"""Whether the text in records is kept or left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from streamsim._inputs.mixed_items import split
from streamsim._inputs.records import Record


@dataclass
class TextUse:
    """Whether a run keeps its records' text. All its decoders share one."""

    keeps: bool | None = False  # With None the first records decide: text alone is kept,
    eager: bool = False  # or, if eager, any column of text.


def is_prose(texts: Iterable[Any]) -> bool:
    """Whether strings are plainly more than ids."""
    return any(isinstance(t, str) and (" " in t.strip() or not t.isascii()) for t in texts)


def has_only_prose(record: Record) -> bool:
    try:
        numbers, texts = zip(*map(split, record.items[:2]), strict=True)
    except ValueError:
        return False
    if len(texts) != 2 or not all(texts) or any(map(len, numbers)):
        return False
    return any(len(text) > 1 or is_prose(text.values()) for text in texts)
