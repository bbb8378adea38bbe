"""python chaos.py [FAULTS] [SEED]: three brokers, a daemon and two workers, under random faults.

librdkafka produces all the while. After each fault it times how long a new record takes to be
scored, on every partition, by the daemon and by the group. At the end it checks what was learned.
"""

import itertools
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from broker import Broker, free_ports
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from helpers import COMMAND, make_records, wait_until

# Besides the busy partitions, one has only transactions, and one has nothing.
PARTITIONS, RATE, LONGEST_STALL = 3, 150, 30
OUTPUTS = "lone", "group"


class Process:
    """It is started again if it ends by itself, as by a service manager, and that is counted."""

    def __init__(self, log, *arguments):
        self._log, self._command, self.exits = log, [COMMAND, *map(str, arguments)], 0
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def supervise(self):
        if (status := self.process.poll()) is not None:
            last_words = self._log.read_text().splitlines()[-40:]
            print(f"{self._log.stem} exited with {status}:", *last_words, sep="\n    ", flush=True)
            self.exits += 1
            self.start()

    def close(self):
        self.process.kill()
        self.process.wait()


class Traffic:
    """Every third record is unlabelled, and keyed by when it was sent."""

    def __init__(self, bootstrap):
        own = {"bootstrap.servers": bootstrap, "log_level": 0}
        self._producer = Producer(own | {"enable.idempotence": True, "request.timeout.ms": 5000})
        self._transactions = Producer(own | {"transactional.id": "chaos"})
        self._transactions.init_transactions(60)
        self._consumer = Consumer(
            own | {"group.id": "chaos", "auto.offset.reset": "earliest", "socket.timeout.ms": 8000}
        )
        self._consumer.assign([TopicPartition(topic, 0, 0) for topic in OUTPUTS])
        self.labelled, self.unlabelled, self.failures = 0, set(), []
        self.scored, self.newest = defaultdict(set), defaultdict(float)
        self.sending = self.running = True
        self.committed = 0
        self._threads = [threading.Thread(target=work) for work in (self._run, self._transact)]
        for thread in self._threads:
            thread.start()

    def _transact(self):
        """Now and then, one transaction to a partition that is otherwise idle. Half are aborted."""
        sender, records = self._transactions, make_records(5)
        for number in itertools.count():
            if not (self.sending and self.running):
                return
            sender.begin_transaction()
            for record in records:
                sender.produce("pairs", json.dumps(record), partition=PARTITIONS)
            sender.flush(60)
            if number % 2 and _retried(sender.commit_transaction):
                self.committed += len(records)
            else:
                assert _retried(sender.abort_transaction)
            time.sleep(5)

    def _delivered(self, error, message):
        if error:
            self.failures.append(error)
        elif message.key():  # After a retry, librdkafka may not know the offset.
            self.unlabelled.add((message.partition(), float(message.key())))
        else:
            self.labelled += 1

    def _run(self):
        records, sent, start = make_records(5000), 0, time.time()
        while self.running:
            while self.sending and sent < RATE * (time.time() - start):
                record, key = records[sent % 5000], None
                if sent // PARTITIONS % 3 == 0:
                    record, key = record | {"label": None}, str(time.time())
                self._producer.produce(
                    "pairs", json.dumps(record), key, sent % PARTITIONS, self._delivered
                )
                sent += 1
            self._producer.poll(0)
            for message in self._consumer.consume(1000, 0.1):
                if not message.error():
                    score, topic = json.loads(message.value()), message.topic()
                    self.scored[topic].add((score["partition"], float(message.key())))
                    own = topic, score["partition"]
                    self.newest[own] = max(self.newest[own], float(message.key()))

    def has_passed(self, moment):
        return len(self.newest) == 2 * PARTITIONS and min(self.newest.values()) > moment

    def missing(self, before):
        """The scores that have not come, of the records sent before that moment."""
        due = {(partition, sent) for partition, sent in self.unlabelled.copy() if sent < before}
        return {t: sorted(late) for t in OUTPUTS if (late := due - self.scored[t])}

    def drain(self):
        self.sending = False
        self._threads[1].join()
        wait_until(lambda: not len(self._producer))
        self.labelled += self.committed
        with suppress(AssertionError):
            wait_until(lambda: not self.missing(time.time()))
        assert not (missing := self.missing(time.time())), missing

    def close(self):
        self.running = False
        for thread in self._threads:
            thread.join()
        self._consumer.close()


