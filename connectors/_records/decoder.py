"""The one decoder of record shapes, for files and topics alike."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from streamsim._base.checks import brief
from streamsim._base.types import Item
from streamsim._inputs.records import Kind, Part, Record

from . import json_message
from .column_roles import Expect, Sample
from .deserializers import Json
from .fast_decoder import FastDecoder
from .json_shape import Parsed, Shape, typical
from .options import Reading
from .row_reader import Layout
from .stray_keys import StrayKeyReader, Strays
from .text_use import TextUse, holds_text

log = logging.getLogger("streamsim")

_MOST_LAYOUTS, _MOST_STRAY_READERS = 1000, 4
_EXAMPLES = 0.5, 0.1, 0.3, 0.7, 0.9  # Places in a batch.
_MOST_ANNOUNCED = 5
_WORTH_COLUMNS = 16  # Records.


def _no_catalogue(name: str, side: int) -> Item:
    raise ValueError("the pair has ids but no features; give them with --items")


@dataclass
class Decoder:
    """Turns values into records. What can't be used comes out as text: the reason."""

    reads_keys: ClassVar[bool] = False

    reading: Reading
    expect: Expect = Expect.ANYTHING
    labels: str = "optional"  # Or "needed", or "ignored".
    look_up: Callable[[str, int], Item] = _no_catalogue
    near: Callable[[Item], list[Item]] | None = None  # A query's candidates, in the table of items.
    text: TextUse = field(default_factory=TextUse)
    origin: str = "records"
    columnar: bool = False  # Regular records may come as `Columns`.
    surveys: bool = True  # A journal must be read as its topic was: with no look ahead.
    is_raw: bool = False  # A record's one item is then its cells by name, just as they are.
    sample: Sample = field(default_factory=dict)
    guesses: dict[str, Any] = field(default_factory=dict)  # About one file.
    announced: set[str] | None = field(default_factory=set)  # With None, it is silent.

    def __post_init__(self) -> None:
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._paths = self.reading.paths()
        self._stray_readers: list[StrayKeyReader] = []  # Those of the latest layouts.
        self._shape: Shape | None = None
        self.deserializer = Json(self.reading.max_record_bytes)  # A topic may have another.

    @classmethod
    def of_cells(cls, reading: Reading) -> Self:
        """A raw one, for tables whose rows are matched as they are."""
        return cls(reading, Expect.CATALOGUE, text=TextUse(True), announced=None, is_raw=True)

    def fast(self, layout: Layout) -> FastDecoder | None:
        reading, roles = self.reading, layout.roles
        if not self.columnar or reading.tables or reading.categorical or self._paths:
            return None
        if json_message.DELETED in layout.columns:
            return None
        is_plain = not (layout.features.texts or roles.kept or roles.ranks or {} in layout.kept)
        return FastDecoder(layout) if is_plain else None

    def fast_for(self, example: Any) -> FastDecoder | None:
        """A quick decoder for records with the keys of an example."""
        if self.reading.tables or self._paths or self.text.keeps is None:
            return None
        with suppress(ValueError):
            if type(example) is dict and (layout := self._own_layout(tuple(example))):
                return None if isinstance(self.from_value(example), str) else self.fast(layout)
        return None

    def from_messages(self, messages: Sequence[Any], times: Sequence[float | None]) -> list[Part]:
        """Those shaped like most of them, or else like an earlier batch, take the quick way."""

        def general(i: int) -> Record | str:
            return self.from_bytes(messages[i], times[i])

        limit = self.reading.max_record_bytes
        if self.columnar and not self.deserializer.encoding and len(messages) >= _WORTH_COLUMNS:
            examples = []
            for place in _EXAMPLES:
                with suppress(ValueError):
                    examples.append(json_message.parse(messages[int(place * len(messages))], limit))
            if fast := self.fast_for(example := typical(examples)):
                with suppress(ValueError):
                    self._shape = Shape(example, fast)
            if self._shape:
                parsed = Parsed(messages, self._shape, limit)
                return self._shape.fast.parts(
                    parsed.column,
                    parsed.places,
                    len(messages),
                    general,
                    times=np.array(times, float)[parsed.places],
                )
        return list(map(general, range(len(messages))))

    def from_bytes(self, data: bytes | None, time: float | None = None) -> Record | str:
        try:
            value = self.deserializer.value(data)
        except ValueError as error:
            return str(error)
        return self.from_value(value, time)

    def from_value(self, value: Any, time: float | None = None) -> Record | str:
        record = self._from_value(value, time)
        if self.text.keeps is not None:
            return record
        worded = self._keeping_text.from_value(value, time)
        if not isinstance(worded, str) and holds_text(worded, self.reading.categorical):
            self.text.keeps = True
            self._layouts.clear()
            self._stray_readers.clear()
            return worded
        if not isinstance(record, str) and record.is_lesson:
            self.text.keeps = False
        return record

    @cached_property
    def _keeping_text(self) -> "Decoder":
        return replace(self, text=TextUse(keeps=True), announced=None)

    def _from_value(self, value: Any, time: float | None) -> Record | str:
        try:
            carried = None
            while True:
                if type(value) is not dict or self._paths:
                    value = self.as_columns(value)
                if self.is_raw and not self.is_envelope(tuple(value)):
                    return Record((value,))
                if json_message.is_deleted(value):
                    return json_message.DELETION
                if layout := self._layouts.get(keys := tuple(value)):
                    break
                for stray_reader in () if self.is_envelope(keys) else self._stray_readers:
                    if (strays := stray_reader.strays(value)) is not None:
                        row = list(map(value.get, stray_reader.layout.columns))
                        return self.from_row(stray_reader.layout, row, time, carried, strays)
                if layout := self._own_layout(keys):
                    break
                milliseconds = value.get("ts", value.get("timestamp", value.get("ts_ms")))
                if type(milliseconds) is int and 0 <= milliseconds < 1 << 63:
                    time = milliseconds / 1000
                carried = value.get("items", carried)
                value = json_message.unwrap(value, self.reading)
            return self.from_row(layout, list(value.values()), time, carried)
        except ValueError as error:
            return str(error)

    def from_row(
        self,
        layout: Layout,
        row: Sequence[Any],
        time: float | None = None,
        carried: Any = None,
        strays: Strays | None = None,
    ) -> Record | str:
        if self.is_raw:
            return Record((dict(zip(layout.columns, row, strict=False)),))
        if json_message.DELETED in layout.columns and json_message.is_deleted(
            dict(zip(layout.columns, row, strict=False))
        ):
            return json_message.DELETION
        try:
            record = layout.record(row, time)
            for item, own in zip(record.items, strays or (), strict=False):
                if own:
                    item |= layout.features.cleaned(own.items())
            return self._complete(record, carried)
        except ValueError as error:
            return str(error)

    def _complete(self, record: Record, carried: Any) -> Record:
        """Fill in items given by id. A journal carries those that the daemon looked up."""
        if isinstance(carried, list) and len(carried) >= len(record.items):
            return record._replace(items=tuple(carried))
        if self.labels == "ignored" and record.kind is Kind.LATE_LABEL:
            raise ValueError("the record is a label, with no pair to score")
        if None not in record.items:
            return record
        items = []
        for side, item in enumerate(record.items):
            name = record.ids[side] if record.ids else None
            if item is None and name is None:
                raise ValueError("an item has neither features nor an id")
            if item is None:  # Format 1 carries them by id.
                known = isinstance(carried, dict) and name in carried
                item = carried[name] if known else self.look_up(str(name), min(side, 1))
            items.append(item)
        if record.skipped == 0 and self.near:
            items += self.near(items[0])
        return record._replace(items=tuple(items))

    def as_columns(self, value: Any) -> dict[str, Any]:
        if isinstance(value, list) and len(value) in (2, 3):
            if self.reading.target or self.expect is Expect.ITEMS:
                return {"features": value[0], self.reading.target or "label": value[1]}
            names = self.reading.left, self.reading.right, self.reading.label
            return {
                n or d: v for n, d, v in zip(names, ("left", "right", "label"), value, strict=False)
            }
        if not isinstance(value, dict):
            raise ValueError(f"a record is an object or [left, right, label], not {brief(value)}")
        found = {path: follow(value, path) for path in self._paths if path not in value}
        found = {path: inner for path, inner in found.items() if inner is not None}
        roots = {path.split(".")[0] for path in found} - {"left", "right"}
        return {key: inner for key, inner in value.items() if key not in roots} | found

    def is_envelope(self, keys: tuple[str, ...]) -> bool:
        return json_message.is_envelope(keys) and not (
            self.reading.left and self.reading.left in keys
        )

    def _own_layout(self, keys: tuple[str, ...]) -> Layout | None:
        """The layout of a record with just these keys, or None for an envelope."""
        if keys in self._layouts or self.is_envelope(keys):
            return self._layouts.get(keys)
        # With no sample to go by, one stray record must not turn a stream of pairs into items.
        undecided = self.expect is Expect.ANYTHING
        expect = Expect.PAIRS if undecided else self.expect
        layout = self.layout(keys, expect, self.sample)
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[keys] = layout
        if self.labels == "ignored" and layout.roles.sides:
            layout.roles.label = None
        self._stray_readers.insert(0, StrayKeyReader(layout, self.reading, self.sample))
        del self._stray_readers[_MOST_STRAY_READERS:]
        if not self.sample:
            self.announce(layout, self.origin)
        return layout

    def announce(self, layout: Layout, origin: str) -> None:
        description = layout.describe()
        said = self.announced
        if said is not None and description not in said and len(said) < _MOST_ANNOUNCED:
            said.add(description)
            log.info("%s: %s", origin, description)

    def layout(
        self, columns: Sequence[str], expect: Expect, sample: Sample, decimal: str = "."
    ) -> Layout:
        kinds = self.guesses.setdefault("text" if self.text.keeps else "numbers", {})
        return Layout(columns, self.reading, expect, sample, decimal, bool(self.text.keeps), kinds)


def follow(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, Mapping) else None
    return value
