"""Making and closing kafka-python's clients, and asking the cluster about topics."""

import logging
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors

from streamsim._base.errors import FormatError

from .._base.batch import MOST_RECORDS
from .._base.errors import InputError
from . import internals
from .faults import explain, lasting_cause, needing
from .settings import client_settings

T = TypeVar("T")

PATIENCE_MS = 5000
_FAILOVER_SECONDS = 15.0  # By then a cluster has stopped naming a broker that it lost.
_LEAST_BOOTSTRAP_MS = 2500
# The next fetch overlaps with learning only if one poll drains the last, so the sizes go together.
_FETCHING = {
    "max_poll_records": MOST_RECORDS,
    "fetch_max_bytes": 4 << 20,
    "max_partition_fetch_bytes": 4 << 20,
}


class _LastComplaint(logging.Handler):
    """A log handler that keeps why a connection failed: kafka-python raises only a timeout."""

    cause: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        # A refused password is followed by plain disconnections, which say less.
        if not isinstance(self.cause, errors.SaslAuthenticationFailedError):
            found = (part for part in record.args or () if isinstance(part, errors.KafkaError))
            self.cause = next(
                (e for e in found if not isinstance(e, errors.KafkaTimeoutError)), self.cause
            )


_complaint = _LastComplaint()
logging.getLogger("kafka").addHandler(_complaint)


class Topic(NamedTuple):
    id: str | None
    partitions: list[int]


class MissingTopic(InputError):
    pass


def close(client: Any) -> None:
    """Close without waiting for a broker that may be gone."""
    with suppress(Exception):
        if isinstance(client, KafkaConsumer):
            client.close(autocommit=False, timeout_ms=1000)
        elif isinstance(client, KafkaProducer):
            internals.close_unflushed(client)
        elif client:
            client.close()


def _connected(kind: Any, address: str, settings: dict[str, Any]) -> Any:
    client = kind.__new__(kind)
    try:
        client.__init__(bootstrap_servers=address, **settings)
    except BaseException:
        with suppress(Exception):
            internals.abandon(client)
        raise
    return client


class Clients:
    def __init__(self, bootstrap: str, settings: Mapping[str, Any]) -> None:
        self.bootstrap, self.settings = bootstrap, client_settings(settings)
        self._addresses = random.sample(addresses := bootstrap.split(","), len(addresses))
        self._admin: Any = None

    def _make(self, kind: Any, defaults: dict[str, Any], **fixed: Any) -> Any:
        defaults = {
            "client_id": "streamsim",
            "bootstrap_timeout_ms": max(_LEAST_BOOTSTRAP_MS, PATIENCE_MS // len(self._addresses)),
            "reconnect_backoff_max_ms": 1000,
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            **defaults,
        }
        known = {k: v for k, v in (defaults | self.settings).items() if k in kind.DEFAULT_CONFIG}
        # Given them all, kafka-python would spend the whole wait on one that is down.
        *others, last = self._addresses
        for address in others:
            with suppress(errors.RetriableError):
                return _connected(kind, address, known | fixed)
            self._addresses = sorted(self._addresses, key=address.__eq__)
        return _connected(kind, last, known | fixed)

    def consumer(
        self, group: str | None = None, isolation_level: str = "read_committed", **defaults: Any
    ) -> Any:
        consumer = self._make(
            KafkaConsumer,
            _FETCHING | defaults,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level=isolation_level,
        )
        internals.unpack_directly(consumer)
        return consumer

    def producer(self, **fixed: Any) -> Any:
        defaults = {"linger_ms": 5, "batch_size": 1 << 17, "max_block_ms": 2 * PATIENCE_MS}
        defaults["request_timeout_ms"] = PATIENCE_MS  # Then it tries a frozen broker's successor.
        return self._make(KafkaProducer, defaults, **fixed)

    @property
    def admin(self) -> Any:
        self._admin = self._admin or self._make(
            KafkaAdminClient, {}, request_timeout_ms=PATIENCE_MS
        )
        return self._admin

    def close(self) -> None:
        close(self._admin)
        self._admin = None

    def describe(self, names: Sequence[str]) -> dict[str, Topic]:
        topics = {}
        for topic in self.admin.describe_topics(list(names)):
            error = errors.for_code(topic["error_code"])
            if error in (errors.UnknownTopicOrPartitionError, errors.InvalidTopicError):
                raise MissingTopic(f"there is no topic {topic['name']!r} at {self.bootstrap}")
            if error is not errors.NoError:
                with needing("Describe", f"topic {topic['name']}"):
                    raise error(topic["name"])
            identity = str(topic.get("topic_id") or "").strip("0-") and str(topic["topic_id"])
            partitions = sorted(partition["partition_index"] for partition in topic["partitions"])
            topics[topic["name"]] = Topic(identity or None, partitions)
        return topics

    def check(self, names: Sequence[str]) -> dict[str, Topic]:
        return self.at_start(lambda: self.describe(names))

    def at_start(self, work: Callable[[], T]) -> T:
        """That no broker answers is most likely a mistake. That one of them fails will pass."""
        deadline = time.monotonic() + _FAILOVER_SECONDS
        with self._explaining():
            while self.admin and time.monotonic() < deadline:
                with suppress(errors.RetriableError):
                    return work()
                self.close()
                time.sleep(0.5)
            return work()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        _complaint.cause = None
        try:
            yield
        except (InputError, FormatError):
            raise
        except (errors.KafkaError, ValueError, OSError) as error:
            timed_out = isinstance(error, errors.KafkaTimeoutError)
            cause = _complaint.cause or error if timed_out else error
            if isinstance(cause, errors.SaslAuthenticationFailedError):
                raise InputError(
                    f"authentication failed at {self.bootstrap}: check the user name, the password "
                    "and the SASL mechanism"
                ) from None
            if reason := lasting_cause(cause):
                raise InputError(f"cannot use Kafka at {self.bootstrap}: {reason}") from None
            what = "cannot reach Kafka" if timed_out else "cannot use Kafka"
            raise InputError(f"{what} at {self.bootstrap} ({explain(cause)})") from None
