"""The daemon's health: whether the broker is answering, and how far behind it is."""

import logging

from .faults import explain

log = logging.getLogger("streamsim")


class Health:
    def __init__(self) -> None:
        self.trouble: str | None = "starting"
        self.lag: dict[tuple[str, int], int] = {}

    def failing(self, error: BaseException, what: str = "Kafka") -> None:
        if self.trouble in (None, "starting"):
            log.warning("unhealthy: waiting for %s (%s)", what, explain(error))
        self.trouble = explain(error)

    def working(self) -> None:
        if self.trouble not in (None, "starting"):
            log.info("healthy again: Kafka is answering")
        self.trouble = None
