"""Workers in a consumer group, on a real broker."""

import base64
import json
import signal
from contextlib import closing, suppress

import pytest
from helpers import ROOT, error, finish, make_pairs, make_records, summary, wait_until
from kafka.errors import RetriableError
from kafka_helpers import add_partitions, at, messages, send

from streamsim import load
from streamsim.connectors._kafka.clients import Clients
from streamsim.connectors._kafka.state_topic import Fenced, Shard, StateTopic

pytestmark = pytest.mark.real_broker

QUICK = (
    "--kafka",
    "session_timeout_ms=3000",
    "--kafka",
    "heartbeat_interval_ms=300",
    "--checkpoint-seconds",
    0.3,
)


class Group:
    def __init__(self, broker, partitions, start, tmp_path):
        self.broker, self.topic, self._start, self._tmp = (
            broker,
            broker.topic(partitions),
            start,
            tmp_path,
        )
        self.state_topic, self.partitions, self.sent = f"{self.topic}-state", partitions, []
        self.command = (
            "consume",
            *at(broker),
            "--topic",
            self.topic,
            "--group",
            self.topic,
            "--state-topic",
            self.state_topic,
        )

    def worker(self, *flags):
        return self._start(*self.command, *QUICK, "--json", *flags)

    def send(self, records):
        self.sent += records
        send(self.broker, self.topic, records, self.partitions)

    def members(self):
        with suppress(RetriableError), self.broker.admin() as admin:
            group = admin.describe_groups([self.topic])[self.topic]
            return len(group["members"]) if group["group_state"] == "Stable" else None

    def checkpointed(self):
        """None while a new broker is still setting up its coordinator."""
        with suppress(RetriableError), self.broker.admin() as admin:
            offsets = admin.list_group_offsets(self.topic)[self.topic]
            return sum(entry.offset for entry in offsets.values())

    def caught_up(self):
        return self.checkpointed() == len(self.sent)

    def merged(self):
        return summary(
            "merge",
            *at(self.broker),
            "--state-topic",
            self.state_topic,
            "--state",
            self._tmp / "merged",
        )

    def assert_as_lone_runs(self):
        shards = self.merged()["shards"]
        assert len(shards) == self.partitions
        for partition, shard in enumerate(shards):
            lone = summary(
                "consume",
                *at(self.broker),
                "--topic",
                self.topic,
                "--partition",
                partition,
                "--stop-at-end",
            )
            assert (shard["learned"], shard["model_sha256"]) == (
                len(self.sent) // self.partitions,
                lone["model_sha256"],
            )


@pytest.fixture
def group(broker, start, tmp_path):
    return lambda partitions: Group(broker, partitions, start, tmp_path)


def test_workers_join_leave_and_are_killed(group, tmp_path):
    group, batches = group(6), (make_records(1800, seed) for seed in range(9))
    group.send(next(batches))
    first = group.worker()
    wait_until(group.checkpointed)
    second, third = group.worker(), group.worker("--state", tmp_path / "copy")
    group.send(next(batches))
    wait_until(lambda: group.members() == 3)
    group.send(next(batches))
    first.kill()
    group.send(next(batches))
    wait_until(group.caught_up)
    group.send(next(batches))
    assert finish(second, signal.SIGTERM)["partitions"]
    fourth = group.worker()
    wait_until(lambda: group.members() == 2 and group.caught_up())
    group.send(next(batches))
    for worker in third, fourth:
        worker.kill()
    assert finish(group.worker("--stop-at-end"))["learned"] == len(group.sent)
    group.assert_as_lone_runs()
    assert load(tmp_path / "merged").predict_one(([1, 5, 0, 0], [1, -1, 1, 0]))
    copies = (tmp_path / "copy").glob(f"{group.topic}-*/checkpoint.npz")
    assert any(load(copy).features for copy in copies)


def test_a_worker_reports_offsets_that_the_last_owner_did_not(group, broker):
    group = group(2)
    group.send(make_records(100))
    finish(group.worker("--stop-at-end"))
    with broker.admin() as admin:
        admin.delete_groups([group.topic])
    assert not group.checkpointed()
    group.worker()
    wait_until(group.caught_up, seconds=40)


def test_a_worker_picks_up_new_partitions(group, broker):
    group = group(1)
    group.worker("--kafka", "metadata_max_age_ms=300")
    for count in 1, 2, 3:
        if count > 1:
            add_partitions(broker, group.topic, count)
        group.partitions = count
        group.send(make_records(60, count))
        wait_until(group.caught_up)
    assert [shard["learned"] for shard in group.merged()["shards"]] == [110, 50, 20]


