"""A daemon fails loudly where waiting won't help, goes on where it can, and never loses quietly."""

import base64
import itertools
import json
import os
import signal
import socket
import struct
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from broker import USER, free_ports
from helpers import cli, error, finish, learned, make_records, summary, wait_until, write
from kafka import KafkaAdminClient, codec, errors
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)
from kafka_helpers import at, get, messages, producer, send

from streamsim._base import archive
from streamsim.connectors._kafka.settings import client_settings

RECORDS = make_records(500)
UNLABELLED = [record | {"label": None} for record in RECORDS]
real = pytest.mark.real_broker


def as_worker(topic):
    return "--group", topic, "--state-topic", f"{topic}-state"


def cut_log(broker, topic, offset):
    """At the batch that starts there, as a disk that lost its last writes would."""
    (folder,) = broker.folder.glob(f"data/{topic}-0")
    (log,) = folder.glob("*.log")
    data, at = log.read_bytes(), 0
    while (header := struct.unpack_from(">qi", data, at))[0] < offset:
        at += 12 + header[1]
    os.truncate(log, at)
    for index in folder.glob("*index"):
        index.unlink()


@real
def test_a_log_that_was_cut_back_and_refilled_is_a_gap(broker, tmp_path, start):
    topic = broker.topic()
    consume = "consume", *at(broker), "--topic", topic
    ways = ("--state", tmp_path / "alone"), as_worker(topic)
    for part in RECORDS[:100], RECORDS[100:200]:
        send(broker, topic, part, enable_idempotence=False)
    for way in ways:
        assert summary(*consume, *way, "--stop-at-end")["learned"] == 200
    old = archive.from_bytes((tmp_path / "alone/checkpoint.npz").read_bytes(), "")
    del old["topics"][topic]["epochs"]
    (tmp_path / "old").mkdir()
    (tmp_path / "old/checkpoint.npz").write_bytes(archive.to_bytes(old))
    live = start(*consume, "--state", tmp_path / "live", "--checkpoint-seconds", 0)
    wait_until(lambda: learned(tmp_path / "live") == 200)
    daemons = [live]  # The others resume at the end, and so get only empty fetches.
    for way, port in zip(ways, free_ports(2), strict=True):
        daemons.append(start(*consume, *way, "--metrics-port", port))
        wait_until(lambda port=port: "streamsim_learned_total" in get(port, "/metrics")[1])
        wait_until(lambda port=port: get(port, "/health")[0] == 200)
    time.sleep(3)
    for daemon in daemons:
        daemon.send_signal(signal.SIGSTOP)
    broker.restart(between=lambda: cut_log(broker, topic, 100))
    send(broker, topic, RECORDS[200:])
    for daemon in daemons:
        daemon.send_signal(signal.SIGCONT)
    for daemon in daemons:
        assert "cut back to offset 100" in finish(daemon, status=2)
    for way in ways:
        assert "cut back to offset 100, before the checkpoint's 200" in error(
            *consume, *way, "--stop-at-end"
        )
        assert summary(*consume, *way, "--stop-at-end", "--accept-gaps")["learned"] == 500
    assert summary(*consume, "--state", tmp_path / "old", "--stop-at-end")["learned"] == 400


@real
@pytest.mark.parametrize("way", ["alone", "joining", "worker"])
def test_a_transactions_marker_does_not_wait_for_other_topics(way, broker, start):
    quiet, busy, done = broker.topic(), broker.topic(), threading.Event()
    records = [record | {"pair_id": n} for n, record in enumerate(RECORDS)]
    with producer(broker, transactional_id=quiet) as sender:
        sender.init_transactions()
        sender.begin_transaction()
        sender.send(quiet, json.dumps(records[0]).encode())
        sender.commit_transaction()

    def chatter():
        with producer(broker) as sender:
            for record in itertools.cycle(records):
                sender.send(busy, json.dumps(record).encode())
                if done.wait(0.03):
                    return

    flags = {"alone": (), "joining": ("--join-on", "pair_id"), "worker": as_worker(quiet)}[way]
    with ThreadPoolExecutor() as pool:
        pool.submit(chatter)
        try:
            command = "consume", *at(broker), "--topic", f"{quiet},{busy}", *flags
            assert finish(start(*command, "--stop-at-end", "--json"))["learned"] >= 1
        finally:
            done.set()


