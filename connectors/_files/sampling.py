"""Looking at a file's first entries before reading it."""

from collections.abc import Generator
from itertools import chain
from typing import Any

from .._errors import InputError
from .chunks import raising
from .entries import Entries, Entry

_MOST_ENTRIES = 1000
_MOST_BYTES = 1 << 21


def first_entries(
    entries: Entries, least: int = 1
) -> Generator[Any, None, tuple[list[Entry], Entries]]:
    """Return the first entries and all entries. Once there are `least`, a pause ends the sample."""
    sample: list[Entry] = []
    size = 0
    try:
        for entry in entries:
            if entry:
                sample.append(entry)
                size += len(entry[1])
            elif len(sample) < least:
                yield entry
            if len(sample) >= least and (
                not entry or size > _MOST_BYTES or len(sample) >= _MOST_ENTRIES
            ):
                break
    except InputError as error:  # The records before the fault must still be read.
        if len(sample) < least:
            raise
        entries = raising(error)
    return sample, chain(sample, entries)
