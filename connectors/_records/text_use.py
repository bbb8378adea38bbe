"""Whether the text in records is kept or left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from streamsim._base.checks import shows_number
from streamsim._inputs.mixed_items import WHOLE, split
from streamsim._inputs.names import bare
from streamsim._inputs.records import Record


@dataclass
class TextUse:
    """Whether a run keeps its records' text. All its decoders share one."""

    keeps: bool | None = False  # With None, it is kept if the first pairs hold any.


def is_prose(texts: Iterable[Any]) -> bool:
    """Whether strings are plainly more than ids."""
    return any(isinstance(t, str) and (" " in t.strip() or not t.isascii()) for t in texts)


def holds_text(record: Record, categorical: Iterable[str]) -> bool:
    """Whether a pair has text, other than categories.

    A word on one side alone may be a bad number, and an item that is one word may be an id.
    """
    named = set(map(bare, categorical))
    try:
        left, right = (
            {
                name: value
                for name, value in (split(item)[1] or {}).items()
                if bare(name) not in named and not shows_number(value)
            }
            for item in record.items[:2]
        )
    except ValueError:
        return False
    return bool((left.keys() & right.keys()) - {WHOLE}) or is_prose(
        [*left.values(), *right.values()]
    )
