"""Avro, Protobuf and JSON Schema, by a registry."""

import base64
import importlib.util
import json
import threading
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from google.protobuf import descriptor_pb2, text_format, timestamp_pb2, wrappers_pb2
from helpers import NAMES, cli, error, make_records, people, read_lines, summary, write
from kafka_helpers import at, producer
from registry import Registry as StandIn
from schemas import (
    FORMATS,
    avro_record,
    pair_serializer,
    protobuf_class,
    protobuf_fields,
    protobuf_pool,
    serialized,
    text_serializer,
)

from streamsim.connectors import iter_kafka
from streamsim.connectors._base.errors import InputError
from streamsim.connectors._kafka.health import Health
from streamsim.connectors._kafka.registry import Registry

RECORDS = make_records(120)


@pytest.fixture
def registry():
    with closing(StandIn()) as started:
        yield started


def client(registry):
    return Registry(registry.url, Health(), threading.Event())


def produce(broker, topic, entries):
    """Each has a serializer and a record, and may have the same for its key."""
    with producer(broker, enable_idempotence=False) as sender:
        for serialize, record, *of_key in entries:
            headers = []
            key = serialized(*of_key, topic, "key", headers) if of_key else None
            value = serialized(serialize, record, topic, "value", headers)
            sender.send(topic, value, key, headers, partition=0)
        sender.flush()


@pytest.mark.parametrize("form", FORMATS)
def test_pairs_give_the_model_of_their_json(form, registry, broker, tmp_path, state):
    """Half-way the schema gains a feature, and its id moves to a header."""
    early = [r | {s: {n: r[s][n] for n in "abc"} for s in ("left", "right")} for r in RECORDS[:60]]
    expected = summary("replay", write(tmp_path / "json", early + RECORDS[60:]))["model_sha256"]
    old, new = pair_serializer(form, registry, "abc"), pair_serializer(form, registry, NAMES, True)
    produce(
        broker,
        topic := broker.topic(),
        [*((old, r) for r in early), *((new, r) for r in RECORDS[60:])],
    )
    consume = "consume", *at(broker), "--topic", topic, "--stop-at-end"
    if form != "json":
        assert "need --schema-registry" in error(*consume)
    consume = *consume, "--schema-registry", registry.url
    assert summary(*consume, "--state", state, "--journal")["model_sha256"] == expected
    if broker.real:
        worker = summary(*consume, "--group", topic, "--state-topic", f"{topic}-state")
        assert worker["partitions"][0]["model_sha256"] == expected
    options = {"kafka": broker.settings, "stop_at_end": True, "schema_registry": registry.url}
    assert [y for _, y in iter_kafka(broker.address, topic, **options)] == [
        r["label"] for r in RECORDS
    ]
    registry.failures = [500] * 100
    assert summary("replay", state / "journal")["model_sha256"] == expected


@pytest.mark.parametrize(("form", "in_header"), [*((f, False) for f in FORMATS), ("avro", True)])
def test_records_and_keys_give_the_entities_of_their_json(
    form, in_header, registry, broker, tmp_path
):
    rows = people(80)
    value = text_serializer(form, registry, "Person", rows[0].keys() - {"id"}, in_header)
    key = text_serializer(form, registry, "Key", ["id"], in_header)
    entries = [*((value, row, key, row) for row in rows), (value, None, key, rows[0])]
    produce(broker, topic := broker.topic(), entries)
    flags = "--topic", topic, "--stop-at-end", "--schema-registry", registry.url
    as_json = write(tmp_path / "json", [*rows, rows[0] | {"__deleted": "true"}])
    expected = cli("resolve", as_json, "-o", "-").stdout
    assert cli("resolve", *at(broker), *flags, "-o", "-").stdout == expected


def test_what_cannot_be_decoded_is_rejected_and_an_outage_is_not(registry, broker, state):
    serialize = pair_serializer("avro", registry, NAMES)
    good = serialized(serialize, RECORDS[0])
    bad = [b"\0\0\0\0\x63" + good[5:], good[:-9], good + b"x"]
    entries = [(serialize, record) for record in RECORDS[:20]]
    produce(broker, topic := broker.topic(), entries + [(lambda own, _: own, b) for b in bad])
    registry.failures = [503, 429, 500]
    flags = "--topic", topic, "--stop-at-end", "--schema-registry", registry.url, "--state", state
    result = cli("consume", *at(broker), *flags, "--json")
    assert (json.loads(result.stdout)["learned"], registry.failures) == (20, [])
    assert "waiting for the schema registry" in result.stderr
    unknown, short, long = (line["reason"] for line in read_lines(state / "rejected.jsonl"))
    assert "schema 99 cannot be used: the schema registry does not have it" in unknown
    assert ("does not fit schema" in short, "bytes after its end" in long) == (True, True)


