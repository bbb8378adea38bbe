"""Topics read in time order, as Kafka Streams reads those that it joins."""

from collections import deque
from typing import Any

from streamsim._inputs.records import singly

from .._base.batch import Batch
from .._base.time_order import due
from .source import Messages, TopicSource, decoded

_ENOUGH = 1000  # Records held for a partition, at which fetching from it pauses.


class OrderedSource(TopicSource):
    """Topics as a source whose records come in the order of their times.

    It waits for a partition whose records are yet to be fetched, but not for a quiet one.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._held: dict[Any, tuple[deque[Any], deque[Any]]] = {}  # Messages, and their records.
        self._is_blocked = False

    def _forget_fetched(self) -> None:
        self._held = {}

    def _is_held(self, partition: Any) -> bool:
        return partition in self._held

    def _next(self, room: int) -> Batch:
        behind, polled = set[Any](), dict[Any, Any]()
        with self._enduring():
            if self._assigned:
                full = [p for p, (messages, _) in self._held.items() if len(messages) >= _ENOUGH]
                self._consumer.pause(*full)
                self._consumer.resume(*set(self._assigned) - set(full))
            fetched = self._poll(_ENOUGH, waits=not self._held or self._is_blocked)
            # The ends must be as new as every record held. Asking waits behind any idle fetch.
            if any(new[-1].offset >= self._ends.get(p, 0) for p, new in fetched.items()):
                self._probe()
            behind = {p for p, end in self._ends.items() if self._offsets.get(p) < end}
            polled = fetched
        for partition, new in polled.items():
            messages, records = self._held.setdefault(partition, (deque(), deque()))
            records += singly(decoded(new, self.decoder).parts)
            messages += new
        return self._in_order(room, behind)

    def _in_order(self, room: int, behind: set[Any]) -> Batch:
        taken, parts = Messages(), []
        self._is_blocked = not behind <= self._held.keys()
        while self._held and len(taken) < room and not self._is_blocked:
            partition = min(self._held, key=lambda p: (due(self._held[p][1]), p))
            messages, records = self._held[partition]
            taken.append(message := messages.popleft())
            parts.append(records.popleft())
            self._offsets.set(partition, message.offset + 1, message.leader_epoch)
            if not messages:
                del self._held[partition]
                self._is_blocked = message.offset + 1 < self._ends[partition]
        return Batch(parts, taken)