def test_settings_with_fixed_choices_and_credentials_that_would_go_unused(monkeypatch):
    for name in "SERVICE_HOST", "SERVICE_PORT_KAFKA", "PORT", "BOOTSTRAP_PORT_9092_TCP_ADDR":
        monkeypatch.setenv(f"STREAMSIM_KAFKA_{name}", "1")
    given = {
        "security.protocol": "sasl_ssl",
        "sasl.mechanism": "Plain",
        "compression.type": "NONE",
        "acks": "ALL",
    }
    assert list(client_settings(given).values()) == ["SASL_SSL", "PLAIN", None, "all"]
    for settings, cause in [
        ({"security_protocol": "tls"}, "takes one of"),
        ({"sasl_plain_password": "x"}, "would not be used with security_protocol PLAINTEXT"),
        (
            {"security_protocol": "sasl_plaintext", "sasl_mechanism": "plain", "ssl_keyfile": "k"},
            "ssl_keyfile would not",
        ),
        (
            given | {"sasl.mechanism": "gssapi", "sasl_plain_username": "u"},
            "with sasl_mechanism GSSAPI",
        ),
        ({"security_protocol": "sasl_ssl"}, "needs the Kafka setting sasl_mechanism"),
    ]:
        with pytest.raises(ValueError, match=cause):
            client_settings(settings)


@real
@pytest.mark.parametrize("bad", [b"junk", None], ids=["junk", "tombstones"])
def test_a_daemon_that_has_learned_outlasts_a_flood_of_bad_records(broker, state, start, bad):
    topic, (port,) = broker.topic(2), free_ports(1)
    consume = "consume", *at(broker), "--topic", topic
    send(broker, topic, RECORDS)
    for way in ("--state", state), as_worker(topic):
        cli(*consume, *way, "--stop-at-end")
    send(broker, topic, [bad] * 2400, partitions=2)
    assert "most records were rejected" in error(*consume, "--state", state, "--max-rejected", 0.5)
    assert summary(*consume, *as_worker(topic), "--stop-at-end")["rejected"] == 2400
    daemon = start(*consume, "--state", state, "--metrics-port", port, "--json")
    wait_until(lambda: "rejected_total 2400" in (get(port, "/metrics")[1] or ""))
    assert 'streamsim_alarm{kind="rejections"} 1.0' in get(port, "/metrics")[1]
    assert finish(daemon, signal.SIGTERM)["rejected"] == 2400


@real
def test_only_a_start_that_is_plainly_wrong_stops(broker):
    topic = broker.topic()
    send(broker, topic, [b"junk"] * 1200)
    for way in (), as_worker(topic):
        assert "most records were rejected" in error("consume", *at(broker), "--topic", topic, *way)


@real
def test_outputs_with_a_small_message_limit(broker):
    topic, scores, rejected = (
        broker.topic(),
        *(broker.topic(max_message_bytes=10_000) for _ in "ab"),
    )
    send(broker, topic, [*RECORDS, b"x" * 20_000, *UNLABELLED * 4])
    cli(
        "consume",
        *at(broker),
        "--topic",
        topic,
        "--output-topic",
        scores,
        "--rejected-topic",
        rejected,
        "--stop-at-end",
    )
    assert (
        len({json.loads(message.value)["offset"] for message in messages(broker, scores)}) == 2000
    )
    assert json.loads(messages(broker, rejected)[0].value)["position"]["offset"] == 500


@real
def test_a_start_gets_past_addresses_that_are_down(broker):
    topic, (closed,) = broker.topic(), free_ports(1)
    send(broker, topic, RECORDS[:10])
    with socket.create_server(("127.0.0.1", 0)) as mute:
        addresses = f"127.0.0.1:{closed},127.0.0.1:{mute.getsockname()[1]},{broker.address}"
        for _ in range(3):
            assert (
                summary("consume", "--bootstrap", addresses, "--topic", topic, "--stop-at-end")[
                    "learned"
                ]
                == 10
            )


