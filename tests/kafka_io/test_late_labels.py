"""Feedback and text on a real broker."""

import json
import random
import re
import subprocess
import sys
import time

import pytest
from helpers import (
    ROOT,
    cli,
    error,
    late_labels,
    make_products,
    make_records,
    summary,
    wait_until,
    write,
)
from kafka_helpers import at, messages, send

from streamsim.connectors import iter_kafka

pytestmark = pytest.mark.real_broker


def test_a_backlog_of_late_labels_survives_ten_kills(broker, state, start):
    topics, scores, chance = (
        [broker.topic(2), broker.topic(3), broker.topic()],
        broker.topic(),
        random.Random(0),
    )
    for topic, records, partitions in zip(
        topics, late_labels(make_records(12_000), 50), (2, 3), strict=False
    ):
        send(broker, topic, records, partitions)
    command = "consume", *at(broker), "--topic", ",".join(topics), "--state", state, "--journal"
    command += (
        "--join-on",
        "pair_id",
        "--join-size",
        200,
        "--output-topic",
        scores,
        "--checkpoint-every",
        300,
    )
    checkpoint = state / "checkpoint.npz"

    def written():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    for _ in range(10):
        before, daemon = written(), start(*command)
        wait_until(lambda before=before: written() != before)
        time.sleep(chance.random() / 10)
        daemon.kill()
        daemon.wait()
    assert summary("inspect", state)["learned"] < 12_000
    result = summary(*command, "--stop-at-end")
    assert [result[n] for n in ("learned", "scored", "waiting", "expired", "repeated_labels")] == [
        12_000,
        12_000,
        0,
        0,
        0,
    ]
    assert summary("replay", state / "journal") == result
    assert (
        len({json.loads(message.value)["pair_id"] for message in messages(broker, scores)})
        == 12_000
    )


def test_a_group_joins_within_one_topic_and_refuses_two(broker):
    topic, (pairs, labels) = broker.topic(2), late_labels(make_records(40), 0)
    send(broker, topic, pairs + labels, partitions=2)
    command = "consume", *at(broker), "--topic", topic, "--join-on", "pair_id", "--stop-at-end"
    command += "--group", topic, "--state-topic", f"{topic}-state"
    assert "would never meet" in error(*command, "--topic", broker.topic())
    assert summary(*command)["learned"] == 40


def test_the_example_of_the_whole_loop_improves(broker):
    command = [sys.executable, ROOT / "examples/feedback_loop.py", broker.address]
    right = list(
        map(int, re.findall(r": (\d+) of 50", subprocess.check_output(command, text=True)))
    )
    assert right[0] < 35 < 45 < right[-1]


def test_text_reaches_the_matcher_from_a_topic_a_journal_and_a_group(broker, state, tmp_path):
    topic, path = broker.topic(), write(tmp_path / "data", make_products(200))
    expected = summary("replay", path, "--learner", "matcher")["model_sha256"]
    cli("produce", path, *at(broker), "--topic", topic, "--learner", "matcher")
    command = "consume", *at(broker), "--topic", topic, "--learner", "matcher", "--stop-at-end"
    assert summary(*command, "--state", state, "--journal")["model_sha256"] == expected
    assert summary("replay", state / "journal")["model_sha256"] == expected
    (shard,) = summary(*command, "--group", topic, "--state-topic", f"{topic}-state")["partitions"]
    assert shard["model_sha256"] == expected
    assert len(list(iter_kafka(broker.address, topic, stop_at_end=True, text=True))) == 200


def test_text_alone_and_clicks_choose_their_learner_on_a_topic(broker, state):
    topic = broker.topic()
    send(
        broker,
        topic,
        [{"query": r["left"]["title"], "clicked": r["right"]["title"]} for r in make_products(60)],
    )
    result = summary(
        "consume", *at(broker), "--topic", topic, "--state", state, "--journal", "--stop-at-end"
    )
    assert (result["learned"], result["baseline"]) == (60, "TF-IDF")
    assert summary("replay", state / "journal") == result
