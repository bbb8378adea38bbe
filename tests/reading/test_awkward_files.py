"""Files that are easy to misread in silence, each one of a kind."""

import codecs
import json
import random
import zipfile
from datetime import datetime

import fuzz
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import cli, error, summary, write

from streamsim.connectors import iter_file
from streamsim.connectors._base.errors import InputError

ARFF = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute c {x,'y z'}\n@data\n"
HEADER = ["left_a", "right_a", "label"]
TABLE = "left_a,right_a,label\n1,2,1\n3,4,0\n"
PAIRS = [
    ({"left": {"a": 1}, "right": {"a": 2}}, True),
    ({"left": {"a": 3}, "right": {"a": 4}}, False),
]


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: list(iter_file(write(tmp_path / "file", content), **options))


@pytest.mark.parametrize("banner", ["%" * 40, "% " * 400, "=" * 80])
def test_a_banner_is_a_title(banner, read):
    assert read(f"{banner}\n{TABLE}") == PAIRS


@pytest.mark.parametrize("separator", "._-")
def test_a_name_may_hold_a_long_run_of_separators(separator, read):
    name = f"a{separator * 100_000}b"  # Enough that a pattern which backtracks would hang.
    assert read(f"{name}_left,{name}_right,label\n1,2,1\n") == [
        ({"left": {name: 1}, "right": {name: 2}}, True)
    ]


@pytest.mark.parametrize(
    ("row", "item", "label"),
    [
        ("1,2,?", {"a": 1, "b": 2}, None),
        ("1,?,x", {"a": 1}, "x"),
        ("1,2,x % first", {"a": 1, "b": 2}, "x"),
        ("'1',2,\"y z\"", {"a": 1, "b": 2}, "y z"),
        ("1,2,y z", {"a": 1, "b": 2}, "y z"),
        ("1\t2\tx", {"a": 1, "b": 2}, "x"),
        ("1,2,x,{0.5}", {"a": 1, "b": 2}, "x"),
        ("{1 2, 2 'y z'}, {3}", {"a": 0, "b": 2}, "y z"),
        ("{}", {"a": 0, "b": 0}, "x"),
    ],
)
def test_arff_is_read_as_weka_does(row, item, label, read):
    assert read(f"{ARFF}5,6,x\n{row}\n")[1] == (item, label)


@pytest.mark.parametrize("row", ["{0 1,9 7}", "{0 1,1", "{garbage}", "{0 1,0 2}", "1,2", "1,2,3,x"])
def test_a_broken_arff_row_is_rejected(row, read):
    assert len(read(f"{ARFF}5,6,x\n{row}\n7,8,x\n")) == 2


def test_a_libsvm_class_has_one_spelling(read):
    found = read("1.0e+00 1:1 2:1\n+1 1:2\n1 2:1\n-1.000E0 1:1\n")
    assert [label for _, label in found] == [1, 1, 1, -1]


@pytest.mark.parametrize("space", ["\xa0", "\x85", "\x1f"])
def test_an_odd_space_in_a_libsvm_value_costs_only_its_line(space, read):
    found = read(f"1 1:1\n0 1:2{space}x\n1 1:3{space}\n")
    assert found == [({"x1": 1}, 1), ({"x1": 3}, 1)]


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


def test_a_merged_cell_is_in_each_of_its_rows(tmp_path):
    rows = [HEADER, [7, 2, 1], [None, 4, 0]]
    path = workbook(tmp_path / "a.xlsx", rows, lambda sheet: sheet.merge_cells("A2:A3"))
    assert [pair["left"] for pair, _ in iter_file(path)] == [{"a": 7}] * 2


def test_cells_with_no_value_are_reported(tmp_path):
    rows = [HEADER, [1, 2, 1], [3, 4, 0], [5, 6, 0], ["#DIV/0!", 2, 1], [1, "=A2*2", 0]]
    said = cli("replay", workbook(tmp_path / "a.xlsx", rows)).stderr
    assert ("show an error: A5" in said, "no saved value: B6" in said) == (True, True)


def test_a_cell_in_a_far_corner_is_refused(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", [["name"], ["a"]], lambda own: own.cell(1_048_576, 26, "x")
    )
    assert "reaches to Z1048576" in error("dedupe", path)


