"""Our unpacking of record batches, held to kafka-python's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from streamsim.connectors._kafka.record_batches import Message, PartitionRecords

blobs = st.none() | st.binary(max_size=5) | st.integers(0, 20_000).map(bytes)


def unpacked(kind, data, first=0, **options):
    records = kind(first, TopicPartition("t", 3), MemoryRecords(bytes(data)), **options)
    messages = [
        Message(*(getattr(m, name) for name in Message._fields[:-2])) for m in records.take()
    ]
    return messages, records.next_fetch_offset


@given(
    records=st.lists(
        st.tuples(st.integers(0, 2**42), blobs, blobs, st.booleans()), min_size=1, max_size=80
    ),
    magic=st.sampled_from([1, 2, 2]),
    codec=st.integers(0, 3),
    broker_time=st.booleans(),
    first=st.integers(0, 5),
)
def test_messages_are_those_of_kafka_python(records, magic, codec, broker_time, first):
    builder = MemoryRecordsBuilder(magic, codec * (magic == 2), 1 << 24)
    for time, key, value, has_header in records:
        builder.append(time, key, value, [("name", b"value")] * (has_header and magic == 2))
    builder.close()
    data = bytearray(builder.buffer())
    data[22] |= 0x08 * (broker_time and magic == 2)
    ours, theirs = (
        unpacked(kind, data, first, check_crcs=False)
        for kind in (PartitionRecords, Fetcher.PartitionRecords)
    )
    assert ours == theirs
    assert len(ours[0]) == max(0, len(records) - first)


def test_a_control_batch_that_compaction_emptied_is_passed_over():
    batch = DefaultRecordBatchBuilder(2, 0, True, 7, 0, 0, 1000).build()
    batch[22] |= 0x20
    assert unpacked(PartitionRecords, batch, check_crcs=False, isolation_level=1) == ([], 1)


def test_a_damaged_batch_is_noticed():
    builder = MemoryRecordsBuilder(2, 0, 1000)
    builder.append(0, None, b"value")
    builder.close()
    with pytest.raises(CorruptRecordError):
        unpacked(PartitionRecords, bytes(builder.buffer()).replace(b"value", b"valve"))


@given(at=st.integers(57, 100), byte=st.integers(0, 255))
def test_damage_that_no_checksum_catches_is_never_read_past(at, byte):
    builder = MemoryRecordsBuilder(2, 0, 1000)
    for _ in range(3):
        builder.append(0, b"key", b"value")
    builder.close()
    data = bytearray(builder.buffer())
    data[at] = byte
    try:
        messages = unpacked(PartitionRecords, data, check_crcs=False)[0]
    except CorruptRecordError:
        assert data != builder.buffer()
        return
    assert len(messages) <= 3
    assert all((message.value or b"") in data for message in messages)
