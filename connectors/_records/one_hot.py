"""One-hot encoding of the features named by --categorical."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamsim._engine import Record

MOST_CATEGORIES = 50
_OTHER = "(other)"


def _categories(item: Any) -> list[tuple[str, str]]:
    return (
        [entry for entry in item.items() if isinstance(entry[1], str)]
        if isinstance(item, dict)
        else []
    )


class OneHot:
    """Each known category becomes a feature. Its zeros are written out, for the scaler to see."""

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

    def encode(self, record: Record | str, learn: bool) -> Record | str:
        if isinstance(record, str):
            return record
        if learn and record.label is not None:
            for item in record.items:
                for name, value in _categories(item):
                    self._admit(name, value)
        return record._replace(items=tuple(map(self._encoded, record.items)))

    def _admit(self, name: str, value: str) -> None:
        categories = self.known.setdefault(name, [])
        if value not in categories and len(categories) <= MOST_CATEGORIES:
            categories.append(value if len(categories) < MOST_CATEGORIES else _OTHER)

    def _encoded(self, item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        encoded: dict[str, Any] = {}
        for name, value in item.items():
            if isinstance(value, str):
                categories = self.known.get(name, [])
                own = value if value in categories else _OTHER
                encoded |= {f"{name}={category}": float(category == own) for category in categories}
            else:
                encoded[name] = value
        return encoded
