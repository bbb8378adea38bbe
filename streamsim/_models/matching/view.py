"""What the matcher asks of a way of comparing two items."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, Self

import msgspec

from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.records import Rows


class Pairs(msgspec.Struct):
    """Valid pairs on their way through the views, with what the matcher knows of each."""

    rows: Rows
    labels: Array  # Empty if they are only to be scored.
    has_text: Array
    has_numbers: Array  # Both items have some, and enough to be compared as vectors.
    text_is_usual: Array  # Most of the pairs that were learned before this one had text.
    are_ranked: bool = False  # The first is a query's match, and the rest are its negatives.

    def __getitem__(self, span: slice) -> "Pairs":
        flags = self.has_text[span], self.has_numbers[span], self.text_is_usual[span]
        is_whole = len(flags[0]) == len(self.rows)
        return Pairs(self.rows[span], self.labels[span], *flags, self.are_ranked and is_whole)


class View(Protocol):
    """One way of comparing two items. It gives each pair one named similarity, or several.

    A view that learns nothing needs only `names` and `run`. `blended` is the names that have
    joined the blend so far.
    """

    names: Sequence[str]  # Those that join together, with the first pair that the view applies to.

    def __init__(self, params: dict[str, Any]) -> None:
        """It is given the matcher's arguments."""

    def applies_to(self, pairs: Pairs) -> Any:
        """Which pairs it can compare, as a mask. None means all."""
        return None

    def run(self, pairs: Pairs, which: Array | slice) -> dict[str, Floats]:
        """The similarities of the pairs that it applies to. Any labels are then learned."""

    def joiners(self, pairs: Pairs, blended: list[str]) -> Iterable[tuple[int, str]]:
        """The names that are to join the blend, each with the place of the pair that brings it."""
        new = [name for name in self.names if name not in blended]
        if new and ((which := self.applies_to(pairs)) is None or which.any()):
            return [(0 if which is None else int(which.argmax()), name) for name in new]
        return []

    def grow(self, features: Features, blended: list[str]) -> Iterable[str]:
        """Make room for new features and names. Return any names that follow from those."""
        return []

    def absorb(self, others: Sequence[Self]) -> None:
        """Become the merger of views that were trained apart."""
        return None

    def state(self) -> State:
        """What it has learned, under keys that no other view uses."""
        return {}

    def restore(self, state: State) -> None:
        """Take its own part of a matcher's state, whose features it has already been given."""
        return None