@real
@pytest.mark.parametrize("question", ["describe_topics", "describe_configs"])
def test_a_start_outlasts_a_broker_that_fails_when_asked(broker, monkeypatch, state, question):
    topic, ask, lost = broker.topic(), getattr(KafkaAdminClient, question), []
    send(broker, topic, RECORDS[:10])

    def answer(*arguments, **options):
        if lost:
            raise lost.pop()
        return ask(*arguments, **options)

    monkeypatch.setattr(KafkaAdminClient, question, answer)
    cluster = "--bootstrap", broker.address, "--state-topic", f"{topic}-state"
    for command in [
        ("consume", *cluster, "--topic", topic, "--group", topic, "--stop-at-end"),
        ("merge", *cluster, "--state", state),
    ]:
        lost += errors.KafkaConnectionError("111 ECONNREFUSED"), errors.RequestTimedOutError()
        assert summary(*command)["learned"] == 10
        assert not lost


def write_token(path, user):
    """The test broker takes JWTs that are not signed."""
    parts = {"alg": "none"}, {"sub": user, "iat": time.time() - 5, "exp": time.time() + 3600}
    path.write_bytes(
        b"".join(
            base64.urlsafe_b64encode(json.dumps(p).encode()).rstrip(b"=") + b"." for p in parts
        )
    )


def as_user(broker, path):
    settings = (
        "security.protocol=sasl_ssl",
        "sasl.mechanism=oauthbearer",
        f"sasl_oauth_token_file={path}",
        f"ssl_cafile={broker.certificate}",
    )
    return "--bootstrap", broker.secure_address, *(f"--kafka={setting}" for setting in settings)


def test_a_token_is_read_again_for_each_connection(tmp_path):
    (path := tmp_path / "token").write_text("first\n")
    settings = {
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "OAUTHBEARER",
        "sasl_oauth_token_file": path,
    }
    provider = client_settings(settings)["sasl_oauth_token_provider"]
    path.write_text("second\n")
    assert provider.token() == "second"


# The rights that docs/kafka.md lists, by what is said when one is missing. T is the topic's name.
RIGHTS = {
    "Read on topic T": ("TOPIC", "T", "READ"),
    "Write on topic T-scores": ("TOPIC", "T-scores", "WRITE"),
    "Read on group T": ("GROUP", "T", "READ"),
    "Write on transactional id streamsim/T-state/T/T/0": (
        "TRANSACTIONAL_ID",
        "streamsim/T-state/",
        "WRITE",
    ),
    "Read on topic T-state": ("TOPIC", "T-state", "READ"),
    "Write on topic T-state": ("TOPIC", "T-state", "WRITE"),
    "DescribeConfigs on topic T-state": ("TOPIC", "T-state", "DESCRIBE_CONFIGS"),
}


