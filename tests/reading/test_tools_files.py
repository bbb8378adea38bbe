"""Files as the tools of this field write them. Each gives the model of a plain one."""

import base64
import datetime
import json
import subprocess
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import cli, error, finish, json_lines, make_blobs, make_records, summary, write
from pyarrow import parquet

from streamsim.connectors import iter_file

RECORDS = make_records(30)
FRAME = pd.json_normalize(RECORDS, sep="_")
ROWS, CLASSES = make_blobs(30, p=3)
ROWS = np.where(abs(ROWS) < 0.2, 0, ROWS.round(3))


def sides(change):
    return [r | {s: change(list(r[s].values())) for s in ("left", "right")} for r in RECORDS]


def as_csv(records):
    return pd.DataFrame(records).to_csv(index=False)


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("data/10.jsonl", json_lines(RECORDS[20:]).strip())
        file.writestr("data/9.csv", FRAME[:20].to_csv(index=False).strip())
        file.writestr("__MACOSX/data/._9.csv", b"\0\5\x16")
        file.writestr("README.md", "What this is")


def workbook(path, *more):
    with pd.ExcelWriter(path.open("wb"), engine="openpyxl") as book:
        for name in "pairs", *more:
            FRAME.to_excel(book, sheet_name=name, startrow=2)


def connect_decimal(value):
    return base64.b64encode(round(value * 10**6).to_bytes(5, signed=True)).decode()


DECIMAL = {
    "type": "bytes",
    "name": "org.apache.kafka.connect.data.Decimal",
    "parameters": {"scale": "6"},
}
SCHEMA = {
    "type": "struct",
    "fields": [{"field": s, "type": "array", "items": DECIMAL} for s in ("left", "right")],
}
MAP = pa.map_(pa.int32(), pa.decimal128(9, 6))
PAIRS = {
    "spark dense": sides(lambda v: {"type": 1, "values": v}),
    "spark sparse": sides(
        lambda v: {"type": 0, "size": 4, "indices": [3, 2, 1, 0], "values": v[::-1]}
    ),
    "spark parquet": lambda p: pd.DataFrame(
        sides(lambda v: {"type": 1, "size": None, "indices": None, "values": v})
    ).to_parquet(p),
    "spark text": as_csv(sides(lambda v: f"(4,[0,1,2,3],{v})")),
    "np.float64": as_csv(sides(lambda v: str(list(np.array(v))))),
    "array": as_csv(sides(lambda v: f"array({v}, dtype=float64)")),
    "nested text": as_csv(sides(lambda v: str([v]))),
    "nested": sides(lambda v: [v]),
    "connect": [
        {"schema": SCHEMA, "payload": r} for r in sides(lambda v: list(map(connect_decimal, v)))
    ],
    "debezium": [
        {"before": None, "after": r, "source": {"lsn": 7}, "op": "c", "ts_ms": 1} for r in RECORDS
    ],
    "savetxt": lambda p: np.savetxt(p, FRAME, delimiter=",", header=",".join(FRAME)),
    "savetxt with spaces": lambda p: np.savetxt(p, FRAME, header=" ".join(FRAME)),
    "aligned": FRAME.to_string(index=False),
    "a column on one side": FRAME.assign(left_extra=range(30)).to_csv(index=False),
    "the same in parquet": FRAME.assign(right_extra=range(30)).to_parquet,
    "wrapped": json.dumps({"count": 30, "meta": {"page": 1}, "results": RECORDS, "tags": ["a"]}),
    "wrapped, indented": json.dumps({"data": RECORDS}, indent=2),
    **{f"pandas {o}": FRAME.to_json(orient=o) for o in ("columns", "index", "split", "table")},
    "lists": json.dumps(FRAME.to_dict("list")),
    "zip": zipped,
    "xlsx": workbook,
    "maps of decimals": lambda p: parquet.write_table(
        pa.table(
            {
                s: pa.array(
                    [[(j, Decimal(str(v))) for j, v in enumerate(r[s].values())] for r in RECORDS],
                    MAP,
                )
                for s in ("left", "right")
            }
            | {
                "label": [Decimal(r["label"]) for r in RECORDS],
                "time": pa.array([1_700_000_000_123_456_789] * 30, pa.timestamp("ns")),
            }
        ),
        p,
    ),
}
ARFF = """% a, b
@RELATION r
@attribute 'x1, first' real
@attribute x2 real
@attribute x3 real
@attribute kind {'c, 0',1,2}
@data
"""
NAMES = ["'c, 0'", "1", "2"]


def item_lines(line):
    return "".join(
        line(row, y) + "\n" for row, y in zip(ROWS.tolist(), CLASSES.tolist(), strict=True)
    )


def plain_items(header=""):
    return header + item_lines(lambda row, y: ",".join(map(str, [*row, y])))


