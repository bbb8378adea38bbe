"""Protobuf, through its own runtime."""

import base64
import functools
import importlib
import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  It loads the well-known types.
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from .._base.errors import InputError
from .as_json import Reader, decimal_of

Convert = Callable[[Any], Any]

_MOST_NESTED = 32  # Kinds of message, each declared within the last.


def reader_for(files: Sequence[tuple[str, str]]) -> Reader:
    """Each has a name and a serialized descriptor. The last is that of the values."""
    pool, added = descriptor_pool.DescriptorPool(), set[str]()

    def add(file: Any) -> None:
        for name in file.dependency:
            if name not in added:
                if re.fullmatch(r"google/(protobuf|type|api|rpc)/\w+\.proto", name):
                    importlib.import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
                well_known = descriptor_pool.Default().FindFileByName(name).serialized_pb
                add(descriptor_pb2.FileDescriptorProto.FromString(well_known))
        pool.Add(file)
        added.add(file.name)

    for name, text in files:
        if not text.isascii() or " " in text:
            raise InputError("the schema registry does not give Protobuf schemas serialized")
        file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text))
        file.name = name
        if name not in added:
            add(file)

    @functools.lru_cache(100)
    def kind_at(indexes: tuple[int, ...]) -> tuple[Any, Convert]:
        names, within = [file.package], file.message_type
        for index in indexes:
            names, within = [*names, within[index].name], within[index].nested_type
        descriptor = pool.FindMessageTypeByName(".".join(filter(None, names)))
        return message_factory.GetMessageClass(descriptor), _converter(descriptor)

    def value_of(body: bytes) -> Any:
        indexes, start = ((0,), 1) if body[0] == 0 else _indexes(body)
        kind, convert = kind_at(indexes)
        return convert(kind.FromString(body[start:]))

    return value_of


def _indexes(body: bytes) -> tuple[tuple[int, ...], int]:
    """The path to a message's kind within its schema, after a count, and where that ends."""
    numbers: list[int] = []
    value = shift = 0
    for end, byte in enumerate(body[: 5 * _MOST_NESTED], 1):
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            if value % 2:  # In zigzag encoding, a negative number.
                break
            numbers.append(value // 2)
            value = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]), end
    raise ValueError("it does not say which of its schema's messages it is")


@functools.lru_cache(1000)
def _converter(descriptor: Any) -> Convert:
    """A zero is not on the wire, and is still a value. A field that may be unset is then None."""
    name = descriptor.full_name
    if name == "confluent.type.Decimal":
        return lambda own: decimal_of(own.value, own.scale)
    if name == "google.type.Date":
        return lambda own: f"{own.year:04}-{own.month:02}-{own.day:02}"
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return attrgetter("value")
    if name.startswith("google.protobuf.") and name != "google.protobuf.Any":
        return json_format.MessageToDict  # type: ignore[no-any-return]
    names, getters = [f.name for f in descriptor.fields], list(map(_getter, descriptor.fields))
    return lambda message: dict(zip(names, [get(message) for get in getters], strict=True))


def _getter(field: Any) -> Convert:
    get = attrgetter(name := field.name)
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    convert = _of_value(field.message_type.fields_by_name["value"] if is_map else field)
    if is_map:
        return lambda message: {str(k): convert(v) for k, v in sorted(get(message).items())}
    if field.is_repeated:
        return lambda message: list(
            get(message) if convert is _same else map(convert, get(message))
        )
    if field.has_presence:
        return lambda message: convert(get(message)) if message.HasField(name) else None
    return get if convert is _same else lambda message: convert(get(message))


def _same(value: Any) -> Any:
    return value


def _of_value(field: Any) -> Convert:
    if kind := field.message_type:  # It is looked up later, since it may hold itself.
        return lambda message: _converter(kind)(message)
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    return _same
