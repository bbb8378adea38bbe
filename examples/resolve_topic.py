"""From a topic of records to a compacted topic of their entities.

make broker                          # in another terminal
python examples/resolve_topic.py [HOST:PORT]

Run it again, and the daemon goes on from its state folder, `customers-state`.
"""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from people import pairwise_f1, people

STREAMSIM = Path(sys.executable).with_name("streamsim")


def create_topics(address):
    compacted = {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        if missing := {"customers", "entities"} - set(admin.list_topics()):
            admin.create_topics(dict.fromkeys(missing, compacted), wait_for_metadata=True)


def send_customers(address, rows):
    """The key is the id. At the end, a tombstone removes the first customer."""
    with closing(KafkaProducer(bootstrap_servers=address)) as producer:
        for row in rows:
            producer.send("customers", json.dumps(row).encode(), row["id"].encode())
        producer.send("customers", None, rows[0]["id"].encode())


def read_entities(address):
    """The last message for each id is the truth."""
    last, partition = {}, TopicPartition("entities", 0)
    with closing(KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest")) as reader:
        reader.assign([partition])
        end = reader.end_offsets([partition])[partition]
        while reader.position(partition) < end:
            last |= {m.key.decode(): m.value for m in reader.poll(500).get(partition, [])}
    return {name: json.loads(value)["entity"] for name, value in last.items() if value}


def main(address="127.0.0.1:9092"):
    create_topics(address)
    send_customers(address, people(500))
    topics = "--topic", "customers", "--output-topic", "entities"
    flags = "--bootstrap", address, *topics, "--state", "customers-state", "--stop-at-end"
    subprocess.run([STREAMSIM, "resolve", *flags], check=True)
    entities = read_entities(address)
    print(f"{len(entities)} customers, pairwise F1 {pairwise_f1(entities, entities.values()):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