def test_folders_of_parquet_give_columns(tmp_path):
    frame = pd.DataFrame([[3.0, 4, 0, "a b"], [1.0, 2, 1, "a b"]], columns=[*HEADER, "day"])
    frame.to_parquet(tmp_path / "hive", partition_cols=["day", "label"])
    assert list(iter_file(tmp_path / "hive")) == PAIRS[::-1]


def test_a_folder_of_parquet_is_a_feature_only_if_it_is_asked_for(tmp_path):
    frame = pd.DataFrame({"size": [1.5, 2.5], "year": [2020, 2021], "class": ["a", "b"]})
    frame.to_parquet(tmp_path / "hive", partition_cols=["year", "class"])
    assert list(iter_file(tmp_path / "hive")) == [({"size": 1.5}, "a"), ({"size": 2.5}, "b")]
    (item, _), _ = iter_file(tmp_path / "hive", features=["size", "year"])
    assert item == {"size": 1.5, "year": 2020}


def test_parquet_with_bytes_for_text_and_times_far_off(tmp_path):
    columns = {"left_n": [b"acme", b"foo"], "right_n": [b"acme", b"bar"], "label": [1, 0]}
    far = pa.array([0, 1 << 62], pa.timestamp("ms"))
    pq.write_table(pa.table(columns | {"valid_to": far}), tmp_path / "far")
    assert [pair["right"] for pair, _ in iter_file(tmp_path / "far")] == [
        {"n": "acme"},
        {"n": "bar"},
    ]
    times = [datetime(2026, 1, 1), datetime(2400, 1, 1)]
    table = pa.table(columns | {"time": times})
    pq.write_table(table, tmp_path / "old", use_deprecated_int96_timestamps=True)
    first, last = (pair["time"] for pair, _ in iter_file(tmp_path / "old"))
    assert last - first == (times[1] - times[0]).total_seconds()


@pytest.mark.parametrize("row", [None, [1, 2], [1, 2, 1, 0], "abc"])
def test_a_bad_row_of_a_json_table_is_rejected(row, tmp_path):
    document = json.dumps({"columns": HEADER, "data": [[1, 2, 1], row, [3, 4, 0]]})
    result = summary("replay", write(tmp_path / "a.json", document))
    assert (result["learned"], result["rejected"]) == (2, 1)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_members_with_one_name_are_both_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for text in TABLE, TABLE + "5,6,1\n":
            archive.writestr("a.csv", text)
    assert [len(list(iter_file(tmp_path / "a.zip")))] == [5]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_decides(encoding, read):
    text = "\ufeffleft_n,right_n,label\n" + "acme \U0001f600,\U0001f600 acme,1\n" * 300
    for padding in range(4):  # So that some pair of surrogates lies across the end of any sample.
        found = read(codecs.encode(text.replace("acme", "a" * padding + "cme", 1), encoding))
        assert found[-1][0]["right"] == {"n": "\U0001f600 acme"}


def test_sparks_vectors_and_dittos_pairs(read):
    spark = 'left,right,label\n"SparseVector(2, {0: 1.0})","DenseVector([1.0, 2.0])",1\n'
    assert read(spark) == [({"left": [1, 0], "right": [1, 2]}, True)]
    ditto = "".join(f"COL name VAL kettle {n}\tCOL name VAL pan, red\t{n % 2}\n" for n in range(4))
    assert [(p["right"], y) for p, y in read(ditto)][:2] == [
        ("COL name VAL pan, red", y) for y in (0, 1)
    ]


def test_damaged_files_end_in_records_or_an_error(tmp_path):
    chance = random.Random(0)
    for data in fuzz.valid_files():
        assert list(iter_file(write(tmp_path / "file", data)))
        for _ in range(25):
            fuzz.check(write(tmp_path / "file", fuzz.damaged(data, chance)))


@pytest.mark.parametrize(("cell", "name"), [(1.5, b"\x04left"), ([1.5], b"\x07element")])
def test_parquet_that_contradicts_its_schema_does_not_abort(cell, name, read):
    table = pa.table({"left": [cell], "right": [cell], "label": [1]})
    data = fuzz.written(lambda buffer: pq.write_table(table, buffer, store_schema=False))
    optional, required = b"\x25\x02\x18" + name, b"\x25\x00\x18" + name
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(data.replace(optional, required))
