"""Unpacking fetched record batches, in place of the same step in kafka-python 3.0.

Its own version spends most of a consumer's time building two objects and every header for each
record. It also fails for ever on a control batch that compaction has emptied, and on a header whose
name is not UTF-8. Checksums, decompression and the tracking of transactions remain its own.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.protocol.consumer import IsolationLevel
from kafka.record.util import decode_varint

from streamsim._base.types import Array, Ints
from streamsim._kernels.jit import checked_kernel

from .._records.changes import NEW_KEY, OLD_KEY

_NO_KEYS: Mapping[str, bytes] = {}


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    leader_epoch: int = -1
    key_schema: bytes = b""  # From a header. One for the value is put in front of that.
    other_keys: Mapping[str, bytes] = {}  # Debezium's headers, of a row whose key has changed.


@checked_kernel
def _varint(data: Array, at: int) -> tuple[int, int]:
    """A zigzag-encoded integer, and where it ends."""
    raw, shift = np.uint64(0), 0
    while True:
        raw |= np.uint64(data[at] & 0x7F) << np.uint64(shift)
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return int(np.int64(raw >> np.uint64(1)) ^ -np.int64(raw & np.uint64(1))), at


@checked_kernel
def _scan(data: Array, end: int, count: int) -> Ints:
    """Each record's offset and time within its batch, and the start and end of its key and value.

    The end of a null comes before its start.
    """
    found = np.empty((6, min(count, len(data))), np.int64)
    for i in range(count):
        length, at = _varint(data, end)
        end = at + length
        found[1, i], at = _varint(data, at + 1)  # One byte of attributes comes first.
        found[0, i], at = _varint(data, at)
        for row in 2, 4:
            size, at = _varint(data, at)
            found[row, i], found[row + 1, i] = at, at + size
            at += max(0, size)
    if end != len(data):
        raise IndexError
    return found


def rehearse_unpacking() -> None:
    _scan(np.frombuffer(b"", np.uint8), 0, 0)


def _messages(topic: str, partition: int, batch: Any) -> list[Message]:
    iter(batch)  # Decompresses it.
    data, base, epoch = bytes(batch._buffer), batch.base_offset, batch.leader_epoch
    own_times = batch.timestamp_type != batch.LOG_APPEND_TIME
    time = batch.first_timestamp if own_times else batch.max_timestamp
    try:
        found = _scan(np.frombuffer(data, np.uint8), batch._pos, batch.records_count)
    except (IndexError, ValueError):
        raise CorruptRecordError(f"the batch at offset {base} has the wrong length") from None
    messages: list[Message] = [
        tuple.__new__(
            Message,
            (
                topic,
                partition,
                base + step,
                time + delay * own_times,
                None if key_end < key else data[key:key_end],
                None if value_end < value else data[value:value_end],
                epoch,
                b"",
                _NO_KEYS,
            ),
        )
        for step, delay, key, key_end, value, value_end in zip(*found.tolist(), strict=True)
    ]
    if b"_schema_id" in data or b"__debezium." in data:
        ends = np.maximum(found[4], found[5]).tolist()
        return [_framed(own, data, end) for own, end in zip(messages, ends, strict=True)]
    return messages


def _framed(message: Message, data: bytes, at: int) -> Message:
    """With any schema ids and keys in its headers, which start `at`."""
    count, at = decode_varint(data, at)
    parts = []
    for _ in range(2 * count):  # A name, and then a value.
        size, at = decode_varint(data, at)
        parts.append(data[at : (at := at + max(0, size))])
    headers = dict(zip(parts[::2], parts[1::2], strict=True))
    value = (
        None if message.value is None else headers.get(b"__value_schema_id", b"") + message.value
    )
    keys = {name: headers[name.encode()] for name in (NEW_KEY, OLD_KEY) if name.encode() in headers}
    schema = headers.get(b"__key_schema_id", b"")
    return message._replace(value=value, key_schema=schema, other_keys=keys)


class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, source: Any, batches: Any, *deserializers: Any) -> Iterator[Message]:
        topic, partition = source
        while (batch := batches.next_batch()) is not None:
            if self.check_crcs and not batch.validate_crc():
                raise CorruptRecordError(f"a batch in {source} fails its checksum")
            self.bytes_read += batch.size_in_bytes
            messages: Iterable[Message] = ()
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
