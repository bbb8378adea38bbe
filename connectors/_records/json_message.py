"""From a message's bytes to a JSON value, and out of the envelopes that tools wrap it in."""

import base64
import json
import re
from typing import Any

import msgspec

from streamsim._base.checks import brief
from streamsim._base.errors import warn

from .._base.encoding import checked_encoding, guess_encoding, undecodable
from .column_roles import is_time
from .connect_types import typed
from .options import Reading

MOST_NESTING = 64
DELETED = "__deleted"
DELETION = "a Debezium event that deletes a row teaches nothing"
TOMBSTONE = "a tombstone: the value is null"

_decode = msgspec.json.Decoder().decode
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_SHORT_BASE64 = re.compile(r"(?:[\w+/]{4}){0,3}(?:[\w+/]{3}=|[\w+/]{2}==)", re.ASCII).fullmatch
_BRACKET = re.compile(rb"[\[\]{}]")


def _check_nesting(data: bytes) -> None:
    if data.count(b"[") + data.count(b"{") <= MOST_NESTING:
        return
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub(b"", data)):
        depth += 1 if bracket[0] in b"[{" else -1
        if depth > MOST_NESTING:
            raise ValueError(f"the record is nested deeper than the limit of {MOST_NESTING}")


def too_large(limit: int) -> str:
    return f"the record is over the limit of {limit:,} bytes (--max-record-bytes)"


def parse(data: bytes | None, limit: int, encoding: str | None = None) -> Any:
    """The JSON value in a message or a line, by default in UTF-8."""
    if not data:
        raise ValueError(TOMBSTONE if data is None else "the value is empty")
    if len(data) > limit:
        raise ValueError(too_large(limit))
    _check_nesting(data)
    try:
        return _parse_leniently(data, encoding) if encoding else _decode(data)
    except ValueError:
        return _parse_leniently(data, encoding or "utf-8")


def parse_strictly(data: bytes) -> Any:
    """Only standard JSON, in which no number is NaN."""
    _check_nesting(data)
    return _decode(data)


def header_length(data: bytes) -> int:
    """That of a schema registry's header: a 0 and then an id, or a 1 and then a GUID. Or else 0."""
    length = {b"\0": 5, b"\1": 17}.get(data[:1], 0)
    return length if len(data) >= length else 0


def _parse_leniently(data: bytes, encoding: str) -> Any:
    if start := header_length(data):
        data = data[start:]
        if not data.lstrip().startswith((b'{"', b"{ ", b"{\n", b"[")):
            raise ValueError(
                "the value has a Schema Registry header and a binary body, so it is Avro or "
                "Protobuf, which need --schema-registry"
            )
    if data.startswith(b"Obj\x01"):
        raise ValueError("the value is a whole Avro file; a message holds one record")
    try:  # Unlike msgspec, this reads NaN, so that the reason can name the feature.
        return json.loads(data.decode(encoding).removeprefix("\ufeff").strip().removesuffix(","))
    except ValueError as error:
        reason = f"malformed JSON: {error}"
        if isinstance(error, UnicodeDecodeError):
            reason = undecodable(error)
        if re.search(rb"[\x00-\x08\x0e-\x1f]", data[:200]):
            reason = "the record is binary, not JSON; Avro and Protobuf need a registry's header"
        raise ValueError(reason) from None


def is_envelope(keys: tuple[str, ...]) -> bool:
    """Whether keys are those of Kafka Connect, Debezium, kcat, rpk or a journal."""
    names = set(keys)
    recorded = {"topic", "offset"} <= names and names <= _RECORDED
    return recorded or names == {"schema", "payload"} or names >= CHANGE_EVENT


CHANGE_EVENT = {"after", "op", "source"}
_RECORDED = {
    *("topic", "partition", "offset", "ts", "tstype", "timestamp", "broker", "headers", "key"),
    *("payload", "payload_base64", "value", "key_schema_id", "value_schema_id", "items", "refused"),
    "encoding",
}


def is_deleted(row: dict[str, Any]) -> bool:
    """Whether a row is a deletion, as Debezium writes one once its events are flattened."""
    return row.get(DELETED) in ("true", "True", "TRUE", True)


def unwrap(envelope: dict[str, Any], reading: Reading, has_dates: bool = False) -> Any:
    """The value inside an envelope. Unless it `has_dates`, only its event time is made a date."""
    limit = reading.max_record_bytes
    if envelope.keys() == {"schema", "payload"}:
        is_date = (lambda name: True) if has_dates else (lambda name: is_time(name, reading))
        envelope = {"payload": typed(envelope["payload"], envelope["schema"], is_date)}
    elif "after" in envelope:
        if envelope["after"] is None:
            raise ValueError(DELETION)
        _mind_decimals(envelope["after"])
        envelope = {"payload": envelope["after"]}
    if "refused" in envelope:
        raise ValueError(str(envelope["refused"]))
    if isinstance(envelope.get("payload_base64"), str):
        data = base64.b64decode(envelope["payload_base64"])
        return parse(
            data, limit, checked_encoding(str(envelope.get("encoding") or guess_encoding(data)))
        )
    value = envelope.get("payload", envelope.get("value", ""))
    if isinstance(value, str):
        value = value[5:] if value.startswith("\x00") and value[5:6] in ("{", "[") else value
        return parse(value.encode("utf-8", "replace"), limit)
    if value is None:
        return parse(None, limit)
    if not isinstance(value, dict | list):
        raise ValueError(f"the payload is not a record: {brief(value)}")
    return value


def refusal(reason: str) -> dict[str, Any]:
    """A record that is rejected for this reason."""
    return {"topic": "", "offset": 0, "refused": reason}


def _mind_decimals(row: Any) -> None:
    for name, cell in row.items() if isinstance(row, dict) else ():
        if type(cell) is str and _SHORT_BASE64(cell):
            warn(
                f"{name} looks like a decimal in base64, which can't be read without its schema; "
                "set Debezium's decimal.handling.mode to double or string"
            )


def shown(name: str, data: bytes | None) -> dict[str, str | None]:
    """Bytes as a JSON field that loses nothing: text if they are UTF-8, and base64 if not."""
    try:
        return {name: None if data is None else data.decode()}
    except UnicodeDecodeError:
        return {f"{name}_base64": base64.b64encode(data or b"").decode()}
