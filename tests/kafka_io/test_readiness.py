"""A daemon has every kernel at hand before it is healthy, and before it joins a group."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import cli, make_products, make_records, people, wait_until
from kafka_helpers import at, send

# A kernel is always looked for in the cache first, whether or not it is then compiled.
WATCHED = """
import sys
from streamsim._kernels.cache import KernelCache
from streamsim.connectors._cli import main
from streamsim.connectors._kafka.group_source import GroupSource
from streamsim.connectors._kafka.health import Health

def tell(owner, name, words):
    method = getattr(owner, name)
    def telling(self, *arguments):
        print(words(self), flush=True)
        return method(self, *arguments)
    setattr(owner, name, telling)

tell(KernelCache, "load_overload", lambda cache: f"kernel {cache._function.__name__}")
tell(Health, "working", lambda health: "ready")
tell(GroupSource, "join", lambda source: "ready")
main()
"""
NUMBERS, TEXTS = make_records(300), make_products(300)
VECTORS = np.random.default_rng(0).normal(size=(150, 2, 1100)).round(2).tolist()
ITEMS = [record["left"] | {"label": record["label"]} for record in NUMBERS]
PEOPLE = people(300)
VERDICTS = [
    {"left_id": a["id"], "right_id": b["id"], "label": n % 9 == 0}
    for n, (a, b) in enumerate(zip(PEOPLE[:60], PEOPLE[60:], strict=False))
]


def clicks(pairs):
    return [{"query": pair["left"], "clicked": pair["right"]} for pair in pairs[:60]]


def and_unlabelled(records):
    return [*records, *(record | {"label": None} for record in records[:20])]


WIDE = [{"left": x, "right": z, "label": n % 2} for n, (x, z) in enumerate(VECTORS)]
MATCHER = "--learner", "matcher"
CASES = {
    "numbers": ((), and_unlabelled(NUMBERS) + clicks(NUMBERS)),
    "items": (("--target", "label"), and_unlabelled(ITEMS)),
    "text": (MATCHER, and_unlabelled(TEXTS) + clicks(TEXTS) + NUMBERS),
    "wide": (MATCHER, and_unlabelled(WIDE)),
    "forest": (("--graph-metric", "forest", "--cluster-method", "path"), clicks(NUMBERS) + NUMBERS),
}


def late_kernels(tmp_path, arguments, is_done):
    """The kernels that a daemon first needed once it was ready."""
    with (log := tmp_path / "log").open("w") as file:
        daemon = subprocess.Popen(
            [sys.executable, "-c", WATCHED, *map(str, arguments)], stdout=file
        )
    try:
        wait_until(lambda: daemon.poll() is not None or is_done(), 300)
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(60) == 0
    finally:
        daemon.kill()
    before, ready, after = log.read_text().partition("ready\n")
    assert ("kernel" in before, bool(ready)) == (True, True)
    return [line for line in after.splitlines() if line.startswith("kernel")]


def has(state, count, *names):
    def is_done():
        figures = json.loads(cli("inspect", state, "--json", status=None).stdout or "{}")
        return sum(figures.get(name, 0) for name in names) == count

    return is_done


@pytest.mark.parametrize("case", CASES)
def test_a_lone_daemon(case, broker, tmp_path, state):
    flags, records = CASES[case]
    send(broker, topic := broker.topic(), records)
    flags += "--snapshot-every", 140, "--checkpoint-seconds", 0.3, "--state", state
    consume = "consume", *at(broker), "--topic", topic, *flags
    assert not late_kernels(tmp_path, consume, has(state, len(records), "learned", "scored"))


@pytest.mark.real_broker
def test_a_worker(broker, tmp_path, state):
    send(broker, topic := broker.topic(), records := and_unlabelled(NUMBERS))
    flags = "--snapshot-every", 140, "--checkpoint-seconds", 0.3, "--state", state
    group = "--group", topic, "--state-topic", f"{topic}-state"
    is_done = has(state / f"{topic}-0", len(records), "learned", "scored")
    assert not late_kernels(
        tmp_path, ("consume", *at(broker), "--topic", topic, *group, *flags), is_done
    )


def test_a_resolver(broker, tmp_path, state):
    rows = [row | {"age": n % 70, "face": VECTORS[n // 2][0][:8]} for n, row in enumerate(PEOPLE)]
    send(broker, topic := broker.topic(), [*rows, *VERDICTS, rows[0] | {"name": "someone else"}])
    resolve = "resolve", *at(broker), "--topic", topic, "--state", state
    assert not late_kernels(tmp_path, resolve, has(state, 360, "records", "labels"))
