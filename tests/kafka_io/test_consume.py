"""The lone daemon: nothing lost and nothing learned twice, on a real broker."""

import json
import random
import signal
import socket
import threading
import time
from datetime import UTC, datetime

import pytest
from broker import PASSWORD, USER, free_ports
from helpers import (
    cli,
    contents,
    error,
    finish,
    learned,
    make_blobs,
    make_records,
    read_lines,
    summary,
    wait_until,
    write,
)
from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError
from kafka.net.transport import KafkaSSLTransport
from kafka_helpers import add_partitions, at, get, messages, producer, send

from streamsim import load
from streamsim._engine import snapshot_queue
from streamsim.connectors import iter_kafka
from streamsim.connectors._base.errors import InputError
from streamsim.connectors._kafka.clients import Clients, close

RECORDS = make_records(300, ids=True)
real = pytest.mark.real_broker


@pytest.fixture
def topic(broker):
    return broker.topic()


@pytest.fixture
def consume(broker, topic, state):
    """The start of a command that consumes the test's topic into its state."""
    return "consume", *at(broker), "--topic", topic, "--state", state


@pytest.fixture
def replayed(tmp_path):
    return lambda records: summary("replay", write(tmp_path / "replayed", records))["model_sha256"]


def test_produce_then_consume_gives_the_model_of_a_replay(
    broker, topic, consume, tmp_path, replayed
):
    file = write(tmp_path / "pairs", RECORDS[:200])
    assert summary("produce", file, *at(broker), "--topic", topic, "--partition", 0) == {
        "sent": 200,
        "rejected": 0,
    }
    assert summary(*consume, "--stop-at-end")["model_sha256"] == replayed(RECORDS[:200])
    for codec, first in ("gzip", 200), ("snappy", 225), ("lz4", 250), ("zstd", 275):
        send(broker, topic, RECORDS[first : first + 25], compression_type=codec)
    assert summary(*consume, "--stop-at-end")["model_sha256"] == replayed(RECORDS)
    stream = list(iter_kafka(broker.address, topic, stop_at_end=True, kafka=broker.settings))
    assert [(pair["left"], y) for pair, y in stream] == [
        (record["left"], record["label"]) for record in RECORDS
    ]


@real
def test_twenty_kills_over_three_partitions(broker, state, start):
    topic, scores = broker.topic(3), broker.topic()
    records = make_records(21_000)
    records[::100] = [record | {"label": None} for record in records[::100]]
    records[1::500] = [b"broken"] * 42
    command = (
        "consume",
        *at(broker),
        "--topic",
        topic,
        "--state",
        state,
        "--journal",
        "--output-topic",
        scores,
    )
    command += (
        "--checkpoint-every",
        300,
        "--snapshot-every",
        700,
        "--window",
        200,
        "--kafka",
        "max_poll_records=60",
    )
    chance = random.Random(0)

    def journal_size():
        return sum(path.stat().st_size for path in state.glob("journal/*.jsonl"))

    for kill in range(20):
        send(broker, topic, records[1050 * kill : 1050 * (kill + 1)], partitions=3)
        before, process = journal_size(), start(*command)
        wait_until(lambda before=before: journal_size() != before)
        time.sleep(chance.uniform(0, 0.12))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    result = summary(*command, "--stop-at-end")
    assert (result["learned"], result["scored"], result["rejected"]) == (20_748, 210, 42)
    assert summary("replay", state / "journal") == result
    applied = [
        (entry["partition"], entry["offset"])
        for entry in read_lines(state / "journal/00000001.jsonl")
    ]
    assert sorted(applied) == [
        (partition, offset) for partition in range(3) for offset in range(7000)
    ]
    assert len(read_lines(state / "rejected.jsonl")) == 42
    published = [json.loads(message.value) for message in messages(broker, scores)]
    assert len({(score["partition"], score["offset"]) for score in published}) == 210