def holding(broker, path, topic, rights):
    """The flags of a new user who has just these rights."""
    user, acls = uuid.uuid4().hex, []
    for kind, name, operation in rights:
        match = ACLResourcePatternType["PREFIXED" if name.endswith("/") else "LITERAL"]
        pattern = ResourcePattern(ResourceType[kind], name.replace("T", topic), match)
        acls.append(
            ACL(f"User:{user}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)
        )
    with broker.admin() as admin:
        admin.create_acls(acls)
    broker.topic()  # Once the broker knows this, it knows what came before.
    write_token(path, user)
    return as_user(broker, path)


@pytest.fixture
def without(broker, tmp_path):
    """A command of a new user who has every right but one, and its topic."""

    def command(missing):
        topic = broker.topic()
        broker.topic(1, f"{topic}-scores")
        broker.topic(1, f"{topic}-state", cleanup_policy="compact")
        send(broker, topic, RECORDS[:20] + UNLABELLED[:5])
        rights = [right for name, right in RIGHTS.items() if name != missing]
        rights += [("TOPIC", name, "DESCRIBE") for name in ("T", "T-scores") if missing]
        flags = "--topic", topic, "--output-topic", f"{topic}-scores", "--stop-at-end"
        return ("consume", *holding(broker, tmp_path / "token", topic, rights), *flags), topic

    return command


@real
def test_each_other_client_needs_only_the_rights_that_are_listed(broker, tmp_path, state):
    def user(*names):
        known = RIGHTS | {"Write on topic T": ("TOPIC", "T", "WRITE")}
        return holding(broker, tmp_path / "token", topic, [known[name] for name in names])

    topic, pairs = broker.topic(), write(tmp_path / "pairs", RECORDS[:20])
    scores = broker.topic(1, f"{topic}-scores")
    produce = "produce", pairs, "--topic", topic
    assert f"Write on topic {topic}" in error(*produce, *user("Read on topic T"), status=1)
    assert summary(*produce, *user("Write on topic T"))["sent"] == 20

    summary("consume", *at(broker), "--topic", topic, *as_worker(topic), "--stop-at-end")
    merge = "merge", "--state-topic", f"{topic}-state", "--state", state
    merger = user("Read on topic T-state", "DescribeConfigs on topic T-state")
    assert summary(*merge, *merger)["learned"] == 20

    resolve = "resolve", "--topic", topic, "--output-topic", scores, "--stop-at-end"
    send(broker, topic, [{"id": n, "name": f"person {n}"} for n in range(30)])
    assert summary(*resolve, *user("Read on topic T", "Write on topic T-scores"))["records"] == 30
    assert len(messages(broker, scores)) >= 30


@real
@pytest.mark.parametrize("missing", [None, *RIGHTS])
def test_a_worker_names_the_right_that_it_lacks(without, missing, start):
    command, topic = without(missing)
    if missing is None:
        assert summary(*command, *as_worker(topic))["learned"] == 20
        return
    if missing == "Read on topic T-state":  # Only a topic that holds something is read.
        start(*command, *as_worker(topic)).communicate(timeout=60)
    worker = start(*command, *as_worker(topic))
    assert worker.communicate(timeout=60)[1].splitlines()[-1].endswith(missing.replace("T", topic))
    assert worker.returncode


@real
def test_a_lone_daemon_needs_its_input_but_not_its_group(without):
    command, topic = without("Read on topic T")
    assert error(*command).endswith(f"Read on topic {topic}")
    command, topic = without("Read on group T")
    result = cli(*command, "--group", topic, "--json")
    assert f"Read on group {topic}, so no offsets are committed" in result.stderr
    assert json.loads(result.stdout)["learned"] == 20


@real
def test_settings_and_codecs_that_can_never_work(broker, monkeypatch, tmp_path):
    topic = broker.topic()
    write_token(tmp_path / "token", USER)
    send(broker, topic, RECORDS[:50], compression_type="lz4")
    consume = "consume", *as_user(broker, tmp_path / "token"), "--topic", topic, "--stop-at-end"
    assert "acks=all" in error(*consume, *as_worker(topic), "--kafka", "acks=1")
    assert "enable_idempotence" in error(
        *consume, *as_worker(topic), "--kafka", "enable_idempotence=false"
    )
    monkeypatch.setattr(codec, "has_lz4", lambda: False)
    assert "codec that is not installed" in error(*consume)


@real
def test_a_worker_whose_broker_is_lost_says_so_and_hears_a_stop(broker, start):
    topic, (port,) = broker.topic(6), free_ports(1)
    send(broker, topic, RECORDS[:60], partitions=6)
    worker = start(
        "consume",
        *at(broker),
        "--topic",
        topic,
        *as_worker(topic),
        "--metrics-port",
        port,
        "--checkpoint-seconds",
        600,
        "--json",
    )
    wait_until(lambda: (get(port, "/metrics")[1] or "").count('"} 10.0') >= 6)

    def stop():
        worker.terminate()
        wait_until(lambda: get(port, "/health")[0] != 200)
        worker.wait(30)  # One wait for all six partitions, and not one for each.

    broker.freeze(stop)
    assert worker.returncode == 0


@real
def test_a_worker_learns_while_it_takes_over_many_partitions(broker, start):
    topic = broker.topic(40)
    send(broker, topic, [b"junk", *RECORDS[:399]], partitions=40)
    worker = start("consume", *at(broker), "--topic", topic, *as_worker(topic), "--stop-at-end")
    out, said = worker.communicate(timeout=120)
    assert out.startswith("399 learned")
    assert said.index("rejected") < said.rindex("took over")
