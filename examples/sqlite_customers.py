"""From two tables in SQLite to a table of customers there: python sqlite_customers.py shop.sqlite

The tables are `crm` and `billing`, each with a column `id`. Their other columns may have any names.
Run it again when they have changed, and each customer keeps their number.
"""

import sqlite3
import sys
from contextlib import closing

import pandas as pd

import streamsim


def make_customers(database):
    def read(table):
        return pd.read_sql(f"SELECT * FROM {table}", database)

    has_run = "members" in set(read("sqlite_master").name)
    result = streamsim.dedupe(
        {"crm": read("crm"), "billing": read("billing")},
        unique="billing",
        previous=read("members") if has_run else None,
        full=True,
    )
    customers = streamsim.consolidate(result, prefer="crm")
    result[["source", "id", "entity"]].to_sql("members", database, if_exists="replace", index=False)
    customers.to_sql("customers", database, if_exists="replace", index=False)
    print(f"{len(result):,} records, {len(customers):,} customers")


if __name__ == "__main__":
    with closing(sqlite3.connect(sys.argv[1])) as connection:
        make_customers(connection)
