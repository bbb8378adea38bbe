"""Unpacking fetched record batches, in place of the same step in kafka-python 3.0.

Its own version spends most of a consumer's time building two objects and every header for each
record. It also fails for ever on a control batch that compaction has emptied, and on a header whose
name is not UTF-8. Checksums, decompression and the tracking of transactions remain its own.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.protocol.consumer import IsolationLevel


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A zigzag-encoded integer, and where it ends."""
    raw = data[at]
    if raw < 0x80:
        return (raw >> 1) ^ -(raw & 1), at + 1
    raw, shift = raw & 0x7F, 7
    while True:
        at += 1
        raw |= (data[at] & 0x7F) << shift
        if data[at] < 0x80:
            return (raw >> 1) ^ -(raw & 1), at + 1
        shift += 7


def _messages(topic: str, partition: int, batch: Any) -> Iterator[Message]:
    iter(batch)  # Decompresses it.
    data, end, base = bytes(batch._buffer), batch._pos, batch.base_offset
    own_times = batch.timestamp_type != batch.LOG_APPEND_TIME
    time = batch.first_timestamp if own_times else batch.max_timestamp
    for _ in range(batch.records_count):
        length, at = _varint(data, end)
        end = at + length
        delay, at = _varint(data, at + 1)  # One byte of attributes comes first.
        step, at = _varint(data, at)
        size, at = _varint(data, at)
        key, at = (None, at) if size < 0 else (data[at : at + size], at + size)
        size, at = _varint(data, at)
        value = None if size < 0 else data[at : at + size]
        yield tuple.__new__(
            Message, (topic, partition, base + step, time + delay * own_times, key, value)
        )
    if end != len(data):
        raise CorruptRecordError(f"the batch at offset {base} has the wrong length")


class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, source: Any, batches: Any, *deserializers: Any) -> Iterator[Message]:
        topic, partition = source
        while (batch := batches.next_batch()) is not None:
            if self.check_crcs and not batch.validate_crc():
                raise CorruptRecordError(f"a batch in {source} fails its checksum")
            self.bytes_read += batch.size_in_bytes
            messages: Iterator[Message] = iter(())
            if batch.magic < 2:  # Written before Kafka 0.11.
                messages = (
                    Message(topic, partition, r.offset, r.timestamp, r.key, r.value) for r in batch
                )
            elif self._is_data(batch):
                messages = _messages(topic, partition, batch)
            for message in messages:
                self.next_fetch_offset = message.offset + 1
                yield message
            if batch.magic == 2:
                self.next_fetch_offset = batch.next_offset
        self.drain()

    def _is_data(self, batch: Any) -> bool:
        """False for transaction markers, and for what was aborted."""
        self.leader_epoch = batch.leader_epoch
        if self.isolation_level == IsolationLevel.READ_COMMITTED and batch.has_producer_id():
            self._consume_aborted_transactions_up_to(batch.last_offset)
            if batch.records_count and self._contains_abort_marker(batch):
                self.aborted_producer_ids.discard(batch.producer_id)
            elif self._is_batch_aborted(batch):
                return False
        return not batch.is_control_batch
