"""`streamsim resolve`, on files and on Kafka."""

import csv
import json
import os
import random
import resource
import signal
import time

import pandas as pd
import pytest
from broker import free_ports
from helpers import (
    PEOPLE,
    cli,
    error,
    finish,
    make_records,
    people,
    read_lines,
    summary,
    wait_until,
    write,
)
from kafka_helpers import at, get, messages, send

from streamsim import Resolver, load

ROWS = people(300)
ANN = {"name": "Annabel Leeson", "town": "Leeds", "phone": "0113 496 0001"}


def folded(changes):
    last = {str(change["id"]): change["entity"] for change in changes}
    return {name: entity for name, entity in last.items() if entity}


def stored(state):
    cli("resolve", "--state", state, "--entities", table := state.with_suffix(".csv"))
    return {row["id"]: int(row["entity"]) for row in csv.DictReader(table.read_text().splitlines())}


def mixed_stream(count):
    """Records, with changes, removals and labels among them."""
    rows, chance, stream = people(count), random.Random(0), []
    for n, row in enumerate(rows):
        other = rows[chance.randrange(n + 1)]
        stream.append(row)
        if n % 20 == 5:
            stream.append(other | {"town": "Moved"})
        elif n % 40 == 10:
            stream.append({"op": "d", "before": other, "after": None, "source": {}})
        elif n % 40 == 30 and other is not row:
            stream.append({"left_id": row["id"], "right_id": other["id"], "label": n % 80 == 30})
    return stream


def test_files_in_any_format_give_what_python_does(tmp_path, state):
    resolver = Resolver()
    expected = [change for row in ROWS for change in resolver.add(row["id"], row)]
    pd.DataFrame(ROWS[:100]).to_csv(first := tmp_path / "first.csv", index=False)
    pd.DataFrame(ROWS[100:200]).to_parquet(second := tmp_path / "second.parquet")
    files, out = [first, second, write(tmp_path / "third", ROWS[200:])], tmp_path / "out.jsonl"
    for count in 1, 3, 3:
        result = summary("resolve", *files[:count], "--state", state, "-o", out)
    assert [(line["id"], line["entity"]) for line in read_lines(out)] == expected
    assert folded(read_lines(out)) == stored(state)
    assert (result["records"], result["entities"]) == (300, len(set(stored(state).values())))
    assert summary("inspect", state).items() >= result.items()
    assert "300 records" in cli("inspect", state).stdout
    assert load(state).match(ROWS[0]) == resolver.match(ROWS[0])


def test_a_state_adds_to_any_file_of_changes_and_a_lone_run_replaces_it(tmp_path, state):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    for number, out in enumerate([first, second, first]):
        rows = write(tmp_path / str(number), [{"id": number, "name": "abc"[number] * 9}])
        cli("resolve", rows, "--state", state, "-o", out)
    assert [line["id"] for line in read_lines(first)] == [0, 2]
    cli("resolve", rows, "-o", first)
    assert [line["id"] for line in read_lines(first)] == [2]


def event(op, row, **more):
    before, after = (row, None) if op == "d" else (None, row)
    return {"op": op, "before": before, "after": after, "source": {}} | more


def recorded(key, value):
    return {"topic": "t", "offset": 0, "key": key, "payload": value and json.dumps(value)}


@pytest.mark.parametrize(
    ("add", "remove"),
    [
        (event("c", {"id": 7} | ANN), event("d", {"id": 7})),
        ({"schema": {}, "payload": event("r", {"id": 7} | ANN)}, {"id": "7", "__deleted": "true"}),
        (recorded("7", ANN), recorded("7", None)),
        (
            recorded('{"customer": 7}', {"customer": 7} | ANN),
            recorded('{"customer": 7}', event("d", {})),
        ),
    ],
)
def test_records_come_and_go_and_leave_nothing(add, remove, tmp_path, state):
    changes = cli("resolve", write(tmp_path / "a", [*ROWS[:30], add]), "--state", state, "-o", "-")
    assert "7" in [str(json.loads(line)["id"]) for line in changes.stdout.splitlines()]
    assert load(state).match(ANN, 1)[0][1] > 0.9
    changes = cli("resolve", write(tmp_path / "b", [remove, remove]), "--state", state, "-o", "-")
    assert [json.loads(line)["entity"] for line in changes.stdout.splitlines()] == [None]
    assert not any(b"Leeson" in file.read_bytes() for file in state.iterdir())


def test_a_value_that_debezium_leaves_out_stays_as_it_was(tmp_path, state):
    update = event("u", {"id": 7} | ANN | {"name": "__debezium_unavailable_value"})
    cli("resolve", write(tmp_path / "a", [{"id": 7} | ANN, update]), "--state", state)
    assert b"Leeson" in (store := (state / "resolver.sqlite").read_bytes())
    assert b"unavailable" not in store


def test_bad_records_are_rejected_and_change_nothing(tmp_path, state):
    bad = [ANN, [1], {"left_id": 1, "right_id": 1, "label": 1}]
    bad += [{"left_id": 1, "right_id": 2, "label": "maybe"}, {"id": [1]}]
    good = summary("resolve", write(tmp_path / "good", ROWS[:40]), "--state", tmp_path / "calm")
    dirty = write(tmp_path / "dirty", [*ROWS[:20], *bad, *ROWS[20:40]])
    assert summary("resolve", dirty, "--state", state) == good | {"rejected": len(bad)}
    assert stored(state) == stored(tmp_path / "calm")
    reasons = [line["reason"] for line in read_lines(state / "rejected.jsonl")]
    assert (len(reasons), "--id names" in reasons[0]) == (len(bad), True)


