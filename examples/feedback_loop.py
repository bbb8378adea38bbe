"""The whole loop on Kafka: pairs in, scores out, labels back, and a model that improves.

make broker                                  in another terminal
python examples/feedback_loop.py [HOST:PORT]

The records are generated. This script plays the application, which learns the truth only after it
has had the score.
"""

import json
import random
import subprocess
import sys
import uuid

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

WORDS = ["acme", "steel", "red", "mini", "pro", "kettle", "pan", "lamp"]


def listings(chance):
    """The part number decides, and the wording misleads."""
    part, other = (f"x{chance.randrange(1000, 9999)}" for _ in range(2))
    wording, reworded = (" ".join(chance.sample(WORDS, 4)) for _ in range(2))
    same = chance.random() < 0.5
    return f"{wording} {part}", f"{reworded} {part}" if same else f"{wording} {other}", same


def main(bootstrap="127.0.0.1:9092"):
    pairs, labels, scores = (
        f"{name}-{uuid.uuid4().hex[:6]}" for name in ("pairs", "labels", "scores")
    )
    with KafkaAdminClient(bootstrap_servers=bootstrap) as admin:
        admin.create_topics({name: {} for name in (pairs, labels, scores)}, wait_for_metadata=True)
    command = [sys.executable, "-m", "streamsim", "consume", "--bootstrap", bootstrap]
    command += ["--topic", pairs, "--topic", labels, "--output-topic", scores]
    daemon = subprocess.Popen([*command, "--join-on", "pair_id", "--learner", "matcher"])
    producer, chance = KafkaProducer(bootstrap_servers=bootstrap), random.Random(0)
    consumer = KafkaConsumer(
        scores,
        bootstrap_servers=bootstrap,
        auto_offset_reset="earliest",
        consumer_timeout_ms=120_000,
    )
    try:
        for round_ in range(1, 6):
            truth, right = {}, 0
            for n in range(50):
                left, other, truth[f"{round_}-{n}"] = listings(chance)
                pair = {"pair_id": f"{round_}-{n}", "left": left, "right": other}
                producer.send(pairs, json.dumps(pair).encode())
            for _ in truth:
                score = json.loads(next(consumer).value)
                right += score["prediction"] == (same := truth[score["pair_id"]])
                producer.send(
                    labels, json.dumps({"pair_id": score["pair_id"], "label": same}).encode()
                )
            producer.flush()
            print(f"round {round_}: {right} of {len(truth)} predictions were right", flush=True)
    finally:
        daemon.terminate()
        daemon.wait()
        producer.close()
        consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
