"""A progress bar, on a terminal only."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def progress(paths: Sequence[Path]) -> Iterator[Callable[[int], object]]:
    """Yield a function to tell how many more bytes were read."""
    if not sys.stderr.isatty():
        yield int
        return
    from tqdm.contrib.logging import tqdm_logging_redirect

    total = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else None
    loggers = [logging.getLogger("streamsim")]
    with tqdm_logging_redirect(
        total=total, unit="B", unit_scale=True, leave=False, loggers=loggers
    ) as bar:
        yield bar.update
