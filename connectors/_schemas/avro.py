"""Avro, through fastavro."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

import fastavro
from fastavro import _read_py  # Compiled, it would crash on a record that is nested too deeply.
from fastavro.read import LOGICAL_READERS

from .._base.connect_times import TIMES, written_time
from .as_json import Reader, decimal_of

_DEBEZIUM_DECIMAL = "VariableScaleDecimal"


class _Inspection:
    """What in a schema would let a few bytes take unbounded time or depth."""

    def __init__(self, schemas: Sequence[Any]) -> None:
        self.is_recursive, self._takes_room = False, dict[str, bool | None]()
        for schema in schemas:
            self._visit(schema)

    def _visit(self, schema: Any) -> bool:
        """Whether a value of it takes any bytes."""
        if isinstance(schema, list):
            return bool([self._visit(branch) for branch in schema])
        if isinstance(schema, str):
            takes_room = self._takes_room.get(schema, schema != "null")
            self.is_recursive |= takes_room is None
            return takes_room is not False
        kind = schema["type"]
        if kind in ("record", "error", "fixed"):
            self._takes_room[schema["name"]] = None
            parts = [self._visit(field["type"]) for field in schema.get("fields", ())]
            self._takes_room[schema["name"]] = found = any(parts) or bool(schema.get("size"))
            return found
        if kind == "array" and not self._visit(schema["items"]):
            raise ValueError("its schema has an array of empty items, which could be endless")
        if kind == "map":
            self._visit(schema["values"])
        return self._visit(kind)


def reader_for(texts: Sequence[str], has_dates: bool = False) -> Reader:
    """The last schema is that of the values. Each may refer to those before it."""
    named: dict[str, Any] = {}
    hook = _with_date_type if has_dates else None
    schemas = [fastavro.parse_schema(json.loads(own, object_hook=hook), named) for own in texts]
    read = (_read_py if _Inspection(schemas).is_recursive else fastavro).schemaless_reader
    if not isinstance(schemas[-1], dict):  # Only a record carries the schemas that it refers to.
        fields = [{"name": "it", "type": schemas[-1]}]
        whole = {"type": "record", "name": "StreamsimWhole", "fields": fields}
        schemas.append(fastavro.parse_schema(whole, named))
    has_decimals = any(_DEBEZIUM_DECIMAL in text for text in texts)

    def value_of(body: bytes) -> Any:
        value = read(rest := io.BytesIO(body), schemas[-1], None)
        value = value["it"] if len(schemas) > len(texts) else value
        if rest.read(1):
            raise ValueError("there are bytes after its end")
        return _with_decimals(value) if has_decimals else value

    return value_of


def _with_date_type(schema: dict[str, Any]) -> dict[str, Any]:
    """Debezium's dates are plain numbers to Avro. They get a logical type of our own."""
    package, _, kind = str(schema.get("connect.name")).rpartition(".")
    if package != "io.debezium.time" or kind not in TIMES:
        return schema
    LOGICAL_READERS[f"{schema['type']}-streamsim-{kind}"] = lambda n, *_: written_time(n, kind)
    return schema | {"logicalType": f"streamsim-{kind}"}


def values_in(file: IO[bytes]) -> Iterator[Any]:
    """Those of a container file."""
    text = fastavro.reader(file).metadata["avro.schema"]
    is_recursive = _Inspection([fastavro.parse_schema(json.loads(text))]).is_recursive
    file.seek(0)
    values: Iterator[Any] = (_read_py if is_recursive else fastavro).reader(file)
    return map(_with_decimals, values) if _DEBEZIUM_DECIMAL in text else values


def _with_decimals(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(_with_decimals, value)) if isinstance(value, list) else value
    if value.keys() == {"scale", "value"} and isinstance(value["value"], bytes):
        return decimal_of(value["value"], value["scale"])
    return {name: _with_decimals(inner) for name, inner in value.items()}
