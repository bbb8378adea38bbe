"""Resent messages keep their order, and neither compaction nor a quota stops a run."""

import threading
from types import SimpleNamespace

from helpers import cli, make_records, summary
from kafka import errors
from kafka.protocol.admin.client_quotas import AlterClientQuotasRequest
from kafka_helpers import at, messages, send

from streamsim.connectors._kafka import publisher, source
from streamsim.connectors._kafka.health import Health


def test_a_resend_leaves_each_keys_newest_value_last(stand_in):
    stored, faults = [], [errors.KafkaTimeoutError()]

    def sent(value, **_):
        fault = faults.pop() if faults else None
        stored.extend([] if fault else [value])
        return SimpleNamespace(succeeded=lambda: not fault, failed=lambda: fault, exception=fault)

    producer = SimpleNamespace(send=sent, flush=lambda _: None)
    stand_in(publisher, "close", lambda _: None)
    clients = SimpleNamespace(producer=lambda: producer)
    own = publisher.Publisher(clients, Health(), threading.Event())
    for value, key in (b"older", b"a"), (b"other", b"b"), (b"newer", b"a"):
        own.send("topic", value, key)
    own.flush()
    assert stored == [b"other", b"newer", b"older", b"newer"]


def test_compacted_outputs_take_records_that_have_no_key(broker):
    topic = broker.topic()
    scores, rejected = (broker.topic(cleanup_policy="compact") for _ in range(2))
    records = make_records(20)
    send(broker, topic, [*records, b"oops", b"oops", records[0] | {"label": None}])
    outputs = "--output-topic", scores, "--rejected-topic", rejected
    cli("consume", *at(broker), "--topic", topic, "--stop-at-end", *outputs)
    assert (len(messages(broker, scores)), len(messages(broker, rejected))) == (1, 2)


def test_a_fetch_quota_is_no_outage(broker, monkeypatch):
    topic, entry = broker.topic(), AlterClientQuotasRequest.EntryData
    limit = entry(
        entity=[entry.EntityData(entity_type="client-id", entity_name=topic)],
        ops=[entry.OpData(key="consumer_byte_rate", value=20_000.0, remove=False)],
    )
    with broker.admin() as admin:
        request = AlterClientQuotasRequest(entries=[limit], validate_only=False)
        admin._manager.run(admin._send_request_to_controller, request)
    send(broker, topic, make_records(1500))
    faults = []
    monkeypatch.setattr(Health, "failing", lambda _, error: faults.append(error))
    monkeypatch.setattr(source, "PATIENCE_MS", 1500)
    monkeypatch.setattr(source, "PROBE_SECONDS", 0.2)
    options = "--topic", topic, "--stop-at-end", "--kafka", f"client_id={topic}"
    assert (summary("consume", *at(broker), *options)["learned"], faults) == (1500, [])