@real
@pytest.mark.parametrize("trouble", ["restart", "freeze"])
def test_an_outage_is_reported_and_waited_out(
    broker, topic, consume, state, start, replayed, trouble
):
    (port,), scores = free_ports(1), broker.topic()
    send(broker, topic, [*RECORDS[:150], RECORDS[0] | {"label": None}])
    daemon = start(
        *consume,
        "--metrics-port",
        port,
        "--checkpoint-seconds",
        0.1,
        "--output-topic",
        scores,
        "--json",
    )
    wait_until(lambda: learned(state) == 150 and get(port, "/health")[0] == 200)

    def notice():
        wait_until(lambda: get(port, "/health")[0] == 503)
        assert "streamsim_healthy 0.0" in get(port, "/metrics")[1]

    getattr(broker, trouble)(notice)
    send(broker, topic, [*RECORDS[150:], RECORDS[0] | {"label": None}])
    wait_until(lambda: learned(state) == 300 and get(port, "/health")[0] == 200)
    metrics = get(port, "/metrics")[1]
    assert "streamsim_learned_total 300.0" in metrics
    assert "streamsim_recent_log_loss" in metrics
    assert "streamsim_recent_positive_rate" in metrics
    assert finish(daemon, signal.SIGTERM)["model_sha256"] == replayed(RECORDS)
    assert {json.loads(message.value)["offset"] for message in messages(broker, scores)} == {
        150,
        301,
    }


@real
def test_mistakes_at_the_start_are_one_line_errors(broker, topic, consume, state):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{deaf.getsockname()[1]}"
        for flags, cause in [
            (["--bootstrap", nowhere], f"cannot reach Kafka at {nowhere}"),
            (["--topic", "typo"], "no topic 'typo'"),
            (["--output-topic", "typo"], "no topic 'typo'"),
            (["--output-topic", topic], "feed itself"),
            (["--partition", 5], "no partition 5"),
            (["--kafka", "enable.auto.commit=true"], "streamsim's own"),
            (["--kafka", "fetch_max_bytes=lots"], "takes a number"),
        ]:
            (line,) = cli(*consume, *flags, status=2).stderr.splitlines()
            assert cause in line
    assert not state.exists()


@real
def test_sasl_over_tls_with_the_secret_nowhere_but_its_file(
    broker, topic, consume, state, tmp_path, monkeypatch
):
    send(broker, topic, RECORDS)
    settings = 'security_protocol = "SASL_SSL"\nsasl_mechanism = "PLAIN"\n'
    settings += f'ssl_cafile = "{broker.certificate}"'
    config = write(tmp_path / "config.toml", f"[kafka]\n{settings}\n")
    command = (
        *consume,
        "--bootstrap",
        broker.secure_address,
        "--config",
        config,
        "--stop-at-end",
        "--journal",
    )
    monkeypatch.setenv("STREAMSIM_KAFKA_SASL_PLAIN_USERNAME", USER)
    monkeypatch.setenv(
        "STREAMSIM_KAFKA_SASL_PLAIN_PASSWORD_FILE", str(write(tmp_path / "secret", "mistaken\n"))
    )
    (line,) = cli(*command, status=2).stderr.splitlines()
    assert "authentication failed" in line
    assert "mistaken" not in line
    write(tmp_path / "secret", PASSWORD + "\n")
    output = (
        cli(*command).output
        + cli("inspect", state).output
        + cli("report", state, "-o", state / "r.html").output
    )
    assert learned(state) == 300
    assert PASSWORD.encode() not in output.encode() + b"".join(contents(state).values())


@real
def test_a_refusal_is_heard_though_the_broker_has_hung_up_by_then(broker, stand_in):
    """On a busy machine, the refusal of a password and the end of the connection come together."""
    receive = KafkaSSLTransport._sock_recv
    stand_in(KafkaSSLTransport, "_sock_recv", lambda own: time.sleep(0.25) or receive(own))
    settings = {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": str(broker.certificate),
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": USER,
        "sasl_plain_password": "mistaken",
    }
    clients = Clients(broker.secure_address, {})
    clients.settings |= settings
    with pytest.raises(InputError, match="authentication failed"):
        clients.check(["any"])


