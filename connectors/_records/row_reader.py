"""From a row of cells to a record."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from streamsim._base import checks
from streamsim._inputs import written
from streamsim._inputs.names import bare, counts_up, find_sides, natural_key
from streamsim._inputs.records import Record
from streamsim._inputs.vectors import whole_item

from .._base.escaping import unescaped
from . import cells
from .column_roles import Expect, Guesser, Sample
from .feature_columns import FeatureReader
from .options import Reading
from .text_use import is_prose

_sampled_sides = lru_cache(1)(find_sides)  # Each of a file's layouts asks.


def item_id(cell: Any) -> str | None:
    if isinstance(cell, dict | list):
        raise ValueError(f"an id is text or a number, not {checks.brief(cell)}")
    if isinstance(cell, str):
        if not cell.isascii():
            cell = unicodedata.normalize("NFC", cell).encode("utf-8", "replace").decode()
        cell = unescaped(cell.strip()) or None
        if cell and cell.endswith(".0") and cell[:-2].isdigit():  # As pandas saves whole ids.
            cell = cell[:-2]
    return checks.identifier(cell)


class Layout:
    """What a set of columns means. A side given only by id comes out as None."""

    def __init__(
        self,
        columns: Sequence[str],
        reading: Reading,
        expect: Expect,
        sample: Sample,
        decimal: str = ".",
        keeps_text: bool = False,
        kinds: dict[str, str | None] | None = None,
    ) -> None:
        self.columns, self._reading = columns, reading
        self._has_tables = bool(reading.tables)
        guesser = Guesser(columns, reading, sample, keeps_text)
        self.roles = roles = guesser.roles(expect)
        self.is_pair = len(roles.sides) != 1  # Or a pair's label.
        self.label = cells.Labels(reading) if self.is_pair else cells.class_name
        self._has_ids = any(index is not None for index in roles.ids)
        self.features = FeatureReader(
            reading,
            self._feature_samples(sample),
            decimal,
            self.is_pair,
            keeps_text,
            {} if kinds is None else kinds,
        )
        used = {index for side in roles.sides if isinstance(side, dict) for index in side.values()}
        self.unused = {name: index for index, name in guesser.free.items() if index not in used}
        if not (keeps_text or reading.features):
            self.features.leave_out(self._one_sided(sample), "on one side only")
        self.kept = [side if isinstance(side, int) else self._kept(side) for side in roles.sides]
        self._readers = list(map(self._reader, self.kept))

    def _one_sided(self, sample: Sample) -> list[str]:
        """Features that every sampled row has on one side, and none on the other."""
        by_columns = self.is_pair and any(s and isinstance(s, dict) for s in self.roles.sides)
        if not (sides := _sampled_sides(tuple(sample)) if by_columns else None):
            return []
        counts, own = [len(values) for values in sample.values()], sides.right | sides.left
        names = (sides.left.keys() ^ sides.right.keys()) & self.features.used
        return sorted(name for name in names if counts[own[name]] == max(counts) > 2)

    def _feature_samples(self, sample: Sample) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for side in self.roles.sides:
            if isinstance(side, dict):
                for name, index in side.items():
                    found.setdefault(name, []).extend(sample.get(self.columns[index], ()))
                continue
            for item in map(whole_item, sample.get(self.columns[side], ())):
                for name, value in item.items() if isinstance(item, dict) else ():
                    found.setdefault(name, []).append(value)
        return found

    def is_plain_from(self, sample: Sample) -> bool:
        """Whether each feature is all numbers, or all prose. One word may be a bad number."""
        for name, values in self._feature_samples(sample).items():
            if self._reading.features or self.features.left_out.get(name) not in (None, "text"):
                continue
            numbers = [self.features.number(name, v) is not None or whole_item(v) for v in values]
            is_told = name in self._reading.text + self._reading.categorical
            is_clear = all(numbers) or all(is_prose([value]) for value in values)
            if not is_told and (not is_clear or (not self.is_pair and counts_up(values))):
                return False
        return True

    def describe(self, more: str = "") -> str:
        """Which columns are used, and which are left out."""
        roles, name = self.roles, self.columns.__getitem__
        whole = [name(side) for side in roles.sides if isinstance(side, int)]
        texts = sorted(self.features.texts)
        features = sorted(self.features.used - self.features.texts, key=natural_key)
        parts = (
            [f"{'pairs' if self.is_pair else 'items'} in {' and '.join(whole)}"] if whole else []
        )
        if features:
            count = f"{len(features):,} features" if features[1:] else "1 feature"
            parts.append(f"{count} ({checks.listed(features)})")
        if texts:
            parts.append(f"the text of {checks.listed(texts)}")
        parts += [
            f"{role} {name(i)}"
            for role, i in (("label", roles.label), ("time", roles.time))
            if i is not None
        ]
        if ids := [name(index) for index in roles.ids if index is not None]:
            parts.append(f"ids {checks.listed(ids)}")
        out = [f"{n or 'unnamed'} ({why})" for n, why in self.features.left_out.items()]
        out += [f"{n} (on neither side)" for n in self.unused if n and n not in roles.kept]
        sentences = ["using " + "; ".join(parts) + more]
        if out:
            sentences.append(f"Leaving out {checks.listed(out)}")
        return ". ".join(sentences)

    @property
    def leaves_text(self) -> bool:
        return "text" in self.features.left_out.values()

    def record(self, row: Sequence[Any], time: float | None = None) -> Record:
        record, roles = self._plain_record(row, time), self.roles
        if roles.kept:
            key = None if roles.key is None else item_id(row[roles.key])
            record = record._replace(key=key, kept={n: row[j] for n, j in roles.kept.items()})
        if not roles.sides and (record.key is None or record.label is None):
            raise ValueError(
                f"a label that comes alone needs a value, and its {self._reading.join_on}"
            )
        if not roles.ranks:
            return record
        cell = None if roles.skipped is None else row[roles.skipped]
        is_one = not self._has_tables and bare(self.columns[roles.skipped or 0]) == "negative"
        return _as_ranking(record, _several(cell, is_one), self.features)

    def _plain_record(self, row: Sequence[Any], time: float | None) -> Record:
        record = self._with_items(tuple([read(row) for read in self._readers]), row, time)
        if not self._has_tables and "id" not in self.features.left_out:
            return record
        ids = list(record.ids or [None] * len(record.items))
        for position, side in enumerate(self.roles.sides):  # A cell may be an id, or hold one.
            if ids[position] is None and isinstance(side, int):
                if record.items[position] is None:
                    ids[position] = item_id(row[side])
                elif isinstance(row[side], dict):
                    ids[position] = item_id(row[side].get("id"))
        return record._replace(ids=tuple(ids))

    def _kept(self, side: dict[str, int]) -> dict[str, int]:
        return {name: index for name, index in side.items() if name not in self.features.left_out}

    def _with_items(self, items: Any, row: Sequence[Any], time: float | None) -> Record:
        """Add a row's label, ids and time to its items. `time` serves if the row has none."""
        roles, ids = self.roles, None
        if self._has_ids:
            ids = tuple([None if index is None else item_id(row[index]) for index in roles.ids])
        if roles.time is not None and (own := cells.seconds(row[roles.time])) is not None:
            time = own
        label = None if roles.label is None else self.label(row[roles.label])
        return Record(items, label, ids, time)

    def _reader(self, kept: int | dict[str, int]) -> Callable[[Sequence[Any]], Any]:
        if isinstance(kept, int):
            as_text = self.columns[kept] in self._reading.text
            return lambda row: self.features.whole(row[kept], as_text)
        if not kept:
            return lambda row: None
        floats, quick = cells.floats_at(list(kept.values())), self.features.are_plain

        def read(row: Sequence[Any]) -> Any:
            if quick and (values := floats(row)):
                return dict(zip(kept, values, strict=False))
            chosen = [row[index] for index in kept.values()]
            if (
                len(kept) == 1
                and not self.features.texts
                and self.features.number(*kept, *chosen) is None
                and whole_item(*chosen)
            ):
                return self.features.whole(*chosen)
            return self.features.cleaned(zip(kept, chosen, strict=True))

        return read


def _several(cell: Any, is_one: bool) -> list[Any]:
    """The items in a cell. Where it `is_one` by its name, a list of numbers is a vector."""
    if isinstance(cell, str) and re.match(r'\s*\[\s*["{\[\]]', cell):
        cell = json.loads(cell)
    if isinstance(cell, list) and not (is_one and any(isinstance(v, int | float) for v in cell)):
        return cell
    return [] if written.is_missing(cell) else [cell]


def _as_ranking(match: Record, skipped: list[Any], features: FeatureReader) -> Record:
    items = list(map(features.whole, skipped))
    ids = [item_id(c) if item is None else None for c, item in zip(skipped, items, strict=True)]
    every = (*(match.ids or (None, None)), *ids)
    return match._replace(items=(*match.items, *items), ids=every, label=True, skipped=len(items))
