"""Each change of a database reaches its own record."""

import base64
import json
from contextlib import closing

import pytest
from helpers import cli, error, read_lines, summary, wait_until, write
from kafka_helpers import at, messages, send

from streamsim._resolving.store import Store

ADA, BEN, CAL = ({"name": name} for name in ("Ada Whitlock", "Benedict Osei", "Cal Fujimoto"))
LEFT_OUT = "__debezium_unavailable_value"


def message(key, value, topic="db.people", **headers):
    """As kcat records one."""
    key, value = (None if own is None else json.dumps(own) for own in (key, value))
    listed = [own for name, value in headers.items() for own in (name, json.dumps(value))]
    return {"topic": topic, "offset": 0, "key": key, "payload": value, "headers": listed}


def event(op, row=None):
    before, after = (row, None) if op == "d" else (None, row)
    return {"op": op, "before": before, "after": after, "source": {}}


def change(op, key, row=None, **more):
    return message(key, event(op, key and key | (row or {})), **more)


def held(state):
    with closing(Store.for_reading(state / "resolver.sqlite")) as store:
        return {name: fields for name, fields, _ in store.records()}


@pytest.fixture(params=["one run", "a run for each"])
def resolved(request, tmp_path, state):
    def run(*lines):
        runs = [list(lines)] if request.param == "one run" else [[line] for line in lines]
        for number, own in enumerate(runs):
            cli("resolve", write(tmp_path / f"{number}.jsonl", own), "--state", state)
        assert not (state / "rejected.jsonl").exists()
        return held(state)

    return run


def test_a_composite_key(resolved):
    north, south, east = ({"region": own, "id": 1} for own in ("north", "south", "east"))
    lines = change("c", north, ADA), change("c", south, BEN), change("c", east, CAL)
    gone = change("d", east), message(east, None)
    assert resolved(*lines, *gone) == {"north|1": ADA, "south|1": BEN}


def test_an_id_that_is_not_the_key(resolved):
    """The deleted row's id is filled with a zero. Another row's id is changed."""
    rows = enumerate([ADA | {"id": 0}, BEN | {"id": 8}, CAL | {"id": 2}], 1)
    lines = [change("r", {"pk": pk}, row) for pk, row in rows]
    lines += [change("d", {"pk": 2}, {"id": 0}), message({"pk": 2}, None)]
    found = resolved(*lines, change("u", {"pk": 3}, CAL | {"id": 9}))
    assert {name: own["name"] for name, own in found.items()} == {0: ADA["name"], 9: CAL["name"]}


@pytest.mark.parametrize("is_of_table", [False, True])
def test_a_key_that_records_share_removes_only_the_id(is_of_table, resolved):
    def line(op, row):
        if is_of_table:
            return message({"shop": "north"}, event(op, row))
        return message("north", row | {"__deleted": op == "d"})

    lines = line("c", ADA | {"id": 1}), line("c", BEN | {"id": 2}), line("u", CAL | {"id": 1})
    assert resolved(*lines, line("d", {"id": 2}), line("d", {"id": 2})) == {1: CAL}


def typed(row, **fields):
    """With the schema that Connect's JSON converter adds."""
    return {"type": "struct", "fields": [own | {"field": n} for n, own in fields.items()]}, row


def with_schema(schema, payload):
    return {"schema": schema, "payload": payload}


@pytest.mark.parametrize("is_flattened", [False, True])
def test_a_decimal_key_and_a_date(is_flattened, resolved):
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}
    kinds = {"id": decimal | {"type": "bytes"}}
    kinds["born"] = {"type": "int32", "name": "io.debezium.time.Date"}

    def line(op, number, row):
        key = {"id": base64.b64encode(bytes([number])).decode()}
        schema, value = typed(key | row, **kinds)
        if not is_flattened:
            schema, value = typed(event(op, value), before=schema, after=schema)
        value = None if is_flattened and op == "d" else with_schema(schema, value)
        return message(with_schema(*typed(key, id=kinds["id"])), value)

    lines = line("c", 3, ADA), line("c", 4, BEN | {"born": 366}), line("d", 3, {})
    assert resolved(*lines) == {4: BEN | {"born": "1971-01-02"}}


def test_truncation_empties_its_own_table_and_notices_are_no_records(resolved):
    other = change("c", {"id": 7}, CAL, topic="db.others")
    beat = message({"serverName": "db"}, {"ts_ms": 1}, topic="heartbeat.db")
    lines = change("c", {"id": 1}, ADA), other, change("t", None), beat, change("m", None)
    assert resolved(*lines, change("c", {"id": 2}, BEN)) == {2: BEN, 7: CAL}


def test_large_values_that_are_left_out_stay_also_when_the_key_changes(resolved):
    large = {"notes": "long text", "tags": ["red", "blue"], "photo": "q6ur"}
    blanks = {"notes": LEFT_OUT, "tags": [LEFT_OUT]}
    blanks["photo"] = base64.b64encode(LEFT_OUT.encode()).decode()
    found = resolved(
        change("c", {"id": 1}, ADA | large),
        change("c", {"id": 9}, BEN | large),
        change("u", {"id": 1}, CAL | blanks),
        change("d", {"id": 1}, **{"__debezium.newkey": {"id": 5}}),
        message({"id": 1}, None),
        change("c", {"id": 5}, BEN | blanks, **{"__debezium.oldkey": {"id": 1}}),
    )
    assert found == {5: found[9], 9: found[9]}
    assert found[5]["notes"] == "long text"


