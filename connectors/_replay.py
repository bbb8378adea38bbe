"""`streamsim replay`."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from . import _journal
from ._errors import InputError
from ._files.paths import expand
from ._files.source import FileSource
from ._job import Job
from ._progress import progress
from ._records.decoder import Decoder
from ._run import stop_signals
from ._session import Session

log = logging.getLogger("streamsim")


def replay(
    job: Job,
    files: Sequence[str],
    follow: bool = False,
    shuffle: int | None = None,
    reread: bool = False,
) -> Session:
    if follow and shuffle is not None:
        raise InputError("--shuffle needs the whole input, so it cannot go with --follow")
    journal = (
        _journal.JournalReplay(Path(files[0])) if _journal.is_journal(Path(files[0])) else None
    )
    if journal and (len(files) > 1 or shuffle is not None or job.reading or follow):
        raise InputError(
            "a journal is replayed alone and as it is; for more, name its .jsonl files"
        )
    paths = journal.segments if journal else expand(files)

    with stop_signals() as stop, job.folder() as folder, progress(paths) as on_read:
        saved = folder.saved if folder else None
        if journal and saved and not any(str(path.resolve()) in saved.files for path in paths):
            raise InputError(
                f"a journal brings its own starting state, and {job.state} has another"
            )
        session = job.session(saved or (journal.first_state() if journal else None))
        decoder_for: Callable[[Path], Decoder]
        if journal:
            journal.attach(session)
            decoder_for = journal.decoder_for
        else:
            decoder = session.decoder(labels="needed")
            decoder_for = lambda path: decoder  # noqa: E731
        if folder and folder.marks["journal"]:
            _journal.retire(folder.journal, folder.marks["journal"])
        source = FileSource(paths, decoder_for, session.files, follow, shuffle, reread, on_read)
        job.run(session, folder, [journal] if journal else []).drive(source, stop)
        if stop.is_set() and folder:
            log.info("stopped at a checkpoint; the same command goes on from there")
    return session
