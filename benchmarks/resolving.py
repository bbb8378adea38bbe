"""`resolve` beside `dedupe`: its entities, its rate, and its latency beside the pair daemon's."""

import json
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from confluent_kafka import Consumer, Producer

from streamsim import Resolver
from tests.support.broker import Broker

from . import daemon
from .common import COMMAND, measured, table
from .matching import answered, command, matched, tenfold
from .review import match_rows
from .table_sets import TableSet, read, unseen

SINGLE = ["people", "history-10k", "cora", "patents", "cds", "rldata10000", "refs-respiratory"]


def quality_row(name):
    """The labels are those that `suggest` asks for on the whole table. They follow the records."""
    data = TableSet(name)
    with tempfile.TemporaryDirectory() as scratch, unseen(name):
        folder = Path(scratch)
        review, changes, entities = (
            folder / "review.csv",
            folder / "out.jsonl",
            folder / "entities.csv",
        )

        def resolved(*files):
            command(
                "resolve", *files, "--state", folder / "live", "-o", changes, "--entities", entities
            )
            messages = len(changes.read_text().splitlines()) / len(data.truth)
            return data.f1(read(entities)), f"{messages:.2f}"

        unlabelled = data.f1(matched(data.frames())[0]), *resolved(*data.files)
        *_, labels = answered(data, (50, 150))
        labels.to_csv(review, index=False)
        return name, *unlabelled, data.f1(matched(data.frames(), labels)[0]), *resolved(review)


def rate_rows(folder):
    data, large, out = TableSet("history-50k"), folder / "large.csv", folder / "out.csv"
    size, rates = len(data.truth), []

    def row(name, count, *arguments):
        seconds, peak = measured(COMMAND, *arguments)
        rates.append(count / seconds)
        return (
            name,
            f"{seconds:.0f}",
            f"{rates[-1]:,.0f}",
            f"{rates[-1] / rates[0]:.2f}×",
            f"{peak:,.0f}",
        )

    def resolve(file, state):
        return "resolve", file, "--state", folder / state, "-o", folder / f"{state}.jsonl"

    yield row("`dedupe`", size, "dedupe", *data.files, "-o", out)
    yield row("`resolve`", size, *resolve(*data.files, "small"))
    moved = data.frames()[0][:2000].assign(birth_place="elsewhere")
    moved.to_csv(changed := folder / "changed.csv", index=False)
    yield row("then a restart, and 2,000 changes", 2000, *resolve(changed, "small"))
    tenfold(data, large)
    yield row("`resolve`, ten times as many", 10 * size, *resolve(large, "large"))
    yield row("then a restart", 10 * size, *resolve(large, "large"))


def change_rows(stored=20_000, copies=5000, count=200):
    """Calls from Python, one at a time, as the median of each kind."""
    rows = TableSet("history-50k").frames()[0].to_dict("records")
    resolver, originals = Resolver(), rows[: stored + count]
    clones = [rows[0] | {"id": f"copy {number}"} for number in range(copies + count)]
    for name, own in ("history-50k", originals), (f"An entity of {copies:,}", clones):
        for row in own[:-count]:
            resolver.add(row["id"], row)
        seconds = []
        for row, old in zip(own[-count:], own[1 :: len(own) // (count + 1)], strict=False):
            times = [time.perf_counter()]
            for call, *arguments in (
                (resolver.add, row["id"], row),
                (resolver.add, old["id"], old | {"birth_place": "elsewhere"}),
                (resolver.remove, old["id"]),
            ):
                call(*arguments)
                times.append(time.perf_counter())
            seconds.append(np.diff(times))
        added, *others = np.median(seconds, axis=0)
        yield name, f"{1000 * added:.1f}", *(f"{own / added:.1f}×" for own in others)


def latency(broker, folder, rate, seconds=20, stored=15_000):
    """Send so many records a second, and time each from its producer to its first change."""
    records, entities = broker.topic(1), broker.topic(1)
    settings = {"bootstrap.servers": broker.address}
    producer = Producer(settings | {"linger.ms": 0})
    reading = {"group.id": entities, "fetch.wait.max.ms": 5, "auto.offset.reset": "earliest"}
    (consumer := Consumer(settings | reading)).subscribe([entities])
    rows = TableSet("history-50k").frames()[0][: stored + rate * seconds].to_dict("records")
    flags = "--topic", records, "--output-topic", entities, "--state", folder / entities
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    sent, waits = {}, {}

    def exchange(until):
        for row in rows[len(sent) : until]:
            producer.produce(records, json.dumps(row))
            sent[row["id"]] = time.time()
        for change in consumer.consume(1000, 0.002):
            waits.setdefault(name := change.key().decode(), time.time() - sent[name])

    with subprocess.Popen(
        [COMMAND, "resolve", "--bootstrap", broker.address, *flags], **quiet
    ) as run:
        while len(waits) < stored:
            exchange(stored)
        start = time.time()
        while len(waits) < len(rows):
            exchange(stored + int(rate * (time.time() - start)))
        run.terminate()
    producer.flush()
    consumer.close()
    return [f"{1000 * w:,.0f}" for w in np.percentile(list(waits.values())[stored:], [50, 99, 100])]


def latency_rows(folder):
    with closing(Broker(folder).start()) as broker:
        yield "`consume`", "1,000", *daemon.latency(broker, folder, 1000, seconds=20)[2:]
        for rate in 100, 500:
            yield "`resolve`", rate, *latency(broker, folder, rate)


def run():
    both = ["`dedupe`", "`resolve`", "Messages a record"]
    header = ["Set", *both, *(f"{own}, with 200 labels" for own in both)]
    table("Pairwise F1", header, map(quality_row, [*SINGLE, "history-50k"]))
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Run", "Seconds", "Records a second", "Ratio", "Peak MB"]
        table("history-50k, start-up included", header, rate_rows(Path(scratch)))
        header = ["New records a second", "Median", "95th percentile", "Longest"]
        table("Milliseconds for `/match`", header, match_rows(Path(scratch, "large")))
        header = ["In", "Milliseconds to add", "An update", "A removal"]
        table("Changes, beside an addition", header, change_rows())
        header = ["Daemon", "Records a second", "Median", "99th percentile", "Longest"]
        table("Milliseconds from a record to its answer", header, latency_rows(Path(scratch)))