def test_secrets_a_wrong_address_and_a_missing_extra(registry, monkeypatch, tmp_path):
    message = serialized(pair_serializer("avro", registry, NAMES), RECORDS[0])
    with pytest.raises(InputError, match="does not answer as one should"):
        Registry(f"{registry.url}/wrong", Health(), threading.Event()).to_json(message)
    registry.credentials = "ann:hunter2"
    secret = write(tmp_path / "secret", "ann:hunter3\n")
    monkeypatch.setenv("STREAMSIM_SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO_FILE", str(secret))
    with pytest.raises(InputError, match="refuses this user") as refusal:
        client(registry)
    assert "hunter" not in str(refusal.value)
    write(secret, "ann:hunter2\n")
    assert json.loads(client(registry).to_json(message)) == RECORDS[0]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "fastavro")
    with pytest.raises(InputError, match=r"streamsim\[avro\]"):
        client(registry).to_json(message)


def test_a_web_page_or_a_wrong_oauth_secret_is_not_waited_on(registry, monkeypatch):
    with pytest.raises(InputError, match="does not answer as one should"):
        Registry(f"{registry.url}/page", Health(), threading.Event())
    oauth = {"CREDENTIALS_SOURCE": "OAUTHBEARER", "ISSUER_ENDPOINT_URL": f"{registry.url}/token"}
    for name in "CLIENT_ID", "CLIENT_SECRET", "SCOPE", "LOGICAL_CLUSTER", "IDENTITY_POOL_ID":
        oauth[name] = "wrong"
    for name, value in oauth.items():
        monkeypatch.setenv(f"STREAMSIM_SCHEMA_REGISTRY_BEARER_AUTH_{name}", value)
    with pytest.raises(InputError, match="refuses this user"):
        client(registry)


def test_a_union_of_references_is_read_and_asked_for_by_its_subject(registry):
    kinds = [avro_record(name, text="string") for name in ("Came", "Went")]
    references = [{"name": k["name"], "subject": k["name"], "version": 1} for k in kinds]
    for kind in kinds:
        registry.register(kind["name"], {"schema": json.dumps(kind)})
    registry.register("t-value", {"schema": '["Came", "Went"]', "references": references})
    assert json.loads(client(registry).to_json(b"\0\0\0\0\3\2\4hi", "t-value")) == {"text": "hi"}
    assert any(path.startswith("/schemas/ids/3?subject=t-value") for path in registry.asked)


@pytest.mark.parametrize("file", ["api/field_behavior", "type/phone_number", "type/decimal"])
def test_googles_own_files_need_not_be_in_the_registry(file, registry):
    text = f'name: "a.proto" syntax: "proto3" dependency: "google/{file}.proto" message_type '
    text += f'{{name: "Row" {protobuf_fields(text="type: TYPE_STRING")}}}'
    schema = text_format.Parse(text, descriptor_pb2.FileDescriptorProto()).SerializeToString()
    registry.register("t", {"schema": base64.b64encode(schema).decode(), "schemaType": "PROTOBUF"})
    assert json.loads(client(registry).to_json(b"\0\0\0\0\1\0\n\2hi")) == {"text": "hi"}


def test_a_stop_is_heard_while_the_registry_is_down(registry):
    reader = Registry(registry.url, Health(), stop := threading.Event())
    registry.failures = [503]
    stop.set()
    with pytest.raises(InterruptedError):
        reader.to_json(b"\0\0\0\0\1x")


