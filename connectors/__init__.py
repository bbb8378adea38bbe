"""The outside: files, Kafka, the state folder, reports and the command line."""

from typing import TYPE_CHECKING

from streamsim._base.exports import lazy_exports

if TYPE_CHECKING:
    from ._iterators import iter_file, iter_kafka

__all__ = ["iter_file", "iter_kafka"]

__getattr__, __dir__ = lazy_exports(__name__, __all__)