ITEMS = {
    "arff": (ARFF + item_lines(lambda row, y: ", ".join(map(str, [*row, NAMES[y]]))), []),
    "sparse arff": (
        ARFF
        + item_lines(
            lambda row, y: "{" + ", ".join(f"{j} {v}" for j, v in enumerate([*row, y]) if v) + "}"
        ),
        [],
    ),
    "libsvm": (
        item_lines(
            lambda row, y: f"{y} " + " ".join(f"{j}:{v}" for j, v in enumerate(row, 1) if v)
        ),
        [],
    ),
    "aligned": (
        item_lines(lambda row, y: "{:8} {:8} {:8}  c{}".format(*row, y)),
        ["--columns", "a,b,c,class"],
    ),
    "last": (plain_items(), ["--target", "last"]),
    "fourth": (plain_items("a,b,c,kind\n"), ["--target", 4]),
    "x, y and z": (plain_items("v_x,v_y,v_z,label\n"), []),
}


def saved(content, path):
    content(path) if callable(content) else write(path, content)
    return path


@pytest.mark.parametrize("name", PAIRS)
def test_pairs(name, tmp_path, state):
    expected, path = (
        summary("replay", write(tmp_path / "plain", RECORDS)),
        saved(PAIRS[name], tmp_path / "data"),
    )
    assert summary("replay", path, "--state", state) == expected
    path.touch()
    assert summary("replay", path, "--state", state) == expected


@pytest.mark.parametrize("name", ITEMS)
def test_labelled_items(name, tmp_path):
    expected = summary("replay", write(tmp_path / "plain", plain_items("a,b,c,label\n")))
    assert summary("replay", write(tmp_path / "data", ITEMS[name][0]), *ITEMS[name][1]) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_csv(sides(lambda v: str(np.resize(v, 2000)))), "cut a vector short"),
        (json.dumps({"distinct": [], "match": []}), "dedupe's training file"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "under train, test"),
        (lambda p: np.savez(p.open("wb"), ROWS, ROWS, CLASSES), "arrays have no names"),
        ("--\nCOPY pairs (a, b) FROM stdin;\n1\t2\n", "SQL dump"),
        ("<?xml version='1.0'?>\n<a/>", "XML"),
        (b"SQLite format 3\0", "SQLite"),
        (lambda p: workbook(p, "notes"), "sheets pairs, notes; choose one with --sheet"),
        (plain_items(), "--target last"),
        ([{"before": RECORDS[0], "after": None, "source": {}, "op": "d"}], "deletes a row"),
    ],
)
def test_refusals_name_the_layout(content, cause, tmp_path):
    assert cause in error("replay", saved(content, tmp_path / "data"))


def test_numbers_and_dates_that_python_would_misread(tmp_path):
    path = write(
        tmp_path / "data",
        "left_a,right_a,label,date\n1,2,1,20260301\n1_5,2,1,0\n3,4,0,202603011230\n",
    )
    march = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC).timestamp()
    assert [pair["time"] for pair, _ in iter_file(path)] == [march, march + 45_000]
    schema = {
        "fields": [{"field": "date", "type": "int32", "name": "org.apache.kafka.connect.data.Date"}]
    }
    write(path, [{"schema": schema, "payload": RECORDS[0] | {"date": march // 86_400}}])
    assert next(iter_file(path))[0]["time"] == march


@pytest.mark.parametrize(
    "rows",
    [
        ["left_a;right_a;label", "1;2;1", "1,234;2;0", "0,5;3;1"],
        [
            "left_a,left_b,right_a,right_b,label",
            "1,oops,2,oops,1",
            "1,2,3,4,0",
            "2,2,3,5,1",
            "4,1,3,5,1",
        ],
    ],
)
def test_a_slow_pipe_is_read_as_a_file_is(rows, tmp_path, start):
    process = start("replay", "-", "--json", stdin=subprocess.PIPE)
    print(*rows[:2], sep="\n", file=process.stdin, flush=True)
    assert "waiting for more rows" in process.stderr.readline()
    print(*rows[2:], sep="\n", file=process.stdin, flush=True)
    assert finish(process) == summary("replay", write(tmp_path / "data", "\n".join(rows)))


def test_a_guess_is_kept_and_a_missing_one_is_not_made_up(tmp_path, state):
    head, tail = "left_a;right_a;label\n0,5;1;1\n2;1;0\n", "1.5;2.5;1\n"
    cli("replay", write(tmp_path / "data", head), "--state", state)
    later = summary("replay", write(tmp_path / "data", head + tail * 2), "--state", state)
    assert (later["learned"], later["rejected"]) == (2, 2)
    whole = write(tmp_path / "whole", "left_a;right_a;label\n" + "1;2;1\n" * 300 + "1,234;2;0\n")
    assert "1,234 could have a decimal mark" in cli("replay", whole).stderr


def test_two_columns_of_prose_are_a_pair_and_question_ids_are_found(tmp_path):
    path = write(
        tmp_path / "q",
        "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n0\t1\t2\tIs it?\tWhy is it?\t0\n",
    )
    assert next(iter_file(path))[0] == {
        "left": "Is it?",
        "right": "Why is it?",
        "left_id": "1",
        "right_id": "2",
    }
    assert next(iter_file(path, items=str(write(tmp_path / "v", "id,a,b\n1,3,4\n2,5,6\n"))))[0][
        "right"
    ] == {"a": 5, "b": 6}
