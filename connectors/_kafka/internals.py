"""Work-arounds that use kafka-python's internals. Record batches have a file of their own."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from kafka.errors import KafkaTimeoutError
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from .record_batches import PartitionRecords


def _delivering_first(receive: Callable[[Any], tuple[bytes, Any]]) -> Callable[[Any], Any]:
    """A transport drops the bytes that it reads together with the end of a connection.

    Those may say why the broker hung up, as for a wrong password. The next read finds the end.
    """

    def deliver(transport: Any) -> tuple[bytes, Any]:
        data, error = receive(transport)
        return data, None if data else error

    return deliver


for _kind in KafkaTCPTransport, KafkaSSLTransport:  # A client connects before it can be reached.
    _kind._sock_recv = _delivering_first(_kind._sock_recv)


def unpack_directly(consumer: Any) -> None:
    """Its own also forgets a position's leader epoch when a fetch is empty.

    A log that was then cut back would go unnoticed.
    """
    subscription = consumer._subscription

    def unpack(offset: int, partition: Any, *rest: Any, **options: Any) -> PartitionRecords:
        records = PartitionRecords(offset, partition, *rest, **options)
        if (state := subscription.assignment.get(partition)) and state.position:
            records.leader_epoch = state.position.leader_epoch
        return records

    consumer._fetcher.PartitionRecords = unpack


def abandon(half_made: Any) -> None:
    """A client whose constructor failed leaves its I/O thread running."""
    half_made._client.close()


def close_unflushed(producer: Any) -> None:
    """`close` flushes first, and if that times out it leaves the I/O thread sending."""
    producer.flush = lambda timeout=None: None
    producer.close(timeout=0)


def rejoin(consumer: Any) -> None:
    """It forgets a join that new partitions set off, if that ends between two polls."""
    consumer._coordinator.request_rejoin()


def seek(consumer: Any, partition: Any, position: Any) -> None:
    """To an offset with its leader epoch, against which the broker then checks its log."""
    consumer._subscription.seek(partition, position)


def position(consumer: Any, partition: Any) -> Any:
    """The next offset, with the epoch before it."""
    return consumer._subscription.assignment[partition].position


def validate(consumer: Any, partitions: Iterable[Any], seconds: float) -> None:
    """Raise LogTruncationError now, and not at the first fetch, if the brokers answer in time."""
    states = [consumer._subscription.assignment[partition] for partition in partitions]
    deadline = time.monotonic() + seconds
    consumer._fetcher.maybe_validate_positions()
    while any(state._awaiting_validation for state in states) and time.monotonic() < deadline:
        consumer._fetcher.validate_offsets_if_needed(1000 * seconds)
        time.sleep(0.005)
    consumer._fetcher.validate_offsets_if_needed(1000 * seconds)


def _throttled_ms(consumer: Any) -> float:
    client = consumer._client
    return float(max(map(client.throttle_delay, list(client._manager._conns)), default=0))


def end_offsets(consumer: Any, partitions: Iterable[Any], patience_ms: float) -> Any:
    """A broker that holds a consumer to its quota answers late, and that is no outage."""
    while True:
        try:
            return consumer.end_offsets(list(partitions), patience_ms + _throttled_ms(consumer))
        except KafkaTimeoutError:
            if not _throttled_ms(consumer):
                raise
