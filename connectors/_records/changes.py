"""What a resolver's input says: a row is there or is gone, or its table was emptied."""

import base64
import hashlib
import uuid
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from streamsim._base.checks import brief
from streamsim._inputs.records import Record
from streamsim._inputs.written import UNAVAILABLE

from .._base.connect_times import written_time
from . import json_message
from .connect_types import typed
from .decoder import Decoder

NEW_KEY, OLD_KEY = "__debezium.newkey", "__debezium.oldkey"  # Headers, when a row's key changes.

_BYTES = UNAVAILABLE.encode()
_UNCHANGED: tuple[Any, ...] = (  # How Debezium writes a large value of each type that it left out.
    *(UNAVAILABLE, [UNAVAILABLE], base64.b64encode(_BYTES).decode(), _BYTES.hex(), list(_BYTES)),
    *({UNAVAILABLE: UNAVAILABLE}, f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}'),
    [str(uuid.UUID(bytes=hashlib.md5(_BYTES, usedforsecurity=False).digest(), version=3))],
)
_NOTICES = {"ts_ms"}, {"status", "id", "event_count", "data_collections"}, {"ddl", "tableChanges"}


class Action(Enum):
    PUT, UPDATE, DELETE, TRUNCATE, NOTHING = range(5)


_ACTIONS = {"u": Action.UPDATE, "d": Action.DELETE, "t": Action.TRUNCATE, "m": Action.NOTHING}


class Event(NamedTuple):
    """What came with a row's cells."""

    action: Action = Action.PUT
    is_of_table: bool = False  # It is a database's change, so its key is the row's primary key.
    topic: str | None = None  # These three are known here only from a recording.
    key: Any = None
    headers: dict[str, Any] = {}  # noqa: RUF012


def is_unchanged(cell: Any) -> bool:
    return type(cell) in (str, list, dict) and cell in _UNCHANGED


class ChangeDecoder(Decoder):
    """A raw decoder that keeps deletions. In place of a label, its records have an `Event`."""

    reads_keys = True

    def from_bytes(self, data: bytes | None, time: float | None = None) -> Record | str:
        if data is None:
            return Record(({},), Event(Action.DELETE), time=time)
        return super().from_bytes(data, time)

    def from_value(self, value: Any, time: float | None = None) -> Record | str:
        event, cells = Event(), dict[str, Any]()
        try:
            while type(value) is dict and (self.is_envelope(tuple(value)) or _is_change(value)):
                if "offset" in value:
                    headers = _headers(value.get("headers"))
                    event = Event(topic=value["topic"], key=value.get("key"), headers=headers)
                elif "op" in value:
                    action = _ACTIONS.get(str(value["op"]), Action.PUT)
                    event = event._replace(action=action, is_of_table=True)
                    if action not in (Action.PUT, Action.UPDATE):
                        value = value["before"] if type(value.get("before")) is dict else {}
                        break
                    if value.get("after") is None:
                        return "the change has no row; for MongoDB, set capture.mode to give one"
                value = json_message.unwrap(value, self.reading, has_dates=True)
            cells = _plain(value) if event.is_of_table and "_id" in value else value
        except (ValueError, TypeError) as error:
            if str(error) != json_message.TOMBSTONE:
                return str(error)
            event = event._replace(action=Action.DELETE)
        if type(cells) is not dict:
            return f"a record is an object, not {brief(cells)}"
        if cells.keys() == _NOTICES[0] or any(cells.keys() >= own for own in _NOTICES[1:]):
            event = event._replace(action=Action.NOTHING)  # A heartbeat, or the like.
        return Record((cells,), event, time=time)

    def key(self, key: Any, like: Any = None) -> Any:
        """A message's key is text, JSON, or a binary whole number. It may have another's schema."""
        key, like = self._parsed(key), self._parsed(like)
        schema = isinstance(like, dict) and like.get("schema")
        if isinstance(key, dict) and key.keys() == {"schema", "payload"}:
            key, schema = key["payload"], key["schema"]
        key = typed(key, schema, lambda name: True)
        if isinstance(key, dict) and str(key.get("id"))[:1] in ("{", '"'):  # As MongoDB's is.
            with suppress(ValueError):
                return {"id": _plain(json_message.parse_strictly(key["id"].encode()))}
        return key

    def _parsed(self, key: Any) -> Any:
        key = key.encode("utf-8", "replace") if isinstance(key, str) else key
        if not isinstance(key, bytes):
            return key
        text = key.decode("utf-8", "surrogateescape")
        if len(key) in (2, 4, 8) and not text.isprintable():
            return int.from_bytes(key, signed=True)
        if key.startswith((b"{", b'"', b"\0", b"\1")):
            with suppress(ValueError):
                return self.deserializer.value(key)
        return text if text.isprintable() else key.hex()


def _is_change(value: dict[str, Any]) -> bool:
    return value.keys() >= {"op", "source"} and isinstance(value["source"], dict)


def _headers(given: Any) -> dict[str, Any]:
    """kcat lists names and values in turn, and rpk lists objects."""
    if not isinstance(given, list):
        return given if isinstance(given, dict) else {}
    if all(isinstance(own, dict) for own in given):
        return {str(own.get("key")): own.get("value") for own in given}
    return dict(zip(map(str, given[::2]), given[1::2], strict=False))


def _plain(value: Any) -> Any:
    """MongoDB's extended JSON, with each value such as {"$oid": …} taken out of its object."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (name := next(iter(value))).startswith("$"):
        inner = _plain(value[name])
        is_time = name == "$date" and str(inner).lstrip("-").isdigit()
        return written_time(int(inner), "Timestamp") if is_time else inner
    return {name: _plain(inner) for name, inner in value.items()}
