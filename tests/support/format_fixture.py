"""Write the fixture of the current format. It needs Java and Maven, and replaces nothing."""

import base64
import json
import tempfile
from contextlib import closing
from pathlib import Path

from broker import Broker
from helpers import ROOT, make_products, make_records, summary, write
from kafka_helpers import at, messages, send

from streamsim import load
from streamsim._base.archive import VERSION

KEPT = "learned", "rejected", "snapshots", "accuracy", "model_sha256"


def write_fixture(folder, scratch, broker):
    records = [
        own | {side: own[side] | {"title": other[side]["title"]} for side in ("left", "right")}
        for own, other in zip(make_records(30, ids=True), make_products(30), strict=True)
    ]
    send(broker, topic := broker.topic(), records)
    daemon = "consume", *at(broker), "--topic", topic, "--stop-at-end", "--snapshot-every", 20
    file = write(scratch / "pairs.jsonl", records)
    states = {
        "pairs": summary("replay", file, "--snapshot-every", 20, "--state", folder / "pairs"),
        "daemon": summary(*daemon, "--journal", "--state", folder / "daemon"),
    }
    x, z = records[0]["left"], records[0]["right"]
    expected = {
        "x": x,
        "z": z,
        "similarities": {name: load(folder / name).similarity(x, z) for name in states},
        "states": {name: {key: own[key] for key in KEPT} for name, own in states.items()},
    }
    write(folder / "expected.json", json.dumps(expected, indent=1))
    (shard,) = summary(*daemon, "--group", "g", "--state-topic", "state")["partitions"]
    latest = {message.key.decode(): message.value for message in messages(broker, "state")}
    stored = {key: base64.b64encode(value).decode() for key, value in latest.items() if value}
    topic = {"messages": stored, "model_sha256": shard["model_sha256"]}
    write(folder / "state-topic.json", json.dumps(topic, indent=1))
    for lock in folder.glob("*/.lock"):
        lock.unlink()


if __name__ == "__main__":
    (folder := ROOT / f"tests/fixtures/format-{VERSION}").mkdir()
    with tempfile.TemporaryDirectory() as scratch, closing(Broker(Path(scratch)).start()) as broker:
        write_fixture(folder, Path(scratch), broker)