def test_failed_and_closed_clients_leave_no_threads(broker):
    before = threading.active_count()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        unreachable = Clients(f"127.0.0.1:{deaf.getsockname()[1]}", {"bootstrap_timeout_ms": 50})
        for make in unreachable.consumer, lambda: unreachable.admin:
            with pytest.raises(KafkaTimeoutError):
                make()
    clients = Clients(broker.address, broker.settings)
    for client in clients.consumer(), clients.producer(), clients.admin:
        close(client)
    assert wait_until(lambda: threading.active_count() <= before, 10)


@real
def test_a_producer_closes_while_a_message_is_unconfirmed(broker, topic):
    before = threading.active_count()
    producer = Clients(broker.address, {}).producer()
    producer.send(topic, b"confirmed").get(30)

    def give_up():
        unconfirmed = producer.send(topic, b"unconfirmed")
        close(producer)
        assert wait_until(lambda: threading.active_count() <= before, 10)
        assert unconfirmed.failed()

    broker.freeze(give_up)


def test_unusable_messages_are_set_aside_each_once(broker, topic, consume, state, replayed):
    bad = {
        "binary": b"\xff\xfe\x01",
        "tombstone": None,
        "empty": b"",
        "over the limit": b" " * 200_000,
        "Avro or Protobuf": b"\0\0\0\0\1\x08\x96\x01",
    }
    wrapped = [
        {"schema": {}, "payload": RECORDS[100]},
        b"\0\0\0\1\xff" + json.dumps(RECORDS[101]).encode(),
    ]
    send(broker, topic, [*RECORDS[:100], *bad.values(), *wrapped, *RECORDS[102:]])
    set_aside = broker.topic()
    for _ in range(2):
        result = summary(
            *consume,
            "--stop-at-end",
            "--journal",
            "--max-record-bytes",
            100_000,
            "--rejected-topic",
            set_aside,
        )
        assert (result["rejected"], result["model_sha256"]) == (5, replayed(RECORDS))
    entries = read_lines(state / "rejected.jsonl")
    for offset, (entry, cause) in enumerate(zip(entries, bad, strict=True), 100):
        assert entry["position"] == {"topic": topic, "partition": 0, "offset": offset}
        assert cause in entry["reason"]
    assert entries[0]["record_base64"] == "//4B"
    assert len(messages(broker, set_aside)) == 5
    assert summary("replay", state / "journal") == result


@real
def test_aborted_transactions_are_not_learned(broker, topic, consume, replayed):
    with producer(broker, transactional_id=topic) as sender:
        sender.init_transactions()
        for first, end in (
            (0, sender.abort_transaction),
            (100, sender.commit_transaction),
            (200, sender.abort_transaction),
        ):
            sender.begin_transaction()
            for record in RECORDS[first : first + 100]:
                sender.send(topic, json.dumps(record).encode())
            sender.flush()
            end()
    wait_until(lambda: len(messages(broker, topic)) == 100)
    assert summary(*consume, "--stop-at-end")["model_sha256"] == replayed(RECORDS[100:200])


@real
def test_a_compacted_topic_does_not_hang_stop_at_end(broker, state):
    topic = broker.topic(cleanup_policy="compact", segment_ms=100, min_cleanable_dirty_ratio=0)
    send(broker, topic, RECORDS, key=lambda i: b"%d" % (i % 20))
    time.sleep(0.2)
    send(broker, topic, RECORDS[:1])  # Closes the segment, so that it can be compacted.
    wait_until(lambda: len(messages(broker, topic)) == 21)
    assert summary("consume", *at(broker), "--topic", topic, "--stop-at-end")["learned"] == 21


@real
def test_retention_past_the_checkpoint_stops_until_accepted(
    broker, topic, consume, state, replayed
):
    send(broker, topic, RECORDS[:100])
    cli(*consume, "--stop-at-end")
    send(broker, topic, RECORDS[100:])
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): 250})
    before = contents(state)
    assert "offsets 100 to 249 were deleted unread" in error(*consume, "--stop-at-end")
    assert contents(state) == before
    assert summary(*consume, "--stop-at-end", "--accept-gaps")["model_sha256"] == replayed(
        RECORDS[:100] + RECORDS[250:]
    )


