"""Servers that the tests start, on loopback."""

import csv
import re
import threading

import httpx
from helpers import PEOPLE, people


def url_of(process):
    """Where a process that was started with --http says that it serves."""
    said = []
    for line in process.stderr:
        said.append(line)
        if found := re.match(r"serving (http://\S+)/ ", line):
            threading.Thread(target=process.stderr.read, daemon=True).start()
            return found[1]
    raise AssertionError("".join(said))


def client_of(process, **options):
    return httpx.Client(base_url=url_of(process), timeout=100, trust_env=False, **options)


def write_csv(path, rows):
    PEOPLE["write"](path, rows)
    return path


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def labels_in(path):
    return [(row["left_id"], row["right_id"], row["label"]) for row in read_csv(path)]


def is_same(left, right):
    """Of two ids of `ROWS`."""
    return left.partition("-")[0] == right.partition("-")[0]


ROWS = people(150)
