"""From a row of cells to a record."""

import math
import re
import struct
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from streamsim import _checks
from streamsim._engine import Record
from streamsim._features import Packed
from streamsim._names import natural_key
from streamsim._settings import MOST_LOW_RANK_FEATURES

from .._reading import Reading
from . import cells
from .roles import Expect, Guesser, Sample, is_row_number, pattern_of, plain, suspect

_MOST_LISTED = 12


def _listed(names: Iterable[str]) -> str:
    names = [name if name.isprintable() else repr(name) for name in names]
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest


def item_id(cell: Any) -> str | None:
    if isinstance(cell, dict | list):
        raise ValueError(f"an id is text or a number, not {_checks.brief(cell)}")
    if isinstance(cell, str):
        if not cell.isascii():
            cell = unicodedata.normalize("NFC", cell).encode("utf-8", "replace").decode()
        cell = cell.strip() or None
        if cell and cell.endswith(".0") and cell[:-2].isdigit():  # As pandas saves whole ids.
            cell = cell[:-2]
    return _checks.identifier(cell)


class Layout:
    """What a set of columns means. A side given only by id comes out as None."""

    def __init__(
        self,
        columns: Sequence[str],
        reading: Reading,
        expect: Expect,
        sample: Sample,
        decimal: str = ".",
    ) -> None:
        self._columns, self._reading, self._decimal = columns, reading, decimal
        guesser = Guesser(columns, reading, sample)
        self.roles = roles = guesser.roles(expect)
        self.is_pair = len(roles.sides) == 2
        self._label = cells.Labels(reading) if self.is_pair else cells.class_name
        self._has_ids = any(index is not None for index in roles.ids)
        self._units: dict[str, str] = {}
        self._ordinary: set[str] = set()  # Features that are plain numbers.
        self._categorical: set[str] = set()
        self._nested: set[str] = set()  # Features that hold a vector or a dict of their own.
        self.left_out: dict[str, str] = {}
        samples = self._feature_samples(sample)
        most = max(map(len, samples.values()), default=0)
        for name, values in samples.items():
            if len(values) >= min(3, most):  # One bad record must not decide what a name is.
                self._classify(name, values)
        used = {index for side in roles.sides if isinstance(side, dict) for index in side.values()}
        self.unused = {name: index for index, name in guesser.free.items() if index not in used}
        self._readers = [self._reader(side) for side in roles.sides]
        self._packer = self._columns_packer()

    def _feature_samples(self, sample: Sample) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for side in self.roles.sides:
            if isinstance(side, dict):
                for name, index in side.items():
                    found.setdefault(name, []).extend(sample.get(self._columns[index], ()))
                continue
            for item in map(cells.whole_item, sample.get(self._columns[side], ())):
                for name, value in item.items() if isinstance(item, dict) else ():
                    found.setdefault(name, []).append(value)
        return found

    def _classify(self, name: str, values: Sequence[Any] = ()) -> None:
        """Decide, once for each name, whether it is a feature."""

        def among(patterns: Sequence[str]) -> bool:
            return any(
                plain(p) == plain(name) if "*" not in p else re.fullmatch(pattern_of(p), name, re.I)
                for p in patterns
            )

        reading = self._reading
        if among(reading.categorical):
            self._categorical.add(name)
            return
        reason = None
        if among(reading.ignore) or (reading.features and not among(reading.features)):
            reason = "as asked"
        elif not reading.features:
            reason = suspect(name) or self._by_values(name, values)
        if reason:
            self.left_out[name] = reason
        else:
            self._ordinary.add(name)

    def _by_values(self, name: str, values: Sequence[Any]) -> str | None:
        if not self.is_pair and is_row_number(name, values):
            return "a row number"
        shown = [value for value in values if not cells.is_missing(value)]
        if len(shown) > 100:
            shown = shown[:: len(shown) // 50]
        if unit := cells.unit_of(shown):
            self._units[name] = unit
        numbers = [self._number(name, value) is not None for value in shown]
        wholes = [not n and bool(cells.whole_item(v)) for v, n in zip(shown, numbers, strict=True)]
        if 2 * sum(wholes) > len(shown):
            self._nested.add(name)
        if 2 * (sum(numbers) + sum(wholes)) >= len(shown):
            return None
        return "a date" if cells.seconds(shown[0]) is not None else "text"

    def _number(self, name: str, cell: Any) -> Any:
        if isinstance(cell, str):
            return cells.number(cell.strip().removesuffix(self._units.get(name, "")), self._decimal)
        return cell if hasattr(cell, "__float__") else None

    def describe(self) -> str:
        """Which columns are used, and which are left out."""
        roles, name = self.roles, self._columns.__getitem__
        whole = [name(side) for side in roles.sides if isinstance(side, int)]
        features = sorted(self._ordinary | self._categorical)
        parts = (
            [f"{'pairs' if self.is_pair else 'items'} in {' and '.join(whole)}"] if whole else []
        )
        if features:
            parts.append(f"{len(features)} features ({_listed(features)})")
        parts += [
            f"{role} {name(i)}"
            for role, i in (("label", roles.label), ("time", roles.time))
            if i is not None
        ]
        if ids := [name(index) for index in roles.ids if index is not None]:
            parts.append(f"ids {_listed(ids)}")
        out = [f"{n or 'unnamed'} ({why})" for n, why in self.left_out.items()]
        out += [f"{n} (on neither side)" for n in self.unused if n]
        return "using " + "; ".join(parts) + (f". Leaving out {_listed(out)}" if out else "")

    @property
    def has_features(self) -> bool:
        return bool(self._ordinary or self._categorical)

    def are_numbers(self, item: Mapping[str, Any]) -> bool:
        """Whether all of an item's names are known as plain features."""
        return item.keys() <= self._ordinary

    def record(self, row: Sequence[Any], time: float | None = None) -> Record:
        record = self.with_items(tuple([read(row) for read in self._readers]), row, time)
        if self._reading.items is None and "id" not in self.left_out:
            return record
        ids = list(record.ids or [None] * len(record.items))
        for position, side in enumerate(
            self.roles.sides
        ):  # A side's cell may be its id, or hold it.
            if ids[position] is None and isinstance(side, int):
                if record.items[position] is None:
                    ids[position] = item_id(row[side])
                elif isinstance(row[side], dict):
                    ids[position] = item_id(row[side].get("id"))
        return record._replace(ids=tuple(ids))

    def packed(self, row: Sequence[Any], time: float | None = None) -> Record | None:
        """The same record in the engine's own form, if each feature is a plain number."""
        items = self._packer and self._packer(row)
        return None if items is None else self.with_items(items, row, time)

    def _columns_packer(self) -> Callable[[Sequence[Any]], Packed | None] | None:
        sides = [self._kept(side) if isinstance(side, dict) else {} for side in self.roles.sides]
        names = tuple(sorted(sides[0], key=natural_key))
        if not (names and self._plain_cells and sides[0].keys() == sides[-1].keys()):
            return None
        read = cells.floats_at([side[name] for side in sides for name in names])
        pack = struct.Struct(f"{len(sides) * len(names)}d").pack
        return lambda row: Packed(names, pack(*values)) if (values := read(row)) else None

    def _kept(self, side: dict[str, int]) -> dict[str, int]:
        return {name: index for name, index in side.items() if name not in self.left_out}

    @property
    def _plain_cells(self) -> bool:
        return self._decimal == "." and not self._categorical

    def with_items(self, items: Any, row: Sequence[Any], time: float | None) -> Record:
        """Add a row's label, ids and time to its items. `time` serves if the row has none."""
        roles, ids = self.roles, None
        if self._has_ids:
            ids = tuple([None if index is None else item_id(row[index]) for index in roles.ids])
        if roles.time is not None and (own := cells.seconds(row[roles.time])) is not None:
            time = own
        label = None if roles.label is None else self._label(row[roles.label])
        return tuple.__new__(Record, (items, label, ids, time))  # Half the time of Record(…).

    def _reader(self, side: int | dict[str, int]) -> Callable[[Sequence[Any]], Any]:
        if isinstance(side, int):
            return lambda row: self._whole(row[side])
        kept = self._kept(side)
        if not kept:
            return lambda row: None
        floats, quick = cells.floats_at(list(kept.values())), self._plain_cells

        def read(row: Sequence[Any]) -> Any:
            if quick and (values := floats(row)):
                return dict(zip(kept, values, strict=False))
            chosen = [row[index] for index in kept.values()]
            if (
                len(kept) == 1
                and self._number(*kept, *chosen) is None
                and cells.whole_item(*chosen)
            ):
                return self._whole(*chosen)
            return self._cleaned(zip(kept, chosen, strict=True))

        return read

    def _whole(self, cell: Any) -> Any:
        item: Any = cell if type(cell) is dict or type(cell) is list else cells.whole_item(cell)
        if item is None:
            if self._reading.items and not cells.is_missing(cell):
                return None
            raise ValueError(
                f"an item is a dict of numbers or a vector, not {_checks.brief(cell)}; "
                "for ids, give their vectors with --items"
            )
        if len(item) > MOST_LOW_RANK_FEATURES:
            raise ValueError(
                f"{len(item):,} features are over the limit of {MOST_LOW_RANK_FEATURES:,}"
            )
        try:
            if type(item) is list:
                if math.hypot(*item) <= _checks.LARGEST:
                    return item
            elif self.are_numbers(item) and math.hypot(*item.values()) <= _checks.LARGEST:
                return item
        except (TypeError, OverflowError):
            pass
        if type(item) is list:
            return [self._value(j, value) for j, value in enumerate(item)]
        return self._cleaned(item.items())

    def _cleaned(self, named: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        item: dict[str, Any] = {}
        for name, cell in named:
            if not (name in self._ordinary or name in self.left_out or name in self._categorical):
                if len(self._ordinary) + len(self.left_out) > 4 * MOST_LOW_RANK_FEATURES:
                    self._ordinary.clear()  # Junk must not fill the memory of a long run.
                self._classify(name)
            if name in self.left_out or cells.is_missing(cell):
                continue
            if name in self._categorical:
                item[name] = str(cells.class_name(cell))
            elif name in self._nested and (inner := cells.whole_item(cell)):
                parts = inner.items() if isinstance(inner, dict) else enumerate(inner)
                item |= self._cleaned((f"{name}.{key}", value) for key, value in parts)
            else:
                item[name] = self._value(name, cell)
        return item

    def _value(self, name: Any, cell: Any) -> float:
        value = self._number(name, cell)
        if value is None and isinstance(name, str):
            raise ValueError(
                f"feature {_checks.brief(name)} is not a number: {_checks.brief(cell)}; "
                "--ignore leaves a feature out, and --categorical encodes it"
            )
        return _checks.feature_value(name, cell if value is None else value)
