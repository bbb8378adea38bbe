"""Records that were fetched from several partitions, and wait to be taken in time order."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamsim._base.types import Floats
from streamsim._inputs.records import Part, cut, reordered

from .._base.batch import Batch
from .._base.time_order import due_times
from .record_batches import Message


@dataclass
class Queue:
    """One partition's messages, their records, and when each is due."""

    messages: list[Message] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    due: Floats = field(default_factory=lambda: np.empty(0))

    def add(self, batch: Batch) -> None:
        self.messages += batch.raws
        self.parts += batch.parts
        self.due = np.append(self.due, due_times(batch.parts))

    def take(self, count: int) -> tuple[list[Message], list[Part]]:
        messages, self.messages = self.messages[:count], self.messages[count:]
        parts, self.parts = cut(self.parts, count)
        self.due = self.due[count:]
        return messages, parts


class Fetched(dict[Any, Queue]):
    """A queue for each partition that has records waiting."""

    def take_earliest(
        self, most: int, behind: Collection[Any]
    ) -> tuple[list[Message], list[Part], dict[Any, Message]]:
        """Return messages, their records, and each partition's last message among them.

        They end where a partition runs out that is `behind`, and so has more to be fetched.
        """
        partitions = sorted(self)
        due = [np.maximum.accumulate(self[partition].due[:most]) for partition in partitions]
        owners = np.repeat(np.arange(len(due)), list(map(len, due)))
        owners = owners[np.argsort(np.concatenate(due), kind="stable")]
        ends = np.zeros(len(partitions), int)
        np.maximum.at(ends, owners, np.arange(1, len(owners) + 1))
        owners = owners[: ends[[p in behind for p in partitions]].min(initial=most)]

        messages: list[Message] = []
        parts: list[Part] = []
        lasts = {}
        for partition, count in zip(partitions, np.bincount(owners).tolist(), strict=False):
            if count:
                own, records = self[partition].take(count)
                messages, parts, lasts[partition] = messages + own, parts + records, own[-1]
            if not self[partition].messages:
                del self[partition]
        if len(lasts) == 1:
            return messages, parts, lasts
        order = np.argsort(np.argsort(owners, kind="stable"))
        return [messages[place] for place in order.tolist()], reordered(parts, order), lasts
