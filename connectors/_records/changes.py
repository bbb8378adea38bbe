"""What a resolver's input says: a record is there, a record is gone, or a pair has a label."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from streamsim._base.checks import brief, identifier
from streamsim._inputs.names import bare
from streamsim._inputs.records import Record
from streamsim._resolving.fields import Id, checked_id

from .._base.escaping import unescaped
from . import json_message
from .cells import Labels
from .decoder import Decoder, follow


class Put(NamedTuple):
    id: Id
    cells: dict[str, Any]


class Removal(NamedTuple):
    id: Id


class Verdict(NamedTuple):
    left_id: Id
    right_id: Id
    is_match: bool


class ChangeDecoder(Decoder):
    """A raw decoder that keeps deletions. A deletion's record has the label False."""

    reads_keys = True

    def from_bytes(self, data: bytes | None, time: float | None = None) -> Record | str:
        return Record(({},), False, time=time) if data is None else super().from_bytes(data, time)

    def from_value(self, value: Any, time: float | None = None) -> Record | str:
        """A recording of a topic has each message's key beside its value."""
        key: Any = None
        try:
            while type(value) is dict and self.is_envelope(tuple(value)):
                key = value.get("key", key)
                if value.get("op") == "d" and value.get("after", "") is None:
                    return Record((value.get("before") or {},), False, time=time, key=key)
                value = json_message.unwrap(value, self.reading)
        except ValueError as error:
            is_deletion = str(error) == json_message.TOMBSTONE
            return Record(({},), False, time=time, key=key) if is_deletion else str(error)
        if type(value) is not dict:
            return f"a record is an object, not {brief(value)}"
        return Record((value,), False if json_message.is_deleted(value) else None, None, time, key)

    def key(self, key: Any) -> Any:
        """A message's key is plain text, or JSON."""
        key = key.encode("utf-8", "replace") if isinstance(key, str) else key
        if isinstance(key, bytes):
            if not key.startswith((b"{", b'"', b"\0", b"\1")):
                return key.decode()
            key = self.deserializer.value(key)
        is_wrapped = isinstance(key, dict) and key.keys() == {"schema", "payload"}
        return key["payload"] if is_wrapped else key


class Meanings:
    """Finds the ids and any label in a record's cells."""

    def __init__(self, decoder: ChangeDecoder) -> None:
        reading = decoder.reading
        self._decoder, self._answer, self._id = decoder, Labels(reading), reading.id or "id"

    def of(self, record: Record, key: bytes | None) -> Put | Removal | Verdict | None:
        """None is a pair whose label was left blank. A `ValueError` rejects the record."""
        cells = {name: unescaped(cell) for name, cell in record.items[0].items()}
        names = {bare(str(name)): name for name in cells}
        if names.keys() >= {"leftid", "rightid", "label"} and record.label is None:
            if (answer := self._answer(cells[names["label"]])) is None:
                return None
            return Verdict(_id(cells[names["leftid"]]), _id(cells[names["rightid"]]), answer)
        name = cells.pop(self._id if self._id in cells else names.get(bare(self._id), ""), None)
        if name is None and "." in self._id:
            name = follow(cells, self._id)
        if name is None or name == "":
            name = self._from_key(key or record.key, cells)
        cells = {own: cell for own, cell in cells.items() if not str(own).startswith("__")}
        return Put(_id(name), cells) if record.label is None else Removal(_id(name))

    def _from_key(self, key: Any, cells: dict[str, Any]) -> Any:
        """The fields of a key are taken out of the cells."""
        if not key:
            raise ValueError(f"the record has no {self._id} and no key; --id names its id's field")
        if not isinstance(key := self._decoder.key(key), Mapping):
            return key
        for name in key:
            cells.pop(name, None)
        parts = [key[self._id]] if self._id in key else list(key.values())
        return parts[0] if len(parts) == 1 else "|".join(map(str, parts))


def _id(cell: Any) -> Id:
    if isinstance(cell, float):  # As a workbook gives a whole number.
        cell = identifier(cell)
    return checked_id(cell.strip() if isinstance(cell, str) else cell)
