"""The daemon beside a bare consumer, and one worker beside two, on a local Apache Kafka."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from confluent_kafka import Consumer, Producer

from tests.support.broker import Broker
from tests.support.registry import Registry
from tests.support.schemas import pair_serializer, serialized

from .common import COMMAND, in_turn, json_records, measured, synthetic, table

BARE_LOOP = """
import sys
from kafka import KafkaConsumer
address, topic, count = sys.argv[1:]
consumer = KafkaConsumer(topic, bootstrap_servers=address, auto_offset_reset="earliest")
left = int(count)
while left:
    left -= sum(map(len, consumer.poll(100, max_records=2000).values()))
"""

BARE_DECODING = """
import json, sys
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import SerializationContext
from kafka import KafkaConsumer
from tests.support.schemas import pair_class
address, topic, left, url, form = sys.argv[1:]
registry, context = SchemaRegistryClient({"url": url}), SerializationContext(form, "value")
if form == "avro":
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    decode = AvroDeserializer(registry)
elif form == "protobuf":
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
    decode = ProtobufDeserializer(pair_class([f"f{j}" for j in range(16)]))
else:
    decode = lambda value, context: json.loads(value[5:])
consumer = KafkaConsumer(topic, bootstrap_servers=address, auto_offset_reset="earliest")
left = int(left)
while left:
    for messages in consumer.poll(100, max_records=2000).values():
        left -= len([decode(message.value, context) for message in messages])
"""


def filled(broker, records, partitions):
    topic, producer = broker.topic(partitions), Producer({"bootstrap.servers": broker.address})
    for i, record in enumerate(records):
        producer.produce(topic, record, partition=i % partitions)
        if i % 50_000 == 0:
            producer.flush()
    producer.flush()
    return topic


def idle_cpu(command):
    """The share of a core that an idle daemon takes, from Linux's /proc."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        used = []
        for _ in range(2):
            time.sleep(10)
            used.append(sum(map(int, Path(f"/proc/{daemon.pid}/stat").read_text().split()[13:15])))
        daemon.terminate()
    return (used[1] - used[0]) / os.sysconf("SC_CLK_TCK") / 10


def alone(broker, topic, folder):
    consume = COMMAND, "consume", "--bootstrap", broker.address, "--topic"
    small = filled(broker, json_records(synthetic(100_000, 16)), 4)
    measured(*consume, small, "--stop-at-end")
    small_peak = measured(*consume, small, "--stop-at-end", "--state", folder / "small")[1]
    (bare, _), *ours = in_turn(
        lambda n: (sys.executable, "-c", BARE_LOOP, broker.address, topic, 1_000_000),
        lambda n: (*consume, topic, "--stop-at-end", "--state", folder / f"a{n}"),
        lambda n: (*consume, topic, "--stop-at-end", "--state", folder / f"b{n}", "--journal"),
    )
    yield "kafka-python, polling only", f"{1e6 / bare:,.0f}", ""
    for name, (elapsed, peak) in zip(["`consume --state`", "with `--journal`"], ours, strict=True):
        memory = f"peak {peak:.0f} MB, {peak / small_peak:.2f}× that of 100,000"
        yield name, f"{1e6 / elapsed:,.0f}", f"{bare / elapsed:.2f}× the bare loop; {memory}"
    yield "idle", 0, f"{idle_cpu([*consume, topic, '--state', folder / 'a0']):.1%} of a core"


def in_a_group(broker, topic):
    times = []
    for count in 1, 2:
        group = "--group", f"g{count}", "--state-topic", f"s{count}", "--stop-at-end"
        start, quiet = (
            time.perf_counter(),
            {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL},
        )
        workers = [
            subprocess.Popen(
                [COMMAND, "consume", "--bootstrap", broker.address, "--topic", topic, *group],
                **quiet,
            )
            for _ in range(count)
        ]
        if any([worker.wait() for worker in workers]):  # noqa: C419
            raise RuntimeError("a worker failed")
        times.append(time.perf_counter() - start)
        yield count, f"{1e6 / times[-1]:,.0f}", f"{times[0] / times[-1]:.2f}×"


