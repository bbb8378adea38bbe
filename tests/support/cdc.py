"""`resolve` follows a PostgreSQL table through Debezium, while it and Kafka Connect are killed.

At the end it must hold exactly the table's rows, and its output must agree with its store.
"""

import json
import random
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from broker import Broker
from debezium import Connect, Postgres, Process, Registry
from helpers import people, read_lines, wait_until

from streamsim._base.errors import FormatError
from streamsim._resolving.store import Store

ROUNDS, CHANGES = 12, 100
TABLE = """
    create table customers (
        tenant text, id numeric(10, 0), name text, town text, born date, notes text,
        primary key (tenant, id)
    );
    alter table customers alter notes set storage external;
"""


def connector(postgres):
    return {
        "name": "shop",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": postgres.port,
        "database.user": "postgres",
        "database.dbname": "postgres",
        "topic.prefix": "shop",
        "table.include.list": "public.customers",
        "skipped.operations": "none",
    }


def statements(chance):
    """Inserts, updates, changes of key and deletes, without end. Some notes are stored apart."""
    rows, keys, number = people(600), [], 0
    while True:
        number, row, kind = number + 1, chance.choice(rows), chance.random()
        new = chance.choice(["north", "south"]), number // 2
        name, town = (row.get(own, "").replace("'", "''") for own in ("name", "town"))
        if len(keys) < 50 or kind < 0.5:
            notes = f"repeat('{number} note ', 600) || 'end'" if kind < 0.1 else "null"
            born = f"date '1950-01-01' + {chance.randrange(20_000)}"
            values = f"'{new[0]}', {new[1]}, '{name}', '{town}', {born}, {notes}"
            yield f"insert into customers values ({values}) on conflict do nothing;"
            keys += [new] * (new not in keys)
            continue
        where = "where tenant = '{}' and id = {};".format(*(old := chance.choice(keys)))
        if kind < 0.75:
            yield f"update customers set town = '{town}' {where}"
        elif kind < 0.87 and new not in keys:
            keys[keys.index(old)] = new
            yield f"update customers set tenant = '{new[0]}', id = {new[1]} {where}"
        else:
            keys.remove(old)
            yield f"delete from customers {where}"


def rows_of(postgres):
    rows = map(json.loads, postgres.sql("select to_json(c) from customers c").splitlines())
    return {
        f"{row.pop('tenant')}|{row.pop('id')}": {name: own for name, own in row.items() if own}
        for row in rows
    }


def stored(state):
    with (
        suppress(FileNotFoundError, FormatError),
        closing(Store.for_reading(state / "resolver.sqlite")) as store,
    ):
        return list(store.records())
    return []


def main(folder, stack):
    chance, state, changes = random.Random(0), folder / "state", folder / "changes.jsonl"
    postgres, registry = (stack.enter_context(closing(own(folder))) for own in (Postgres, Registry))
    broker, coming = stack.enter_context(closing(Broker(folder).start())), statements(chance)
    topic = broker.topic(1, "shop.public.customers")

    def change(count):
        postgres.sql("\n".join(next(coming) for _ in range(count)))

    def difference():
        for process in connect, resolve:
            process.check()
        held = {name: fields for name, fields, _ in stored(state)}
        return [(n, rows.get(n), held.get(n)) for n in rows | held if rows.get(n) != held.get(n)]

    postgres.sql(TABLE)
    change(CHANGES)  # These come as Debezium's first snapshot.
    connect = stack.enter_context(closing(Connect(folder, broker, registry, connector(postgres))))
    flags = "--bootstrap", broker.address, "--topic", topic, "--schema-registry", registry.url
    command = sys.executable, "-m", "streamsim", "resolve", *flags, "--state", state, "-o", changes
    resolve = stack.enter_context(closing(Process(folder / "resolve.log", *command)))
    for turn in range(ROUNDS + 1):
        if turn % 4 == 0:
            rows, deadline = rows_of(postgres), time.monotonic() + 120
            while wrong := difference():
                assert time.monotonic() < deadline, f"{len(wrong)} differ: {str(wrong)[:2000]}"
                time.sleep(1)
            print(
                f"After {turn} kills, the resolver holds the table's {len(rows)} rows.", flush=True
            )
        if turn == ROUNDS:
            break
        if turn == 2:
            postgres.sql("truncate customers")
        change(CHANGES)
        time.sleep(chance.uniform(0, 4))
        (victim := connect if turn % 4 == 1 else resolve).close()
        change(CHANGES)
        victim.start()

    def is_told():
        told = {line["id"]: line["entity"] for line in read_lines(changes)}
        return {n: e for n, e in told.items() if e} == {n: e for n, _, e in stored(state)}

    wait_until(is_told)
    assert not (state / "rejected.jsonl").exists(), read_lines(state / "rejected.jsonl")[:3]
    print("Its output agrees with its store, and nothing was rejected.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        main(Path(scratch), stack)
