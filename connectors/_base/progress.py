"""A progress bar, on a terminal or in a notebook only."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def unwatched(count: int) -> None:
    """Progress that nobody is shown."""


@contextmanager
def progress(total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function to tell how much more was done."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield unwatched
        return
    from tqdm.contrib.logging import tqdm_logging_redirect

    loggers = [logging.getLogger("streamsim")]
    with tqdm_logging_redirect(
        total=total,
        unit=unit,
        unit_scale=not total or total > 100,
        leave=False,
        delay=1,
        loggers=loggers,
    ) as bar:
        yield bar.update


def total_bytes(paths: Sequence[Path]) -> int | None:
    return sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
