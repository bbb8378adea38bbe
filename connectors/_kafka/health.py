"""The daemon's health: whether the broker is answering, and how far behind it is."""

import logging
from http import HTTPStatus

from .faults import explain

log = logging.getLogger("streamsim")


class Health:
    def __init__(self, trouble: str | None = "starting") -> None:
        self.trouble = trouble
        self.lag: dict[tuple[str, int], int] = {}

    def failing(self, error: BaseException, what: str = "Kafka") -> None:
        if self.trouble in (None, "starting"):
            log.warning("unhealthy: waiting for %s (%s)", what, explain(error))
        self.trouble = explain(error)

    def working(self) -> None:
        if self.trouble not in (None, "starting"):
            log.info("healthy again: Kafka is answering")
        self.trouble = None

    def report(self) -> tuple[str, HTTPStatus]:
        """The answer to a health check."""
        if trouble := self.trouble:
            return f"unhealthy: {trouble}\n", HTTPStatus.SERVICE_UNAVAILABLE
        return "ok\n", HTTPStatus.OK