@real
def test_a_recreated_topic_stops_the_daemon_until_accepted(
    broker, topic, consume, state, start, replayed
):
    send(broker, topic, RECORDS[:100])
    daemon = start(*consume, "--checkpoint-seconds", 0)
    wait_until(lambda: learned(state) == 100)
    daemon.send_signal(
        signal.SIGSTOP
    )  # So that the new topic is past the old offset when it looks.
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_until(lambda: topic not in admin.list_topics())
    send(broker, broker.topic(name=topic), RECORDS[100:])
    daemon.send_signal(signal.SIGCONT)
    assert "deleted and re-created" in finish(daemon, status=2)
    assert "100 in partition 0" in error(*consume, "--stop-at-end")
    assert summary(*consume, "--stop-at-end", "--accept-gaps")["model_sha256"] == replayed(RECORDS)


def test_a_slow_snapshot_delays_records_and_loses_none(broker, topic, consume, replayed, stand_in):
    expected, take = replayed(RECORDS), snapshot_queue.take_snapshot
    stand_in(snapshot_queue, "take_snapshot", lambda *given: time.sleep(2) or take(*given))
    send(broker, topic, RECORDS)
    impatient = "max_poll_interval_ms=500", "max_poll_records=50", "max_partition_fetch_bytes=2000"
    flags = [part for setting in impatient for part in ("--kafka", setting)]
    result = summary(*consume, *flags, "--stop-at-end", "--snapshot-every", 170, "--group", topic)
    assert (result["snapshots"], result["model_sha256"]) == (2, expected)


@real
def test_new_partitions_are_picked_up_and_a_second_daemon_is_refused(
    broker, topic, consume, state, start
):
    send(broker, topic, RECORDS[:100])
    daemon = start(*consume, "--checkpoint-seconds", 0, "--group", topic, "--json")
    wait_until(lambda: learned(state) == 100)
    assert "in use by another" in error(*consume)
    add_partitions(broker, topic, 2)
    with broker.admin() as admin:
        send(broker, topic, RECORDS[100:], partitions=2)
        wait_until(lambda: learned(state) == 300)
        assert finish(daemon, signal.SIGINT)["learned"] == 300
        committed = admin.list_group_offsets(topic)[topic]
    assert {partition.partition: entry.offset for partition, entry in committed.items()} == {
        0: 200,
        1: 100,
    }


def test_several_topics_and_chosen_partitions(broker):
    topics = broker.topic(2), broker.topic(2)
    for topic in topics:
        send(broker, topic, RECORDS[:31], partitions=2)
    command = "consume", *at(broker), "--topic", topics[0], "--topic", topics[1], "--stop-at-end"
    assert (summary(*command)["learned"], summary(*command, "--partition", 1)["learned"]) == (
        62,
        30,
    )


def test_scores_and_snapshots_are_published(broker, topic, consume, state):
    scores, snapshots = broker.topic(), broker.topic()
    query = {"pair": {"a": RECORDS[0]["left"], "b": RECORDS[0]["right"]}}
    nested = [
        {"pair": {"a": r["left"], "b": r["right"]}, "said": ["nay", "aye"][r["label"]]}
        for r in RECORDS
    ]
    send(broker, topic, [*nested, query], key=lambda i: b"request %d" % i)
    reading = (
        "--left",
        "pair.a",
        "--right",
        "pair.b",
        "--label",
        "said",
        "--positive",
        "aye",
        "--negative",
        "nay",
    )
    outputs = "--output-topic", scores, "--snapshot-topic", snapshots, "--threshold", 1
    result = summary(*consume, *reading, *outputs, "--stop-at-end")
    (score,), (announcement,) = messages(broker, scores), messages(broker, snapshots)
    expected = {
        "similarity": load(state).score_one(RECORDS[0]),
        "prediction": False,
        "topic": topic,
        "partition": 0,
        "offset": 300,
    }
    assert score.key == b"request 300"
    assert json.loads(score.value).items() >= expected.items()
    expected = {
        "snapshot": 1,
        "nodes": 600,
        "model_sha256": result["model_sha256"],
        "file": str(state / "snapshots/00000001.npz"),
    }
    assert json.loads(announcement.value).items() >= expected.items()