def test_a_row_of_a_table_of_labels_is_a_label_and_can_be_taken_back(tmp_path, state):
    lines = [change("r", {"id": n}, row) for n, row in enumerate([ADA, BEN, CAL], 1)]
    lines += [change("c", {"id": 1}, {"left_id": 2, "right_id": 3, "label": True}, topic="labels")]
    assert summary("resolve", write(tmp_path / "a", lines), "--state", state)["entities"] == 2
    gone = [change("d", {"id": 1}, topic="labels"), message({"id": 1}, None, topic="labels")]
    result = summary("resolve", write(tmp_path / "b", gone), "--state", state)
    assert [result[own] for own in ("records", "entities", "labels")] == [3, 3, 0]


def test_mongodb(resolved):
    def line(op, number, row=None):
        name = {"$oid": f"{number:024x}"}
        value = event("c", row and json.dumps({"_id": name} | row)) | {"op": op}
        return message({"id": json.dumps(name)}, value)

    (name, fields), *others = resolved(line("c", 1, ADA), line("c", 2, BEN), line("d", 1)).items()
    assert (name, fields["name"], others) == (f"{2:024x}", BEN["name"], [])


def test_a_tombstone_removes_what_came_under_its_key(resolved):
    lines = message("Struct{id=7}", ADA | {"id": 7}), message(7, BEN | {"id": 8})
    assert resolved(*lines, message("Struct{id=7}", None), message(8, None)) == {8: BEN}


def test_files_whose_equal_ids_are_unlike_records(tmp_path, state):
    shop = write(tmp_path / "shop.csv", "id,name\n1,Ada Whitlock\n")
    site = write(tmp_path / "site.csv", "id,name\n1,Benedict Osei\n")
    assert "--ids separate" in error("resolve", shop, site, "--state", tmp_path / "stopped")
    assert BEN not in held(tmp_path / "stopped").values()
    assert summary("resolve", shop, site, "--ids", "shared")["records"] == 1
    cli("resolve", shop, site, "--ids", "separate", "--state", state)
    assert held(state) == {"shop:1": ADA, "site:1": BEN}
    assert "would rename" in error("resolve", shop, "--ids", "shared", "--state", state)


def test_a_file_of_updates_may_rewrite_a_record(tmp_path, state):
    cli("resolve", write(tmp_path / "a.csv", "id,name\n1,Ada\n2,Ben\n3,Cal\n"), "--state", state)
    later = write(tmp_path / "b.csv", "id,name\n1,Zoe\n2,Ben Osei\n3,Cal Fujimoto\n")
    cli("resolve", later, "--state", state)
    assert held(state)["1"] == {"name": "Zoe"}


def test_a_capitalised_deletion_and_half_an_emoji(tmp_path):
    text = "id,name,__deleted\na,Ada,False\nb,Ben,False\na,Ada,True\n"
    assert summary("resolve", write(tmp_path / "rows.csv", text))["records"] == 1
    result = summary(
        "resolve", write(tmp_path / "half", [{"id": "x\ud83d"} | ADA, {"id": 1} | BEN])
    )
    assert (result["records"], result["rejected"]) == (1, 1)


def resolve_topic(broker, topic, state, *flags):
    return "resolve", *at(broker), "--topic", topic, "--stop-at-end", "--state", state, *flags


def test_keys_of_kafkas_long_serializer(broker, state):
    keys = [number.to_bytes(8) for number in (1, 300, 1)]
    send(broker, topic := broker.topic(), [ADA, BEN, None], key=keys.__getitem__)
    cli(*resolve_topic(broker, topic, state))
    assert held(state) == {300: BEN}


def test_a_tombstone_that_was_compacted_away_stops_the_resolver(broker, state, tmp_path):
    if not broker.real:
        pytest.skip("the mock broker does not compact")
    quick = {"delete_retention_ms": 100, "segment_ms": 100, "min_cleanable_dirty_ratio": 0.001}
    topic = broker.topic(cleanup_policy="compact", **quick)
    send(broker, topic, [ADA, BEN], key=[b"a", b"b"].__getitem__)
    cli(*resolve_topic(broker, topic, state))
    send(broker, topic, [None], key=lambda _: b"a")

    def is_dropped():
        send(broker, topic, [CAL], key=lambda _: b"c")
        return b"a" not in [own.key for own in messages(broker, topic)]

    wait_until(is_dropped)
    assert "tombstones may have been missed" in error(*resolve_topic(broker, topic, state))
    cli(*resolve_topic(broker, topic, tmp_path / "new", "-o", out := tmp_path / "out.jsonl"))
    assert [line["id"] for line in read_lines(out)] == ["b", "c"]
