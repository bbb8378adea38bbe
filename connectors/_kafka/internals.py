"""What kafka-python's public interface cannot do. Record batches have a file of their own."""

from typing import Any

from .record_batches import PartitionRecords


def unpack_directly(consumer: Any) -> None:
    consumer._fetcher.PartitionRecords = PartitionRecords


def abandon(half_made: Any) -> None:
    """A client whose constructor failed leaves its I/O thread running."""
    half_made._client.close()


def rejoin(consumer: Any) -> None:
    """It forgets a join that new partitions set off, if that ends between two polls."""
    consumer._coordinator.request_rejoin()
