"""The labels that a resolver was given."""

from collections.abc import Callable, Container, Iterable
from typing import NamedTuple, TypeAlias

from .._base.checks import brief
from .._tables.scoring.labels import Labels

Pair: TypeAlias = tuple[str, str]  # Two ids, in order.


def pair_of(left: object, right: object) -> Pair:
    if str(left) == str(right):
        raise ValueError(f"a pair is of two records, but both its ids are {brief(left)}")
    return min(str(left), str(right)), max(str(left), str(right))


class Label(NamedTuple):
    number: int  # A later label has a higher one.
    is_match: bool


class LabelBook:
    """The last label of each pair. One waits, and binds nothing, until both records are there."""

    def __init__(self, present: Container[str]) -> None:
        self.labels, self.waiting = dict[Pair, Label](), set[Pair]()
        self.unsaved = set[Pair]()
        self._present, self._partners = present, dict[str, set[str]]()

    def put(self, pair: Pair, label: Label) -> None:
        self.labels[pair] = label
        self.unsaved.add(pair)
        for name, other in pair, pair[::-1]:
            self._partners.setdefault(name, set()).add(other)
        self._review([pair])

    def drop(self, pair: Pair) -> None:
        del self.labels[pair]
        self.waiting.discard(pair)
        self.unsaved.add(pair)
        for name, other in pair, pair[::-1]:
            self._partners[name].remove(other)
            if not self._partners[name]:
                del self._partners[name]

    def pairs_of(self, name: str) -> list[Pair]:
        return [pair_of(name, other) for other in self._partners.get(name, ())]

    def came_or_went(self, name: str) -> None:
        self._review(self.pairs_of(name))

    def _review(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            is_whole = pair[0] in self._present and pair[1] in self._present
            (self.waiting.discard if is_whole else self.waiting.add)(pair)

    def among(self, names: set[str]) -> list[Pair]:
        """Oldest first."""
        pairs = {pair for name in names if name in self._partners for pair in self.pairs_of(name)}
        return self.in_order(pair for pair in pairs if names.issuperset(pair))

    def in_order(self, pairs: Iterable[Pair]) -> list[Pair]:
        return sorted(pairs, key=self.labels.__getitem__)

    def as_rows(self, pairs: list[Pair], row_of: Callable[[str], int]) -> Labels:
        """The labels of some pairs, for a table of their records."""
        rows = [sorted(map(row_of, pair)) for pair in pairs]
        return Labels.of(rows, [self.labels[pair].is_match for pair in pairs])
