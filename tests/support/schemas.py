"""Pairs in each format of a schema registry, as confluent-kafka's own serializers write them."""

import json

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

FORMATS = "avro", "protobuf", "json"


def avro_record(name, /, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }


def protobuf_pool(*files):
    """Each is a descriptor in text format, or a module of well-known types."""
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        if isinstance(file, str):
            pool.Add(text_format.Parse(file, descriptor_pb2.FileDescriptorProto()))
        else:
            pool.AddSerializedFile(file.DESCRIPTOR.serialized_pb)
    return pool


def protobuf_fields(**kinds):
    return " ".join(
        f'field {{name: "{name}" number: {n} {kind}}}'
        for n, (name, kind) in enumerate(kinds.items(), 1)
    )


def protobuf_class(pool, name):
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def pair_class(names):
    side, numbers = 'type_name: ".shop.Item"', dict.fromkeys(names, "type: TYPE_DOUBLE")
    pair = protobuf_fields(left=side, right=side, label="type: TYPE_INT32")
    item_file, start = f"item{len(names)}.proto", 'syntax: "proto3" package: "shop"'
    pool = protobuf_pool(
        f'name: "{item_file}" {start} message_type {{name: "Item" {protobuf_fields(**numbers)}}}',
        f'name: "pair.proto" {start} dependency: "{item_file}" message_type {{name: "Other"}} '
        f'message_type {{name: "Outer" nested_type {{name: "Pair" {pair}}}}}',
    )
    return protobuf_class(pool, "shop.Outer.Pair")


def pair_serializer(form, registry, names, in_header=False):
    """The items have a schema of their own. In Protobuf, the pair is a nested message."""
    options = {"schema.id.serializer": header_schema_id_serializer} if in_header else {}
    if form == "json":
        return JSONSerializer('{"title": "Pair"}', registry.client, conf=options)
    if form == "avro":
        item = avro_record("Item", **dict.fromkeys(names, "double"))
        version = registry.register("item", {"schema": json.dumps(item)})["version"]
        pair = json.dumps(avro_record("Pair", left="Item", right="Item", label=["null", "int"]))
        schema = Schema(pair + " " * version, "AVRO", [SchemaReference("Item", "item", version)])
        return AvroSerializer(registry.client, schema, conf=options)
    serialize = ProtobufSerializer(kind := pair_class(names), registry.client, options)
    return lambda record, context: serialize(kind(**record), context)


def text_serializer(form, registry, name, fields, in_header):
    """For records that are flat text. It writes only the fields that are named."""
    options = {"schema.id.serializer": header_schema_id_serializer} if in_header else {}
    kind = dict
    if form == "json":
        serialize = JSONSerializer(json.dumps({"title": name}), registry.client, conf=options)
    elif form == "avro":
        schema = json.dumps(avro_record(name, **dict.fromkeys(fields, "string")))
        serialize = AvroSerializer(registry.client, schema, conf=options)
    else:
        own = protobuf_fields(**dict.fromkeys(fields, "type: TYPE_STRING"))
        file = f'name: "{name}.proto" syntax: "proto3" message_type {{name: "{name}" {own}}}'
        kind = protobuf_class(protobuf_pool(file), name)
        serialize = ProtobufSerializer(kind, registry.client, options)
    return lambda row, context: serialize(row and kind(**{n: row[n] for n in fields}), context)


def serialized(serialize, record, topic="topic", field="value", headers=None):
    return serialize(record, SerializationContext(topic, field, [] if headers is None else headers))
