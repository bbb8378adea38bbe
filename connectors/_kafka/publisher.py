"""Sending messages at least once."""

import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from kafka import errors

from .._base.errors import RunError
from .clients import Clients, close, explain
from .health import Health

_MOST_UNCONFIRMED = 20_000
_HOPELESS = (errors.AuthorizationError, errors.MessageSizeTooLargeError, errors.InvalidRecordError)
_STALL_SECONDS = 5.0


class Publisher:
    """Holds each message until the broker confirms it, and sends it again if that fails."""

    def __init__(
        self, clients: Clients, health: Health, stop: threading.Event, patient: bool = True
    ) -> None:
        self._clients, self._health, self._stop, self._patient = clients, health, stop, patient
        self._producer: Any = None
        self._unconfirmed: deque[tuple[Any, dict[str, Any]]] = deque()

    def send(
        self, topic: str, value: bytes, key: bytes | None = None, partition: int | None = None
    ) -> None:
        message = {"topic": topic, "value": value, "key": key, "partition": partition}
        while True:
            try:
                self._producer = self._producer or self._clients.producer()
                self._unconfirmed.append((self._producer.send(**message), message))
                break
            except errors.KafkaError as error:
                self._endure(error)
        while self._unconfirmed and self._unconfirmed[0][0].succeeded():
            self._unconfirmed.popleft()
        if len(self._unconfirmed) > _MOST_UNCONFIRMED:
            self.flush()

    def flush(self) -> None:
        while self._unconfirmed:
            with suppress(errors.KafkaTimeoutError):
                self._producer.flush(_STALL_SECONDS)
            self._unconfirmed = deque(sent for sent in self._unconfirmed if not sent[0].succeeded())
            failure = next(
                (future.exception for future, _ in self._unconfirmed if future.failed()), None
            )
            if self._unconfirmed:
                self._endure(
                    failure or errors.KafkaTimeoutError("messages are not being confirmed")
                )
            if failure:
                messages = [message for _, message in self._unconfirmed]
                self.close()
                for message in messages:
                    self.send(**message)

    def _endure(self, error: Exception) -> None:
        if isinstance(error, _HOPELESS) or self._stop.is_set() or not self._patient:
            raise RunError(f"messages could not be delivered to Kafka: {explain(error)}")
        self._health.failing(error)
        time.sleep(0.5)

    def close(self) -> None:
        close(self._producer)
        self._producer, self._unconfirmed = None, deque()
