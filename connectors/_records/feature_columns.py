"""Which of an item's names are features, and how their cells become values."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from streamsim._base import checks
from streamsim._base.checks import is_plain
from streamsim._base.settings import MOST_LOW_RANK_FEATURES
from streamsim._inputs import written
from streamsim._inputs.mixed_items import as_written, numbers_among
from streamsim._inputs.names import bare, is_row_number
from streamsim._inputs.vectors import ELIDED, is_elided, whole_item

from . import cells
from .column_roles import Sample, pattern_of, suspect
from .options import Reading

_LEAST_BARE_VECTOR = 4
_MARKS_AN_ITEM = "[", "{", "(", "SparseVector(", "DenseVector("
LEAST_SAMPLED = 3  # One bad record must not decide what a name is.


def _is_plainly_an_item(text: str) -> bool:
    """Where it might be text, a few numbers with no brackets are not enough."""
    item, is_marked = whole_item(text), text.lstrip().startswith(_MARKS_AN_ITEM)
    return item is not None and (is_marked or len(item) >= _LEAST_BARE_VECTOR)


class FeatureReader:
    def __init__(
        self,
        reading: Reading,
        samples: Sample,
        decimal: str,
        is_pair: bool,
        keeps_text: bool,
        kinds: dict[str, str | None],
    ) -> None:
        self._reading, self.decimal, self._is_pair = reading, decimal, is_pair
        self.keeps_text, self.texts = keeps_text, set[str]()
        self._kinds = kinds  # Why each sampled column is no number, or None. Earlier runs' stand.
        self.doubts_commas = False  # No cell has shown whether a comma is the decimal mark.
        self._units: dict[str, str] = {}
        self._ordinary: set[str] = set()  # Features that are plain numbers.
        self._sampled: set[str] = set()  # Names that a file's first rows have classified.
        self._categorical: set[str] = set()
        self._nested: set[str] = set()  # Features that hold a vector or a dict of their own.
        self.left_out: dict[str, str] = {}
        most = max(map(len, samples.values()), default=0)
        for name, values in samples.items():
            if len(values) >= min(LEAST_SAMPLED, most):
                self._classify(name, values)
                self._sampled.add(name)

    def _classify(self, name: str, values: Sequence[Any] = ()) -> None:
        """Decide, once for each name, whether it is a feature."""

        def among(patterns: Sequence[str]) -> bool:
            return bool(patterns) and any(
                bare(p) == bare(name) if "*" not in p else re.fullmatch(pattern_of(p), name, re.I)
                for p in patterns
            )

        reading = self._reading
        is_unwanted = among(reading.ignore) or (reading.features and not among(reading.features))
        if self.keeps_text and among(reading.text + reading.categorical) and not is_unwanted:
            self.texts.add(name)
            return
        if among(reading.categorical) and not self.keeps_text:
            self._categorical.add(name)
            return
        reason = None
        if is_unwanted:
            reason = "as asked"
        elif not reading.features:
            reason = suspect(name) or self._by_values(name, values)
        elif self.keeps_text:
            reason = self._by_values(name, values)
        if self.keeps_text and reason in ("text", "a date"):
            self.texts.add(name)
        elif reason:
            self.left_out[name] = reason
        else:
            self._ordinary.add(name)

    def leave_out(self, names: Sequence[str], why: str) -> None:
        self._ordinary.difference_update(names)
        self._categorical.difference_update(names)
        self.left_out |= dict.fromkeys(names, why)

    def _by_values(self, name: str, values: Sequence[Any]) -> str | None:
        if not self._is_pair and is_row_number(name, values):
            return "a row number"
        if not values:
            return None
        shown = [value for value in values if not written.is_missing(value)]
        if len(shown) > 100:
            shown = shown[:: len(shown) // 50]
        if unit := written.unit_of(shown):
            self._units[name] = unit
        numbers = [self.number(name, value) is not None for value in shown]
        wholes = [not n and bool(whole_item(v)) for v, n in zip(shown, numbers, strict=True)]
        if 2 * sum(wholes) > len(shown):
            self._nested.add(name)
        kind = None
        if 2 * (sum(numbers) + sum(wholes)) < len(shown):
            kind = "a date" if cells.seconds(shown[0]) is not None else "text"
        if self.keeps_text and any(
            isinstance(v, str) and written.CODE.fullmatch(v.strip()) for v in shown
        ):
            kind = "text"
        return self._kinds.setdefault(name, kind) if shown and len(self._kinds) < 1000 else kind

    def number(self, name: str, cell: Any) -> Any:
        if isinstance(cell, str):
            if self.doubts_commas and "," in cell and written.decimal_evidence([cell])[1]:
                raise ValueError(
                    f"{cell} could have a decimal mark or a thousands separator; give --decimal"
                )
            return written.number(
                cell.strip().removesuffix(self._units.get(name, "")), self.decimal
            )
        return cell if hasattr(cell, "__float__") else None

    @property
    def used(self) -> set[str]:
        return self._ordinary | self._categorical | self.texts

    @property
    def are_plain(self) -> bool:
        """Whether `float` reads the cells of every feature."""
        return self.decimal == "." and not (self._categorical or self.keeps_text)

    def are_numbers(self, item: Mapping[str, Any]) -> bool:
        """Whether all of an item's names are known as plain features."""
        return item.keys() <= self._ordinary

    def whole(self, cell: Any, as_text: bool = False) -> Any:
        if isinstance(cell, str) and is_elided(cell):
            raise ValueError(ELIDED)
        if self.keeps_text and not self._reading.tables and not isinstance(cell, dict | list):
            if written.is_missing(cell):
                return {}
            if as_text or not _is_plainly_an_item(str(cell)):
                return str(cell)
        item = whole_item(cell)
        if item is None:
            if self._reading.tables and not written.is_missing(cell):
                return None
            raise ValueError(
                f"an item is a dict of numbers or a vector, not {checks.brief(cell)}; "
                "for ids give --items, and for text --learner matcher"
            )
        if len(item) > MOST_LOW_RANK_FEATURES:
            raise ValueError(
                f"{len(item):,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}"
            )
        try:
            if type(item) is list:
                if math.hypot(*item) <= checks.LARGEST:
                    return item
            elif self.are_numbers(item) and math.hypot(*item.values()) <= checks.LARGEST:
                return item
        except (TypeError, OverflowError):
            pass
        if type(item) is list and self.keeps_text:
            return " ".join(map(str, item)) if any(isinstance(v, str) for v in item) else item
        if type(item) is list:
            return [self._value(j, value) for j, value in enumerate(item)]
        return self.cleaned(item.items())

    def cleaned(self, named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        item: dict[str, Any] = {}
        classes = self._ordinary, self.left_out, self._categorical, self.texts
        ordinary, left_out, categorical, texts = classes
        for name, cell in named:
            if not (name in ordinary or name in left_out or name in categorical or name in texts):
                if sum(map(len, classes)) > 4 * MOST_LOW_RANK_FEATURES:
                    self._forget_unsampled()
                self._classify(name)
            if name in self.left_out or written.is_missing(cell):
                continue
            if self.keeps_text:
                item[name] = self._mixed(name, cell)
            elif name in self._categorical:
                item[name] = str(cells.class_name(cell))
            elif name in self._nested and (inner := whole_item(cell)):
                parts = inner.items() if isinstance(inner, dict) else enumerate(inner)
                item |= self.cleaned((f"{name}.{key}", value) for key, value in parts)
            else:
                item[name] = self._value(name, cell)
        if self.keeps_text and not self._sampled.issuperset(item):  # As on a topic.
            numbers = (n for n in numbers_among(item) if n not in texts and n not in self._sampled)
            item |= {name: float(item[name]) for name in numbers}
        return item

    def _forget_unsampled(self) -> None:
        """Junk names must not fill the memory of a long run."""
        self._ordinary &= self._sampled
        self.texts &= self._sampled
        for name in self.left_out.keys() - self._sampled:
            del self.left_out[name]

    def _mixed(self, name: str, cell: Any) -> Any:
        """A string is text, unless its column holds numbers and it shows one."""
        if not isinstance(cell, str):
            if isinstance(cell, dict | list):
                return whole_item(cell)
            if name in self.texts and isinstance(cell, int | float) and cell == cell:
                return as_written(name, cell) if isinstance(cell, float) else str(cell)
            return cell
        if name in self.texts or name not in self._sampled:
            return cell
        value = whole_item(cell) if name in self._nested else self.number(name, cell)
        return cell if value is None else value

    def plain_value(self, name: str, cell: Any) -> float:
        """A cell of a feature that is a plain number, or NaN if it is missing."""
        if name in self._nested or (self.keeps_text and name not in self._sampled):
            raise ValueError(f"{name} is no plain number")
        return math.nan if written.is_missing(cell) else self._value(name, cell)

    def _value(self, name: Any, cell: Any) -> float:
        if is_plain(cell):
            return float(cell)
        value = self.number(name, cell)
        if value is None and isinstance(name, str):
            raise ValueError(
                f"feature {checks.brief(name)} is not a number: {checks.brief(cell)}; "
                "--ignore leaves a feature out, --categorical encodes it, and --learner matcher "
                "reads it as text"
            )
        return checks.feature_value(name, cell if value is None else value)