def test_the_types_of_avro(registry):
    schema = avro_record(
        "All",
        choice=["null", "string", "double"],
        colour={"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]},
        sizes={"type": "map", "values": "int"},
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        free=avro_record("VariableScaleDecimal", scale="int", value="bytes"),
        seen={"type": "long", "logicalType": "timestamp-millis"},
        born={"type": "int", "logicalType": "date"},
    )
    plain = {"choice": None, "colour": "BLUE", "sizes": {"a": 1}}
    record = plain | {"price": Decimal("19.99"), "free": {"scale": 1, "value": b"\xff"}}
    record |= {"seen": datetime(2026, 3, 1, 9, tzinfo=UTC), "born": date(1990, 5, 2)}
    serialize, to_json = (
        AvroSerializer(registry.client, json.dumps(schema)),
        client(registry).to_json,
    )
    rest = {"price": 19.99, "free": -0.1, "seen": "2026-03-01T09:00:00Z", "born": "1990-05-02"}
    assert json.loads(to_json(serialized(serialize, record))) == plain | rest
    assert b"NaN" in to_json(serialized(serialize, record | {"choice": float("nan")}))


def test_the_types_of_protobuf(registry):
    entry = protobuf_fields(key="type: TYPE_INT32", value="type: TYPE_DOUBLE")
    fields = protobuf_fields(
        zero="type: TYPE_INT64",
        no="type: TYPE_BOOL",
        colour='type_name: ".Colour"',
        sizes='label: LABEL_REPEATED type_name: ".All.SizesEntry"',
        vector="label: LABEL_REPEATED type: TYPE_DOUBLE",
        seen='type_name: ".google.protobuf.Timestamp"',
        boxed='type_name: ".google.protobuf.Int32Value"',
        unset="type: TYPE_INT32 proto3_optional: true oneof_index: 0",
    )
    known = 'dependency: ["google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]'
    file = f"""name: "all.proto" syntax: "proto3" {known}
        enum_type {{name: "Colour" value {{name: "RED" number: 0}}}}
        message_type {{name: "All" {fields} oneof_decl {{name: "_unset"}}
            nested_type {{name: "SizesEntry" {entry} options {{map_entry: true}}}}}}"""
    kind = protobuf_class(protobuf_pool(timestamp_pb2, wrappers_pb2, file), "All")
    message = kind(sizes={7: 0.5}, vector=[1, 2], seen={"seconds": 60}, boxed={"value": 0})
    data = serialized(ProtobufSerializer(kind, registry.client), message)
    assert json.loads(client(registry).to_json(data)) == {
        **{"zero": 0, "no": False, "colour": "RED", "sizes": {"7": 0.5}, "vector": [1, 2]},
        **{"seen": "1970-01-01T00:01:00Z", "boxed": 0, "unset": None},
    }
    for body in b"\x02\x08", b"\x01", b"\xff" * 200, b"\0\x2a\xff\xff\xff\xff\x07":
        with pytest.raises(ValueError, match="does not fit schema"):
            client(registry).to_json(data[:5] + body)


HUGE = b"\xfe\xff\xff\xff\xff\xff\xff\xff\x3f"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("string", HUGE + b"abc"),
        ({"type": "array", "items": "double"}, HUGE + bytes(16)),
        ({"type": "map", "values": "null"}, HUGE + bytes(16)),
        ({"type": "array", "items": "null"}, HUGE),
        ({"type": "array", "items": avro_record("Empty")}, HUGE),
        (["null", "Bomb"], b"\x02" * 300_000),
    ],
    ids=range(6),
)
def test_a_message_that_claims_too_much_is_rejected(kind, body, registry):
    registry.register("bomb", {"schema": json.dumps(avro_record("Bomb", inner=kind))})
    with pytest.raises(ValueError, match="schema 1"):
        client(registry).to_json(b"\0\0\0\0\1" + body)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy"])
def test_an_avro_file_replays_as_its_json_does(codec, tmp_path, state):
    item = avro_record("Item", **dict.fromkeys(NAMES, "double"))
    with (path := tmp_path / "pairs.avro").open("wb") as file:
        schema = avro_record("Pair", left=item, right="Item", label="int")
        fastavro.writer(file, schema, RECORDS, codec, sync_interval=2000)
    assert summary("replay", path) == summary("replay", write(tmp_path / "json", RECORDS))
    cut = write(tmp_path / "cut.avro", path.read_bytes()[:-100])
    assert "cannot be read as Avro to its end" in error("replay", cut, "--state", state)
    assert 60 < summary("inspect", state)["learned"] < 120
