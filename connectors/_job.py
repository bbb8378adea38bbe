"""What `replay` and `consume` share: their options, and opening a session to run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._folder import StateFolder, locked
from ._policy import Policy
from ._run import Run, Sink
from ._session import Session


@dataclass
class Job:
    settings: Mapping[str, Any] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    policy: Policy = field(default_factory=Policy)
    state: Path | None = None
    skips: Sequence[str] = ()

    def session(self, saved: Session | None) -> Session:
        return Session.start(saved, self.settings, self.reading, self.skips)

    @contextmanager
    def folder(self) -> Iterator[StateFolder | None]:
        with locked(self.state) if self.state else nullcontext() as folder:
            yield folder

    def run(self, session: Session, folder: StateFolder | None, sinks: Sequence[Sink] = ()) -> Run:
        """The folder comes last among the sinks, and its checkpoint after them all."""
        if folder is None:
            return Run(session, sinks, lambda session: None, self.policy)
        folder.begin(session, self.policy)
        return Run(session, [*sinks, folder], folder.save, self.policy)
