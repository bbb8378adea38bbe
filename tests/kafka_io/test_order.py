"""Records reach a topic whole, and a backlog is learned in the order in which it came."""

import json

import pandas as pd
import pytest
from helpers import (
    accuracy,
    cli,
    flat,
    make_measurements,
    make_products,
    make_records,
    summary,
    write,
)
from kafka_helpers import at, messages, send

from streamsim import Matcher, load
from streamsim.connectors import iter_kafka


def drifting(count):
    """The feature that decides changes halfway."""
    records = make_records(count)
    for record in records[count // 2 :]:
        record["label"] = int(record["left"]["c"] * record["right"]["c"] > 0)
    return records


@pytest.mark.parametrize("used", [4, 3], ids=["all busy", "one idle"])
def test_a_backlog_gives_the_model_of_its_file(used, broker, tmp_path, state):
    records, topic = drifting(12_000), broker.topic(4)
    send(broker, topic, records, used, first_time=1_700_000_000)
    found = summary("consume", *at(broker), "--topic", topic, "--state", state, "--stop-at-end")
    expected = summary("replay", write(tmp_path / "pairs", records))
    assert found["model_sha256"] == expected["model_sha256"]


def test_records_own_times_order_them_though_they_were_sent_in_a_rush(broker, tmp_path, state):
    records = [record | {"time": 1_700_000_000 + n} for n, record in enumerate(drifting(6000))]
    path, topic = write(tmp_path / "pairs", records), broker.topic(4)
    cli("produce", path, *at(broker), "--topic", topic)
    found = summary("consume", *at(broker), "--topic", topic, "--state", state, "--stop-at-end")
    assert found["model_sha256"] == summary("replay", path)["model_sha256"]


def test_iter_kafka_merges_partitions_and_obeys_the_encoding(broker):
    records, topic = make_products(3000), broker.topic(4)
    records[0]["left"]["title"] = "caf\u00e9"
    values = [json.dumps(record, ensure_ascii=False).encode("cp1252") for record in records]
    send(broker, topic, values, 3, first_time=1_700_000_000)
    stream = iter_kafka(
        broker.address, topic, stop_at_end=True, kafka=broker.settings, encoding="cp1252"
    )
    assert [pair["left"] for pair, _ in stream] == [record["left"] for record in records]


def test_text_beside_a_number_reaches_the_topic_and_the_model(broker, tmp_path, state):
    records, topic, path = make_products(200), broker.topic(), tmp_path / "pairs.csv"
    pd.DataFrame(map(flat, records)).to_csv(path, index=False)
    cli("produce", path, *at(broker), "--topic", topic)
    assert json.loads(messages(broker, topic)[0].value)["left"] == records[0]["left"]
    cli("consume", *at(broker), "--topic", topic, "--state", state, "--stop-at-end")
    assert isinstance(load(state), Matcher)
    assert load(state).fields == ["price", "title"]


def test_produce_interleaves_a_file_that_is_sorted_by_label(broker, tmp_path, state):
    records, topic = sorted(make_measurements(4000), key=lambda r: r["label"]), broker.topic()
    cli("produce", write(tmp_path / "pairs", records), *at(broker), "--topic", topic)
    cli("consume", *at(broker), "--topic", topic, "--state", state, "--stop-at-end")
    assert accuracy(load(state), make_measurements(1000, seed=1)) > 0.84
