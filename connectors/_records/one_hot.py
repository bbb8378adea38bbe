"""One-hot encoding of the features named by --categorical."""

from typing import Any

from streamsim._engine import Record

MOST_CATEGORIES = 50
_OTHER = "(other)"


class OneHot:
    """Each known category becomes a feature. Its zeros are written out, for the scaler to see."""

    def __init__(self, known: dict[str, list[str]]) -> None:
        self.known = known

    def encode(self, record: Record | str, learn: bool) -> Record | str:
        if isinstance(record, str):
            return record
        if learn and record.label is not None:
            for item in record.items:
                for name, value in item.items() if isinstance(item, dict) else ():
                    if isinstance(value, str):
                        self._admit(self.known.setdefault(name, []), value)
        return record._replace(items=tuple(map(self._encoded, record.items)))

    @staticmethod
    def _admit(categories: list[str], value: str) -> None:
        if value not in categories and len(categories) <= MOST_CATEGORIES:
            categories.append(value if len(categories) < MOST_CATEGORIES else _OTHER)

    def _encoded(self, item: Any) -> Any:
        if not isinstance(item, dict):
            return item
        encoded = {}
        for name, value in item.items():
            if isinstance(value, str):
                categories = self.known.get(name, [])
                own = value if value in categories else _OTHER
                encoded |= {f"{name}={category}": float(category == own) for category in categories}
            else:
                encoded[name] = value
        return encoded
