"""Sending messages at least once."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from kafka import errors

from .._base.errors import RunError
from .clients import Clients, close
from .faults import explain, lasting_cause
from .health import Health

_MOST_UNCONFIRMED = 20_000
_STALL_SECONDS = 5.0


class Publisher:
    """A producer that holds each message until it is confirmed, and else sends it again."""

    def __init__(
        self, clients: Clients, health: Health, stop: threading.Event, patient: bool = True
    ) -> None:
        self._clients, self._health, self._stop, self._patient = clients, health, stop, patient
        self._producer: Any = None
        self._unconfirmed: deque[tuple[Any, dict[str, Any]]] = deque()
        self._compacted: set[str] = set()  # Topics that have refused a message with no key.

    def send(
        self,
        topic: str,
        value: bytes | None,
        key: bytes | None = None,
        partition: int | None = None,
        short: Callable[[], bytes] | None = None,
    ) -> None:
        """If it is too large for the topic, a `short` form goes in its place, without the key."""
        if key is None and topic in self._compacted:
            key = hashlib.sha256(value or b"").hexdigest().encode()
        message = {"topic": topic, "value": value, "key": key, "partition": partition}
        while True:
            try:
                self._producer = self._producer or self._clients.producer()
                self._unconfirmed.append(
                    (self._producer.send(**message), message | {"short": short})
                )
                break
            except errors.KafkaError as error:
                self._endure(error, topic)
        while self._unconfirmed and self._unconfirmed[0][0].succeeded():
            self._unconfirmed.popleft()
        if len(self._unconfirmed) > _MOST_UNCONFIRMED:
            self.flush()

    def flush(self) -> None:
        while self._unconfirmed:
            try:
                self._producer.flush(_STALL_SECONDS)
            except errors.UnknownError:  # It has split a batch, whose halves are on their way.
                continue
            except errors.KafkaTimeoutError:
                pass
            self._forget_confirmed()
            failed = [
                (future.exception, sent) for future, sent in self._unconfirmed if future.failed()
            ]
            for error, message in failed:
                if isinstance(error, errors.MessageSizeTooLargeError) and message["short"]:
                    message.update(value=message["short"](), key=None, short=None)
                elif isinstance(error, errors.InvalidRecordError) and message["key"] is None:
                    self._compacted.add(message["topic"])
                elif message is failed[-1][1] or lasting_cause(error):
                    self._endure(error, message["topic"])
            if failed:
                messages = [message for _, message in self._unconfirmed]
                self.close()
                for message in messages:
                    self.send(**message)
            elif self._unconfirmed:
                self._endure(errors.KafkaTimeoutError("messages are not being confirmed"), "")

    def _forget_confirmed(self) -> None:
        """All but those that must be sent again if an earlier one of their key is, to stay last."""
        sent, self._unconfirmed, open_keys = self._unconfirmed, deque(), set()
        for future, message in sent:
            key = message["topic"], message["key"]
            if not future.succeeded() or (message["key"] is not None and key in open_keys):
                self._unconfirmed.append((future, message))
                open_keys.add(key)

    def _endure(self, error: Exception, topic: str) -> None:
        cause = lasting_cause(error, "Write", f"topic {topic}")
        if cause or self._stop.is_set() or not self._patient:
            raise RunError(f"messages could not be delivered to Kafka: {cause or explain(error)}")
        self._health.failing(error)
        time.sleep(0.5)

    def close(self) -> None:
        close(self._producer)
        self._producer, self._unconfirmed = None, deque()
