"""A resolver's state in words, for `streamsim inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from .._running.resolving import Notes
from .._state.resolver_store import store_to_read
from .summary import counts_line, position_lines, positions, section_lines


def resolver_details(folder: Path) -> dict[str, Any]:
    with store_to_read(folder) as store:
        progress = store.progress()
    notes = msgspec.convert(progress.notes, Notes)
    counts = progress.summary | {"rejected": notes.rejected}
    settings = msgspec.to_builtins(progress.options)
    settings |= settings.pop("rules") | {"id": notes.id}
    return counts | {"settings": settings} | positions(notes)


def resolver_lines(found: dict[str, Any]) -> Iterator[str]:
    yield counts_line({name: n for name, n in found.items() if isinstance(n, int)})
    settings = [f"{name} = {value}" for name, value in found["settings"].items() if value]
    yield from section_lines({"Settings": settings, "Read so far": position_lines(found)})
