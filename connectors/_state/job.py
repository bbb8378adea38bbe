"""A job: the options that `replay` and `consume` share, and the opening of their session."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.batch import Sink
from .._base.policy import Policy
from .._running.runs import Learning
from .._running.session import Session
from .folder import StateFolder, locked


@dataclass
class Job:
    settings: Mapping[str, Any] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    policy: Policy = field(default_factory=Policy)
    state: Path | None = None
    skips: Sequence[str] = ()
    is_live: bool = False  # Its input has no end, so it takes early snapshots.

    def session(self, saved: Session | None) -> Session:
        return Session.start(saved, self.settings, self.reading, self.skips)

    @contextmanager
    def folder(self) -> Iterator[StateFolder | None]:
        with locked(self.state) if self.state else nullcontext() as folder:
            yield folder

    def run(
        self,
        session: Session,
        folder: StateFolder | None,
        sinks: Sequence[Sink] = (),
        stores: Sequence[Callable[[Session], None]] = (),
        has_worked: Callable[[], bool] | None = None,
    ) -> Learning:
        """The folder comes last among the sinks, and last among the places of a checkpoint."""
        if folder:
            folder.begin(session, self.policy)
            sinks, stores = [*sinks, folder], [*stores, folder.save]
        return Learning(session, sinks, stores, self.policy, has_worked, self.is_live)
