import json
import urllib.error
import urllib.request
from contextlib import closing

from helpers import wait_until
from kafka import KafkaConsumer, KafkaProducer, TopicPartition


def at(broker):
    """The flags that reach a broker."""
    return "--bootstrap", broker.address, *(() if broker.real else ("--kafka", "api_version=2.3"))


def add_partitions(broker, topic, total):
    with broker.admin() as admin:
        admin.create_partitions({topic: total})
        wait_until(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == total)


def producer(broker, **settings):
    return closing(
        KafkaProducer(bootstrap_servers=broker.address, linger_ms=20, **broker.settings, **settings)
    )


def send(broker, topic, values, partitions=1, key=None, first_time=None, **settings):
    """Send records or raw bytes, dealt out over some partitions."""
    with producer(broker, **{"enable_idempotence": False, **settings}) as sender:
        sent = [
            sender.send(
                topic,
                value if value is None or isinstance(value, bytes) else json.dumps(value).encode(),
                key(i) if key else b"key",
                partition=i % partitions,
                timestamp_ms=first_time and 1000 * (first_time + i),
            )
            for i, value in enumerate(values)
        ]
        sender.flush()
        assert all(future.succeeded() for future in sent)


def messages(broker, topic):
    settings = {
        "bootstrap_servers": broker.address,
        "isolation_level": "read_committed",
        **broker.settings,
    }
    with closing(KafkaConsumer(fetch_max_wait_ms=50, **settings)) as consumer:
        partitions = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        ends, found = consumer.end_offsets(partitions), []
        while any(consumer.position(p) < end for p, end in ends.items()):
            found += [message for batch in consumer.poll(100).values() for message in batch]
        return found


def get(port, path):
    """The status and text of one of the daemon's pages."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=5) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as failure:
        return failure.code, failure.read().decode()
    except OSError:
        return None, ""