def test_a_frozen_worker_that_wakes_changes_nothing(group, broker):
    group, scores = group(1), broker.topic()
    group.send([*make_records(500), make_records(1)[0] | {"label": None}])
    sleeper = group.worker("--checkpoint-seconds", 999, "--output-topic", scores)
    wait_until(lambda: messages(broker, scores))  # It now holds 500 pairs not yet checkpointed.
    sleeper.send_signal(signal.SIGSTOP)
    group.send(make_records(500, seed=1))
    heir = group.worker()
    wait_until(group.caught_up)
    before = messages(broker, group.state_topic)
    sleeper.send_signal(signal.SIGTERM)  # So that its first act on waking is to checkpoint.
    sleeper.send_signal(signal.SIGCONT)
    assert "lost" in sleeper.communicate(timeout=90)[1]
    assert messages(broker, group.state_topic) == before
    group.send(make_records(100, seed=2))
    wait_until(group.caught_up)
    lone = summary("consume", *at(broker), "--topic", group.topic, "--stop-at-end")
    assert finish(heir, signal.SIGTERM)["partitions"][0]["model_sha256"] == lone["model_sha256"]


def test_a_model_of_384_features_fails_over(group, broker):
    group = group(1)
    records = [
        list(parts) for parts in zip(*(part.tolist() for part in make_pairs(300, 384)), strict=True)
    ]
    group.send(records[:200])
    first = group.worker()
    wait_until(group.caught_up)
    first.kill()
    assert json.loads(messages(broker, group.state_topic)[-1].value)["chunks"] > 1
    group.send(records[200:])
    heir = group.worker("--stop-at-end")
    assert "at offset 200" in heir.communicate(timeout=90)[1]
    group.assert_as_lone_runs()


def test_a_new_writer_fences_the_old_and_a_smaller_checkpoint_replaces_a_larger(broker):
    clients, shard = Clients(broker.address, {}), Shard("a/group", "topic", 3)
    topic = StateTopic(clients, broker.topic(2, cleanup_policy="compact", max_message_bytes=5000))
    topic.open()
    old, large = topic.writer(shard), make_pairs(3000)[0].tobytes()
    old.write(large, 1)
    assert topic.read(shard).checkpoint == large
    new = topic.writer(shard)
    new.chunks = topic.read(shard).chunks
    with pytest.raises(Fenced):
        old.write(b"stale", 2)
    new.write(b"small", 3)
    assert topic.read_all() == {shard: (b"small", 1, 3)}
    live = {message.key: message.value for message in messages(broker, topic.name)}
    assert sum(value is not None for value in live.values()) == 2
    for client in old, new, clients:
        client.close()


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("tests/fixtures/*/state-topic.json")), ids=lambda p: p.parent.name
)
def test_a_state_topic_from_a_release_still_opens(file, broker, tmp_path):
    topic, stored = broker.topic(cleanup_policy="compact"), json.loads(file.read_text())
    keys = [key.encode() for key in stored["messages"]]
    send(broker, topic, map(base64.b64decode, stored["messages"].values()), key=keys.__getitem__)
    merged = summary("merge", *at(broker), "--state-topic", topic, "--state", tmp_path / "merged")
    assert [shard["model_sha256"] for shard in merged["shards"]] == [stored["model_sha256"]]


def test_a_broker_that_lags_is_not_taken_to_deny_the_state_topic(broker, monkeypatch):
    with closing(Clients(broker.address, {})) as clients:
        name, ask = f"{broker.topic()}-state", clients.admin.describe_configs
        answers = [{"topic": {name: {}}}] * 2
        monkeypatch.setattr(
            clients.admin,
            "describe_configs",
            lambda *a, **k: answers.pop() if answers else ask(*a, **k),
        )
        (topic := StateTopic(clients, name)).open(create_with=1)
    assert topic.chunk_bytes > 0
    assert not answers


def test_the_state_topic_is_created_right_or_refused(group, broker, tmp_path):
    group = group(2)
    group.send(make_records(20))
    assert summary(*group.command, "--stop-at-end")["learned"] == 20
    assert "contradicts" in error(*group.command, "--stop-at-end", "--margin", 0.1)
    assert "cleanup.policy=delete" in error(*group.command, "--state-topic", broker.topic())
    assert "needs --group" in error(
        "consume", *at(broker), "--topic", group.topic, "--state-topic", "s"
    )
    assert "no checkpoint of group" in error(
        "merge",
        *at(broker),
        "--state-topic",
        group.state_topic,
        "--group",
        "other",
        "--state",
        tmp_path / "m",
    )