def latency(broker, folder, window, seconds=60):
    """Send 1,000 records a second, every tenth unlabelled, and time each of those to its score."""
    pairs, scores = broker.topic(1), broker.topic(1)
    settings = {"bootstrap.servers": broker.address}
    producer = Producer(settings | {"linger.ms": 0})
    consumer = Consumer(
        settings | {"group.id": scores, "fetch.wait.max.ms": 5, "auto.offset.reset": "earliest"}
    )
    consumer.subscribe([scores])
    records = list(json_records(synthetic(20_000 + 1000 * seconds, 16)))
    flags = "--output-topic", scores, "--window", str(window), "--state", folder / scores, "--json"
    command = [COMMAND, "consume", "--bootstrap", broker.address, "--topic", pairs, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        for record in records[:20_000]:  # These fill the window.
            producer.produce(pairs, record)
        producer.produce(pairs, unlabelled(records[0]))
        while not consumer.poll(1):
            producer.poll(0)
        start, sent, waits = time.time(), 0, []
        while len(waits) < 100 * seconds:
            while sent < min(1000 * seconds, 1000 * (time.time() - start)):
                record = records[20_000 + sent]
                producer.produce(
                    pairs, record if sent % 10 else unlabelled(record), key=str(time.time())
                )
                sent += 1
            waits += [time.time() - float(score.key()) for score in consumer.consume(100, 0.002)]
        daemon.terminate()
        snapshots = json.loads(daemon.communicate()[0])["snapshots"]
    producer.flush()
    consumer.close()
    return (
        f"{window:,}",
        snapshots,
        *(f"{1000 * w:.0f}" for w in np.percentile(waits, [50, 99, 100])),
    )


def with_schemas(broker, count=200_000):
    """The bare loop polls with kafka-python, and decodes with confluent-kafka's deserializer."""
    records = list(map(json.loads, json_records(synthetic(count, 16))))
    with closing(Registry()) as registry:
        for form in "avro", "protobuf", "json":
            serialize = pair_serializer(form, registry, list(records[0]["left"]))
            some = [serialized(serialize, record, form) for record in records[:5000]]
            topic = filled(broker, some * (count // 5000), 4)
            flags = (
                "--bootstrap",
                broker.address,
                "--topic",
                topic,
                "--schema-registry",
                registry.url,
            )
            commands = (
                (
                    sys.executable,
                    "-c",
                    BARE_DECODING,
                    broker.address,
                    topic,
                    count,
                    registry.url,
                    form,
                ),
                (COMMAND, "consume", *flags, "--stop-at-end"),
            )
            (bare, _), (ours, _) = in_turn(*(lambda n, own=own: own for own in commands), rounds=2)
            yield form, f"{count / ours:,.0f}", f"{bare / ours:.2f}×"


def unlabelled(record):
    return record.rpartition(",")[0] + "}"


def run():
    with tempfile.TemporaryDirectory() as folder, closing(Broker(folder).start()) as broker:
        topic = filled(broker, json_records(synthetic(1_000_000, 16)), 4)
        table(
            "A million records of 16 features, start-up included",
            ["Consumer", "Records a second", ""],
            alone(broker, topic, Path(folder)),
        )
        header = ["Format", "Records a second", "Beside a bare loop"]
        table("200,000 records with schemas, start-up included", header, with_schemas(broker))
        table(
            "The same topic, in a group",
            ["Workers", "Records a second", "Ratio"],
            in_a_group(broker, topic),
        )
        table(
            "Milliseconds from a record to its score, at 1,000 records a second",
            ["Window", "Snapshots", "Median", "99th percentile", "Longest"],
            (latency(broker, Path(folder), window) for window in (1000, 20_000)),
        )