def _retried(ending):
    """Whether a transaction ended so. If not, it must be aborted."""
    while True:
        try:
            ending(60)
        except KafkaException as error:
            if not error.args[0].retriable():
                return False
        else:
            return True


def inflict(fault, target, seconds):
    if fault == "freeze":
        target.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        target.process.send_signal(signal.SIGCONT)
        return
    target.process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
    target.process.wait(60)
    time.sleep(seconds * isinstance(target, Broker))
    target.start()


def summary(*arguments):
    return json.loads(
        subprocess.check_output(
            [COMMAND, *map(str, arguments), "--json"], stderr=subprocess.DEVNULL
        )
    )


def check(folder, consume, traffic):
    alone = summary(*consume, "--state", folder / "daemon", "--stop-at-end")
    assert (alone["learned"], alone["scored"]) == (traffic.labelled, len(traffic.unlabelled))
    assert summary("replay", folder / "daemon/journal")["model_sha256"] == alone["model_sha256"]
    summary(*consume, "--group", "g", "--state-topic", "state", "--stop-at-end")
    shards = summary(
        "merge", *consume[1:3], "--state-topic", "state", "--state", folder / "merged"
    )["shards"]
    assert sum(shard["learned"] for shard in shards) == traffic.labelled
    for partition, shard in enumerate(shards[: PARTITIONS + 1]):
        assert (
            shard["model_sha256"]
            == summary(*consume, "--partition", partition, "--stop-at-end")["model_sha256"]
        )


def main(folder, stack, count=100, seed=0):
    controllers, brokers, chance = free_ports(3), [], random.Random(seed)
    for node in range(3):
        (own := folder / f"broker{node}").mkdir()
        brokers.append(Broker(own, node=node, controllers=controllers))
        brokers[-1].launch()
        stack.enter_context(closing(brokers[-1]))
    bootstrap = ",".join(broker.ready().address for broker in brokers)
    for name in "pairs", *OUTPUTS:
        brokers[0].topic(PARTITIONS + 2 if name == "pairs" else 1, name)
    consume = "consume", "--bootstrap", bootstrap, "--topic", "pairs"
    jobs = {
        "daemon": ("--state", folder / "daemon", "--journal", "--output-topic", "lone"),
        **{
            f"worker{n}": ("--group", "g", "--state-topic", "state", "--output-topic", "group")
            for n in (1, 2)
        },
    }
    processes = {
        name: stack.enter_context(
            closing(Process(folder / f"{name}.log", *consume, *flags, "--checkpoint-seconds", 2))
        )
        for name, flags in jobs.items()
    }
    traffic = stack.enter_context(closing(Traffic(bootstrap)))

    def stall():
        def has_recovered():
            for process in processes.values():
                process.supervise()
            return traffic.has_passed(start)

        start = time.time()
        wait_until(has_recovered, 180)
        return time.time() - start

    stall()
    targets, stalls = processes | {f"broker{n}": b for n, b in enumerate(brokers)}, []
    for number in range(1, count + 1):
        name, fault = chance.choice(list(targets)), chance.choice(["kill", "freeze", "restart"])
        inflict(
            fault,
            targets[name],
            seconds := chance.choice([0, 1, 3, 12, 18] if fault == "freeze" else [0, 1, 5]),
        )
        stalls.append(stall())
        print(
            f"{number:4} {fault:8}{name:8} {seconds:3} s, then a stall of {stalls[-1]:4.1f} s",
            flush=True,
        )
        assert not (missing := traffic.missing(time.time() - 4 * LONGEST_STALL)), missing
        time.sleep(chance.random() * 2)
    traffic.drain()
    for process in processes.values():
        process.close()
    assert not traffic.failures, traffic.failures[0]
    check(folder, consume, traffic)
    print(
        f"{count} faults: each of {traffic.labelled:,} labels was learned once, and each of "
        f"{len(traffic.unlabelled):,} scores arrived.\n"
        f"Stalls: median {sorted(stalls)[count // 2]:.1f} s, longest {max(stalls):.1f} s.\n"
        f"Unprompted exits: {sum(p.exits for p in processes.values())}."
    )
    assert max(stalls) < LONGEST_STALL


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch = Path(tempfile.mkdtemp(prefix="chaos"))
    print(f"The logs are in {scratch}, which stays if the run fails.", flush=True)
    with ExitStack() as started:
        main(scratch, started, *map(int, sys.argv[1:]))
    shutil.rmtree(scratch)
