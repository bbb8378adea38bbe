"""python fuzz.py [SECONDS] [SEED]: valid files of each format, cut, repeated, swapped and flipped.

Each must end in records or in a one-line error, under a cap on time and on memory.
"""

import faulthandler
import gzip
import io
import itertools
import json
import logging
import random
import resource
import sys
import tempfile
import time
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import fastavro
import numpy as np
import pandas as pd
from helpers import json_lines, make_products, make_records
from schemas import avro_record

from streamsim.connectors import iter_file
from streamsim.connectors._base.errors import InputError
from streamsim.connectors._files.sheets import read_sheet
from streamsim.connectors._records.options import Reading

MOST_SECONDS, MOST_BYTES = 20, 4 << 30
# What bytes and text, or a pattern and `int`, disagree about, and marks that mean something.
ODDITIES = [
    *"\xa0\x85\x1f\u2028\ufeff²٣İ\0\r\n\t\"'\\,:[]{}",
    "\\ud800",
    "1e999",
    "nan",
    "null",
    "9" * 5000,
]


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def valid_files():
    records, worded = make_records(6), make_products(6)
    flat = pd.json_normalize(records)
    events = [{"op": "c", "source": {}, "after": record} for record in records]
    attributes = "".join(f"@attribute {name} numeric\n" for name in flat)
    rows = flat.to_csv(header=False, index=False)
    item = avro_record("Item", **dict.fromkeys("abcd", "double"))
    schema = avro_record("Pair", left=item, right="Item", label="int")
    arrays = {"left": np.eye(4), "right": np.ones((4, 4)), "label": np.arange(4) % 2}
    texts = [
        json_lines(records),
        json_lines(worded),
        json_lines(events),
        json.dumps(records),
        json.dumps({"data": records}, indent=1),
        flat.to_json(orient="split"),
        flat.to_json(),
        flat.to_csv(),
        flat.to_csv(sep=";", decimal=",", index=False),
        flat.to_string(index=False),
        pd.DataFrame(worded).to_csv(quoting=1),
        f"% a\n@relation r\n{attributes}@data\n{rows}{{0 1, 2 3}}\n",
        "1 1:0.5 3:2\n-1 qid:3 2:1 # a\n1 1:1\n",
    ]
    return [
        *map(str.encode, texts),
        flat.to_csv().encode("utf-16"),
        gzip.compress(texts[0].encode(), mtime=0),
        written(flat.to_parquet),
        written(pd.DataFrame({name: list(array) for name, array in arrays.items()}).to_parquet),
        written(lambda buffer: flat.to_excel(buffer, index=False)),
        written(lambda buffer: np.savez(buffer, **arrays)),
        zipped({"a.csv": flat.to_csv()}),
        written(lambda buffer: fastavro.writer(buffer, schema, records, sync_marker=bytes(16))),
    ]


def damaged_within(data, chance):
    """A sound zip archive with one damaged member, which no checksum gives away."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice(list(members))
    return zipped(members | {name: damaged(members[name], chance)})


def damaged(data, chance):
    if data.startswith(b"PK") and chance.random() < 0.7:
        return damaged_within(data, chance)
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([1, 1, 2, 8, 60])
        before, part, after = data[:start], data[start:end], data[end:]
        flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in part[:2]) + part[2:]
        repeated = part * chance.choice([2, 50, 20_000 // max(1, len(part))])
        ways = b"", after, repeated + after, after[:20] + part + after[20:], flipped + after
        odd = chance.choice(ODDITIES).encode()
        data = before + chance.choice([*ways, odd + after, odd + part + after])
    return data


def check(path):
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        list(iter_file(path))
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        read_sheet(str(path), Reading())  # As `dedupe` reads it.


def main(seconds=600, seed=0):
    logging.disable()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    files, chance, end = valid_files(), random.Random(seed), time.monotonic() + seconds
    path = Path(tempfile.mkdtemp(prefix="fuzz"), "input")
    print(f"If it fails, the input is {path}.", flush=True)
    for count in itertools.count(1):
        path.write_bytes(damaged(chance.choice(files), chance))
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        check(path)
        if time.monotonic() > end:
            return print(f"{count:,} inputs, and no fault.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
