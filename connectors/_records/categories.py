"""One-hot encoding of the features named by --categorical."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamsim._inputs.one_hot import SHARED, one_hot
from streamsim._inputs.records import Record

MOST_CATEGORIES = 50


def _categories(item: Any) -> list[tuple[str, str]]:
    entries = item.items() if isinstance(item, dict) else ()
    return [(name, value) for name, value in entries if isinstance(value, str)]


class OneHot:
    """Makes a feature of each category that is learned. Past a cap, they share features."""

    def __init__(self, known: dict[str, list[str]]) -> None:
        self.known = known

    @classmethod
    def of_commonest(cls, items: Iterable[Any]) -> "OneHot":
        """For data that is all at hand: the cap then keeps the commonest, and not the first."""
        counts = Counter(entry for item in items for entry in _categories(item))
        one_hot = cls({})
        for name, value in sorted(counts, key=lambda entry: (-counts[entry], entry)):
            one_hot._admit(name, value)
        return one_hot

    def after(self, record: Record | str) -> "OneHot":
        """What it would be once a record was learned: itself, unless that has a new category."""
        if isinstance(record, str) or record.label is None:
            return self
        shown = [entry for item in record.items for entry in _categories(item)]
        if not any(self._would_admit(name, value) for name, value in shown):
            return self
        later = OneHot({name: values.copy() for name, values in self.known.items()})
        for name, value in shown:
            later._admit(name, value)
        return later

    def encode(self, record: Record | str) -> Record | str:
        if isinstance(record, str):
            return record
        shown = [entry for item in record.items for entry in _categories(item)]
        # A name with no category yet, as in a record that is only scored, encodes to nothing.
        known: dict[str, list[str]] = {name: [] for name, _ in shown} | self.known
        return record._replace(items=tuple(one_hot(item, known) for item in record.items))

    def _would_admit(self, name: str, value: str) -> bool:
        categories = self.known.get(name, [])
        return value not in categories and len(categories) <= MOST_CATEGORIES

    def _admit(self, name: str, value: str) -> None:
        if self._would_admit(name, value):
            categories = self.known.setdefault(name, [])
            categories += [value] if len(categories) < MOST_CATEGORIES else SHARED
