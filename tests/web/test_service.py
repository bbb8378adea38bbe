"""`resolve --http`."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import error, finish, json_lines, read_lines, summary, wait_until, write
from web_helpers import ROWS, client_of

from streamsim import Resolver, load
from streamsim._resolving import resolution
from streamsim._resolving.lookups import excerpt, matches

LAST = ROWS[-1]["id"]


@pytest.fixture
def serve(start, tmp_path, state):
    """Starts a resolver of `ROWS`, and gives its process and a client once it has read them."""
    records = write(tmp_path / "records.jsonl", ROWS)

    def started(*flags, env=None, **options):
        arguments = "resolve", records, "--state", state, "--http", 0, "--json", *flags
        process = start(*arguments, env=os.environ | (env or {}))
        client = client_of(process, **options)
        wait_until(lambda: f"streamsim_records {len(ROWS)}" in client.get("/metrics").text)
        return process, client

    return started


def label(client, left, right, answer):
    return client.post("/labels", json={"left_id": left, "right_id": right, "label": answer})


def test_lookups(serve, state, tmp_path):
    process, client = serve("--follow")
    stored, row = load(state), next(row for row in ROWS if all(row.values()))
    entity, fields = stored.entity(row["id"]), {n: c for n, c in row.items() if n != "id"}
    found = client.post("/match", json=row).json()
    assert [(own["entity"], own["probability"]) for own in found] == [
        (own, round(probability, 6)) for own, probability in stored.match(row)
    ]
    assert found[0]["entity"] == entity and found[0]["probability"] > 0.9
    assert client.get(f"/records/{row['id']}").json() == {
        "id": row["id"],
        "entity": entity,
        "fields": fields,
    }
    odd = fields | {"entity": "own", "born": "", "note": "\ud83d"}
    with (tmp_path / "records.jsonl").open("a") as file:
        file.write(json_lines([odd | {"id": "a/b ?"}]))
    assert wait_until(lambda: client.get("/records/a%2Fb%20%3F").json().get("entity")) == entity
    whole = client.get(f"/entities/{entity}").json()
    assert set(whole["members"]) == {*stored.members(entity), "a/b ?"}
    assert (whole["record"]["entity"], whole["record"]["phone"]) == ("own", row["phone"])
    why = client.get("/explain", params={"left_id": row["id"], "right_id": "a/b ?"}).json()
    assert why["together"] and why["evidence"][0]["weight"] > 0 and "linked" in why["reasons"][0]
    assert client.get("/review/entities", params={"q": "a/b"}).is_success
    assert client.get("/health").text == "ok\n"
    assert "/match" in client.get("/openapi.json").json()["paths"]
    for path in "/records/none", "/entities/99999", f"/explain?left_id={LAST}&right_id=none":
        assert client.get(path).status_code == 404
    assert finish(process, signal.SIGTERM)["records"] == len(ROWS) + 1


def test_a_label_is_committed_before_it_is_answered(serve, state, tmp_path):
    process, client = serve("-o", changes := tmp_path / "changes.jsonl")
    a, b = ROWS[0]["id"], LAST
    before = {client.get(f"/records/{name}").json()["entity"] for name in (a, b)}
    assert label(client, a, "later", False).json() == {"waiting": True}
    assert label(client, a, b, "yes").json() == {"waiting": False}
    process.kill()
    process.wait()
    stored = load(state)
    assert len(before) == 2 and stored.entity(a) == stored.entity(b)
    process, client = serve("-o", changes)
    assert {client.get(f"/entities/{own}").json()["entity"] for own in before} == {stored.entity(a)}
    why = client.get("/explain", params={"left_id": a, "right_id": b}).json()
    assert why["reasons"] == [f"{a} and {b} are labelled a match."]
    assert finish(process, signal.SIGINT)["waiting_labels"] == 1
    told = {own["id"]: own["entity"] for own in read_lines(changes)}
    assert told == {row["id"]: stored.entity(row["id"]) for row in ROWS}


def test_bad_requests_are_refused_by_their_cause(serve, state):
    process, client = serve()
    as_json, large = {"Content-Type": "application/json"}, b'{"a": "%s"}' % (b"x" * 2**20)
    good = json.dumps({"left_id": ROWS[0]["id"], "right_id": LAST, "label": True})
    for path, body, headers, status, cause in [
        ("/match", large, as_json, 413, "limit of 1,048,576"),
        ("/match", iter([large]), as_json, 413, "limit of 1,048,576"),
        ("/match", "{", as_json, 422, "JSON"),
        ("/match", "[NaN]", as_json, 422, "dictionary"),
        ("/match", '{"a":' * 99 + "1" + "}" * 99, as_json, 422, "nested deeper"),
        ("/match", "[" * 99_999, as_json, 400, "parsing the body"),
        ("/match", "{}", {"Content-Type": "text/plain"}, 422, "Content-Type"),
        ("/labels", good.replace("true", '"maybe"'), as_json, 422, "label"),
        ("/labels", good.replace(LAST, ROWS[0]["id"]), as_json, 422, "both its ids"),
        ("/labels", good.replace(LAST, ""), as_json, 422, "an id is"),
        ("/labels", good, as_json | {"Origin": "http://other.example"}, 403, "Origin"),
        ("/labels", good, as_json | {"Origin": "http://127.0.0.1:1"}, 403, "Origin"),
        ("/labels", good, as_json | {"Origin": "null"}, 403, "Origin"),
        ("/labels", good, as_json | {"Host": "other.example:80"}, 403, "Host"),
    ]:
        refusal = client.post(path, content=body, headers=headers)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (status, True), cause
    for headers in {"Host": "localhost.example"}, {"Sec-Fetch-Site": "cross-site"}:
        assert client.get(f"/records/{LAST}", headers=headers).status_code == 403
    assert client.post("/match", json={}).json() == []
    assert "in use" in error("resolve", "--state", state, "--http", client.base_url.port)
    assert finish(process, signal.SIGINT)["labels"] == 0


def test_a_token(serve):
    token = {"Authorization": "Bearer s3cret"}
    _, client = serve(env={"STREAMSIM_HTTP_TOKEN": "s3cret"}, headers=token)
    assert client.get("/health", headers={"Host": "resolver.example"}).is_success
    del client.headers["Authorization"]
    assert client.get("/", auth=("anyone", "s3cret")).is_success
    for given in "", "Bearer wrong", "Basic !", "Bearer None":
        assert client.get("/health", headers={"Authorization": given}).status_code == 401


def test_on_kafka(start, broker, state):
    from kafka_helpers import send

    send(broker, topic := broker.topic(1), ROWS[:30])
    flags = "--bootstrap", broker.address, "--topic", topic, "--state", state, "--http", 0
    client = client_of(start("resolve", *flags))
    wait_until(lambda: "streamsim_records 30" in client.get("/metrics").text)
    assert label(client, ROWS[0]["id"], ROWS[1]["id"], True).is_success
    assert summary("inspect", state)["labels"] == 1 and client.get("/health").is_success


def test_lookups_go_on_during_a_study(stand_in):
    resolver, studied = Resolver(), resolution.studied
    for row in ROWS[:60]:
        resolver.add(row["id"], row)
    own, answers = resolver._resolution, []

    def studying(*arguments):
        with ThreadPoolExecutor() as pool:
            answers.append(pool.submit(matches, own, own.index.fields(0), 1).result(20))
        return studied(*arguments)

    stand_in(resolution, "studied", studying)
    for row in ROWS[60:120]:
        resolver.add(row["id"], row)
    assert answers and all(best[0][1] > 0.9 for best in answers)


def test_lookups_beside_changes_neither_fail_nor_change_anything():
    def changed(resolver):
        for number, row in enumerate(ROWS[20:140]):
            resolver.add(row["id"], row)
            resolver.add(ROWS[number + 1]["id"], ROWS[number + 1] | {"town": "Hull"})
            if number % 3 == 1:
                resolver.remove(ROWS[number]["id"])
        return dict(resolver._resolution.membership.entity)

    def look(own):
        count = 0
        while not done.is_set():
            assert matches(own, fields, 1)[0][1] > 0.9
            count += 1
            assert excerpt(own, range(count))[0](0, 1).evidence
        return count

    watched, alone, done = Resolver(), Resolver(), threading.Event()
    for resolver in watched, alone:
        for row in ROWS[:20]:
            resolver.add(row["id"], row)
    fields = watched._resolution.index.fields(0)
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(look, watched._resolution)
        try:
            entities = changed(watched)
        finally:
            done.set()
    assert looking.result() > 3 and entities == changed(alone)