def test_the_journal_is_bounded_and_its_replay_can_take_over(
    broker, topic, consume, state, tmp_path
):
    send(broker, topic, make_records(12_000))
    flags = (
        "--journal",
        "--journal-bytes",
        1_000_000,
        "--window",
        20,
        "--kafka",
        "max_poll_records=200",
    )
    result = summary(*consume, *flags, "--stop-at-end")
    assert sum(map(len, contents(state / "journal").values())) <= 1_000_000
    assert not (state / "journal/00000001.jsonl").exists()
    assert summary("replay", state / "journal", "--state", tmp_path / "restored") == result
    assert summary(*consume, "--state", tmp_path / "restored", "--stop-at-end") == result


def test_labelled_items(broker, topic, consume, state, tmp_path):
    rows, classes = make_blobs(100)
    file = write(
        tmp_path / "items.csv",
        "a,b,c,d,kind\n"
        + "".join(f"{a},{b},{c},{d},k{y}\n" for (a, b, c, d), y in zip(rows, classes, strict=True)),
    )
    cli("produce", file, *at(broker), "--topic", topic, "--target", "kind", "--partition", 0)
    result = summary(*consume, "--target", "kind", "--stop-at-end", "--journal")
    assert (
        result
        == summary("replay", file, "--target", "kind")
        == summary("replay", state / "journal")
    )


def test_a_missing_id_reloads_the_table_and_the_journal_replays_without_it(
    broker, topic, consume, state, tmp_path, replayed
):
    items = [{"id": r[f"{side}_id"], **r[side]} for r in RECORDS for side in ("left", "right")]
    table = write(tmp_path / "items", items[:400])
    pairs = [{key: r[key] for key in ("left_id", "right_id", "label")} for r in RECORDS]
    send(broker, topic, [*pairs, {"left_id": "l0", "right_id": "never", "label": 1}])

    def complete_the_table():
        wait_until((state / "journal").exists)
        write(tmp_path / "new", items).replace(table)

    threading.Thread(target=complete_the_table).start()
    result = summary(*consume, "--items", table, "--items-wait", 2, "--stop-at-end", "--journal")
    assert (result["rejected"], result["model_sha256"]) == (1, replayed(RECORDS))
    table.unlink()
    assert summary("replay", state / "journal") == result


@pytest.mark.parametrize("by_time", [False, True])
def test_a_poisoned_stretch_is_noticed_rolled_back_and_skipped(
    broker, topic, consume, state, replayed, by_time
):
    records, began = make_records(6000), int(time.time()) - 6000
    send(
        broker,
        topic,
        [r | {"label": 1} if 4000 <= i < 5000 else r for i, r in enumerate(records)],
        first_time=began,
    )
    run = cli(
        *consume,
        "--stop-at-end",
        "--journal",
        "--checkpoint-every",
        500,
        "--kafka",
        "max_poll_records=300",
    )
    alarms = [line for line in run.stderr.splitlines() if "by record" in line]
    assert alarms[0].startswith(
        "warning: by record 4,250, the share of pairs labelled similar went from"
    )
    first, last = (datetime.fromtimestamp(began + i, UTC).isoformat() for i in (4000, 4999))
    to, skip = (first, f"{first}..{last}") if by_time else (4000, f"{topic}:0:4000..4999")
    assert 3000 < summary("rollback", state, "--to", to, "--skip", skip)["learned"] <= 4001
    result = summary(*consume, "--stop-at-end")
    assert (result["skipped"], result["model_sha256"]) == (
        1000,
        replayed(records[:4000] + records[5000:]),
    )
    assert summary("replay", state / "journal")["model_sha256"] == result["model_sha256"]


def test_a_young_stream_gets_a_snapshot_that_says_what_it_holds(broker, topic, consume, start):
    send(broker, topic, RECORDS[:60])
    daemon = start(*consume, "--snapshot-topic", announced := broker.topic(), "--json")
    (message,) = wait_until(lambda: messages(broker, announced))
    snapshot = json.loads(message.value)
    assert (snapshot["snapshot"], snapshot["learned"], snapshot["changed"]) == (1, 60, False)
    assert sum(own["size"] for own in snapshot["cluster_summaries"]) == snapshot["nodes"]
    assert finish(daemon, signal.SIGTERM)["snapshots"] == 1