def test_wrong_options_bind_nothing_and_states_are_not_mixed(tmp_path, state):
    table = write(tmp_path / "t", [{"sku": n} | ANN for n in range(5)])
    assert "most records were rejected" in error("resolve", table, "--state", state)
    assert summary("resolve", table, "--state", state, "--id", "sku")["records"] == 5
    assert "started with --threshold 0.5" in error(
        "resolve", table, "--state", state, "--threshold", 0.9
    )
    pairs = write(tmp_path / "pairs", make_records(5))
    assert "records of `resolve`" in error("replay", pairs, "--state", state)
    cli("replay", pairs, "--state", tmp_path / "learner")
    assert "a folder of its own" in error("resolve", table, "--state", tmp_path / "learner")


@pytest.mark.parametrize("review", ["review.csv", "review.xlsx"])
def test_suggested_pairs_come_back_as_labels(review, tmp_path, state):
    cli("resolve", write(tmp_path / "t", ROWS), "--state", state)
    cli("suggest", "--state", state, "-n", 30, "-o", review := tmp_path / review)
    is_csv = review.suffix == ".csv"
    pairs = pd.read_csv(review, dtype=str) if is_csv else pd.read_excel(review, engine="calamine")
    same = pairs.left_id.map(PEOPLE["who"]) == pairs.right_id.map(PEOPLE["who"])
    pairs["label"] = same.map({True: "yes", False: "no"}).where(pairs.index < 25)
    (pairs.to_csv if is_csv else pairs.to_excel)(review, index=False)
    result = summary("resolve", review, "--state", state)
    assert (result["records"], result["labels"], result["rejected"]) == (300, 25, 0)
    entity = stored(state)
    assert (pairs.left_id.map(entity) == pairs.right_id.map(entity))[:25].equals(same[:25])
    again = csv.reader(cli("suggest", "--state", state, "-n", 30).stdout.splitlines())
    assert {tuple(row[:2]) for row in again}.isdisjoint(
        zip(pairs.left_id[:25], pairs.right_id, strict=False)
    )


def records_in(state):
    result = cli("inspect", state, "--json", status=None)
    return 0 if result.exit_code else json.loads(result.stdout)["records"]


def test_a_full_disk_a_kill_and_a_second_process_lose_nothing(tmp_path, state, start):
    stream, out = write(tmp_path / "t", mixed_stream(800)), tmp_path / "out.jsonl"
    cli("resolve", stream, "-o", calm := tmp_path / "calm.jsonl")
    command = "resolve", stream, "--state", state, "-o", out, "--json"

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    assert "cannot write" in finish(start(*command, preexec_fn=little_room), status=1)
    before, daemon = records_in(state), start(*command, "--follow")
    wait_until(lambda: records_in(state) > before)
    assert "is locked" in error(*command)
    daemon.kill()
    daemon.wait()
    cli(*command)
    assert out.read_text() == calm.read_text()


def folded_topic(broker, topic):
    last = {message.key.decode(): message.value for message in messages(broker, topic)}
    return {name: json.loads(value)["entity"] for name, value in last.items() if value}


def test_keys_tombstones_shards_and_metrics(broker, state, start):
    topic, out, (port,) = broker.topic(2), broker.topic(), free_ports(1)
    values = [{name: row[name] for name in row if name != "id"} for row in ROWS[:60]]
    send(broker, topic, [*values, None, None], 2, key=lambda n: str(n % 60).encode())
    flags = "--topic", topic, "--output-topic", out, "--partition", 1, "--metrics-port", port
    daemon = start("resolve", *at(broker), *flags, "--state", state, "--json")
    wait_until(lambda: "streamsim_records 29.0" in get(port, "/metrics")[1])
    for name in "entities", "merges_total", "splits_total", "largest_entity":
        assert f"\nstreamsim_{name} " in get(port, "/metrics")[1]
    assert get(port, "/health")[0] == 200
    assert finish(daemon, signal.SIGTERM)["records"] == 29
    assert folded_topic(broker, out) == (entities := stored(state))
    assert sorted(map(int, entities)) == list(range(3, 60, 2))
    assert {entity // 10**12 for entity in entities.values()} == {1}


@pytest.mark.real_broker
def test_kills_and_a_broker_restart_change_nothing(broker, tmp_path, state, start):
    kills = int(os.environ.get("STREAMSIM_TEST_KILLS", 3))
    topic, out, chance = broker.topic(3), broker.topic(), random.Random(0)
    send(broker, topic, mixed_stream(300 * kills), 3, first_time=int(time.time()) - 10_000)
    command = "resolve", *at(broker), "--topic", topic, "--stop-at-end"
    cli(*command, "--state", tmp_path / "calm")
    command = *command, "--state", state, "--output-topic", out, "--json"
    for kill in range(kills):
        before, daemon = records_in(state), start(*command)
        wait_until(lambda: records_in(state) != before or daemon.poll() is not None)  # noqa: B023
        if kill == kills - 1:
            broker.restart()
        time.sleep(chance.random() / 4)
        daemon.kill()
        assert daemon.wait() == -signal.SIGKILL or kill == kills - 1
    finish(start(*command))
    assert folded_topic(broker, out) == stored(state) == stored(tmp_path / "calm")
