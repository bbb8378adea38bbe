"""The loop that drives every source: files, a topic or a consumer group."""

import threading
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress

from streamsim._engine.outcome import Outcome

from .._base.batch import MOST_RECORDS, Batch, Room, Source
from .._base.errors import InputError
from .runs import Run, Unsaved


class Idle(Source):
    """No input, for a run that is only to take requests."""

    def batches(self, room: Room) -> Iterator[Batch]:
        while True:
            time.sleep(0.02)
            yield Batch()


def apply_batches(
    source: Source, runs: Mapping[Hashable, Run], stop: threading.Event | None = None
) -> Iterator[tuple[Batch, Outcome]]:
    """Apply each batch to its shard's run, until the source ends or a stop is requested.

    A group's source changes `runs` as partitions come and go.
    """

    def room() -> int:
        return min((run.room() for run in runs.values()), default=MOST_RECORDS)

    def checkpoint(shard: Hashable) -> None:
        runs[shard].checkpoint()
        source.checkpointed(shard)

    try:
        with suppress(InterruptedError):  # A stop, heard during a wait.
            for batch in source.batches(room):
                if run := runs.get(batch.shard):
                    yield run.apply(batch)
                    if batch.ends:
                        run.finish()
                    if batch.ends or batch.leaves or run.checkpoint_is_due():
                        checkpoint(batch.shard)
                if stop and stop.is_set():
                    break
            else:
                return
    except Unsaved:
        raise
    except InputError:  # The input broke off. What came before it is good.
        for run in list(runs.values()):
            run.salvage()
        raise
    for shard in list(runs):
        runs[shard].wind_down()
        checkpoint(shard)


def drive(
    source: Source, runs: Mapping[Hashable, Run], stop: threading.Event | None = None
) -> None:
    for _ in apply_batches(source, runs, stop):
        pass
