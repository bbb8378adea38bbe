"""`streamsim replay`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from .._base.batch import Sink
from .._base.errors import InputError
from .._base.progress import progress, total_bytes
from .._base.signals import stop_signals
from .._files.paths import expand
from .._files.source import FileSource
from .._running.loop import drive
from .._running.session import Session
from .._state.job import Job
from .._state.journal import JournalReplay, is_journal, retire
from .._state.whole_join import bound_join, whole_join

log = logging.getLogger("streamsim")


def replay(
    job: Job,
    files: Sequence[str],
    follow: bool = False,
    shuffle: int | None = None,
    reread: bool = False,
    in_order: bool = False,
) -> Session:
    job.is_live = follow
    if follow and shuffle is not None:
        raise InputError("--shuffle needs the whole input, so it cannot go with --follow")
    journal = JournalReplay(Path(files[0])) if is_journal(Path(files[0])) else None
    if journal and (len(files) > 1 or shuffle is not None or job.reading or follow):
        raise InputError(
            "a journal is replayed alone and as it is; for more, name its .jsonl files"
        )
    paths = journal.segments if journal else expand(files)

    with (
        stop_signals() as stop,
        job.folder() as folder,
        progress(total_bytes(paths), "B") as on_read,
        ExitStack() as stack,
    ):
        saved = folder.saved if folder else None
        if journal and saved and not any(str(path.resolve()) in saved.files for path in paths):
            raise InputError(
                f"a journal brings its own starting state, and {job.state} has another"
            )
        session = job.session(saved or (journal.first_state() if journal else None))
        if journal:
            journal.attach(session)
        decoder = (
            journal.decoder_for
            if journal
            else session.decoder("optional" if session.reading.join_on else "needed")
        )
        if folder and folder.marks["journal"]:
            retire(folder.journal, folder.marks["journal"])
        source = FileSource(paths, decoder, session.files, follow, shuffle, reread, on_read)
        source.in_time_order = bool(session.reading.join_on) and not journal
        goes_by_time = session.reading.join_on or session.engine.window.params["window_time"]
        source.interleaves = not (in_order or journal or goes_by_time)
        sinks: list[Sink] = [journal] if journal else []
        if not (follow or journal):
            session.engine.learned_pairs.are_from_finite_files = True
            sinks += stack.enter_context(whole_join(session, folder))
        else:
            bound_join(session, folder)
        drive(source, {None: job.run(session, folder, sinks)}, stop)
        if stop.is_set() and folder:
            log.info("stopped at a checkpoint; the same command goes on from there")
    return session
