"""One stream gives one model, however it was saved."""

import bz2
import gzip
import io
import json
import logging
import lzma
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import zstandard
from helpers import (
    NAMES,
    cli,
    error,
    json_lines,
    make_products,
    make_records,
    read_lines,
    summary,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import GCosLA
from streamsim.connectors import iter_file
from streamsim.connectors._base.errors import InputError
from streamsim.connectors._files import byte_stream as chunks
from streamsim.connectors._files.formats import columnar

RECORDS = make_records(40, ids=True)
for record in RECORDS:
    record["left"]["b"], record["right"]["b"] = (
        round(3000 * record[side]["b"], 2) for side in ("left", "right")
    )
VECTORS = [[list(r["left"].values()), list(r["right"].values()), r["label"]] for r in RECORDS]
LEFT, RIGHT, LABELS = (np.array(column) for column in zip(*VECTORS, strict=True))
VALUES = list(map(json.dumps, RECORDS))
LINES = json_lines(RECORDS)


def frame(left="left_{}", right="right_{}"):
    columns = [pattern.format(name) for pattern in (left, right) for name in NAMES]
    return pd.DataFrame(np.hstack([LEFT, RIGHT]), columns=columns).assign(label=LABELS)


def csv(table=None, **options):
    return (frame() if table is None else table).to_csv(
        **{"index": False, "lineterminator": "\n", **options}
    )


def cells(convert, **options):
    return csv(frame().drop(columns="label").map(convert).assign(label=LABELS), **options)


def labels(yes, no):
    return csv(frame().assign(label=np.where(LABELS, yes, no)))


def npz(save=np.savez, **arrays):
    buffer = io.BytesIO()
    save(buffer, **(arrays or {"left": LEFT, "right": RIGHT, "label": LABELS}))
    return buffer.getvalue()


def each(template):
    return "".join(template(i, value) + "\n" for i, value in enumerate(VALUES))


def kcat(i, payload):
    return json.dumps(
        {
            "topic": "t",
            "partition": 0,
            "offset": i,
            "tstype": "create",
            "ts": 17 * 10**11,
            "broker": 1,
            "key": None,
            "payload": payload,
        }
    )


CSV = csv()
HEADER, *ROWS = CSV.splitlines()
NOTED = frame().assign(note='café, "naïve"\nand more', left_id=range(40), right_id=range(40))
SAVED = {
    "JSON Lines": LINES,
    "x, x2, y": [{"x": x, "x2": z, "y": 2 * y - 1} for x, z, y in VECTORS],
    "triples": VECTORS,
    "triples of dicts": [[r["left"], r["right"], bool(r["label"])] for r in RECORDS],
    "flat keys": frame("left.{}", "right.{}")
    .assign(note="text")
    .to_json(orient="records", lines=True),
    "ids inside": [r | {"left": r["left"] | {"id": 7}} for r in RECORDS],
    "a vector inside": [
        {side: {"a": x[0], "rest": x[1:]} for side, x in (("left", x), ("right", z))} | {"label": y}
        for x, z, y in VECTORS
    ],
    "numbers as text": re.sub(r"(-?\d+\.\d+)", r'"\1"', LINES),
    "nulls": [r | {"left": r["left"] | {"e": None}} for r in RECORDS],
    "comments, fences and commas": "```json\n// exported\n"
    + LINES.replace("}\n", "},\n  \n")
    + "```\n",
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2),
    "array, a record a line": "[\n" + ",\n".join(VALUES) + "\n]",
    "array of triples": json.dumps(VECTORS),
    "array with brackets in text": json.dumps([r | {"note": ']}"\\'} for r in RECORDS]),
    "kcat": each(kcat),
    "rpk": each(
        lambda i, v: json.dumps(
            {"topic": "t", "value": v, "timestamp": 1, "partition": 0, "offset": i}, indent=2
        )
    ),
    "console": each(
        lambda i, v: f'CreateTime:17\tPartition:0\tOffset:{i}\tNO_HEADERS\t{{"k": 1}}\t{v}'
    )
    + "Processed a total of 40 messages\n",
    "console with keys": each(lambda i, v: f"null\t{v}"),
    "Connect": [{"schema": {"type": "struct"}, "payload": r} for r in RECORDS],
    "Connect in kcat": each(lambda i, v: kcat(i, f'{{"schema": null, "payload": {v}}}')),
    "Confluent header": each(lambda i, v: "\0\0\0\0" + "\x07\n"[i % 2] + v),
    "Confluent header in kcat": each(lambda i, v: kcat(i, "\0\0\0\0\x07" + v)),
    "CSV": CSV,
    "TSV": csv(sep="\t"),
    "left.a": csv(frame("left.{}", "right.{}")),
    "a_left": csv(frame("{}_left", "{}_right")),
    "pandas merge": csv(frame("{}_x", "{}_y")),
    "Splink": csv(frame("{}_l", "{}_r").assign(unique_id_l=range(40), unique_id_r=range(40))),
    "a_1": csv(frame("{}_1", "{}_2")),
    "whole vectors": csv(
        pd.DataFrame({"query": LEFT.tolist(), "result": RIGHT.tolist(), "match": LABELS})
    ),
    "NumPy's vectors": csv(
        pd.DataFrame(
            {
                "left_vec": [f"[{' '.join(map(str, x))}]" for x in LEFT],
                "right_vec": RIGHT.tolist(),
                "y": LABELS,
            }
        )
    ),
    "columns reversed": csv(frame().iloc[:, ::-1]),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "byte-order mark in JSON": LINES.encode("utf-8-sig"),
    "UTF-16": csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 with no mark": LINES.encode("utf-16-be"),
    "Windows-1252": csv(NOTED).encode("cp1252"),
    "CRLF": csv(NOTED, lineterminator="\r\n"),
    "CR": csv(lineterminator="\r"),
    "decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "thousands commas": cells("{:,}".format),
    "thousands points": cells(lambda v: f"{v:,}".translate(str.maketrans(",.", ".,")), sep=";"),
    "thousands spaces": cells(lambda v: f"{v:,}".translate(str.maketrans(",.", "\xa0,")), sep=";"),
    "accountants' negatives": cells(lambda v: f"(${-v})" if v < 0 else f"${v}"),
    "typographic minus": cells(lambda v: str(v).replace("-", "−")),
    "units": cells("{} kg".format),
    "title rows": "Pairs, as exported\nby: someone,on: Monday\n\n" + CSV,
    "padded title rows": "Pairs" + "," * 8 + "\nExported,Monday" + "," * 7 + "\n" + CSV,
    "sep line": "sep=;\n" + csv(sep=";"),
    "two-row header": "left,,,,right,,,,\na,b,c,d,a,b,c,d,label\n" + "\n".join(ROWS),
    "blank rows": "\n".join([HEADER, "", *ROWS[:5], ",,,,,,,,", "  ", *ROWS[5:], "", ""]),
    "rows of dashes": "\n".join([HEADER, "-,-,-,-,-,-,-,-,", *ROWS, "-------"]),
    "stray spaces": CSV.replace(",", " , "),
    "quoted after spaces": csv(quoting=1).replace(",", ", "),
    "letter case": CSV.replace(
        HEADER,
        HEADER.replace("left", "Left").replace("right_a", "RIGHT_A").replace("label", "LABEL"),
    ),
    "pandas' index": csv(index=True),
    "R's row names": "\n".join([HEADER, *(f'"{i}",{row}' for i, row in enumerate(ROWS))]),
    "trailing separator": CSV.replace("\n", ",\n"),
    "comment above": "# exported, today\n" + CSV,
    "repeated header": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "ids and dates on each side": csv(
        frame().assign(
            left_sku_id=5,
            right_sku_id=6,
            left_date=45000,
            right_date=45001,
        )
    ),
    **{
        f"labels {yes}": labels(yes, no)
        for yes, no in [
            ("TRUE", "FALSE"),
            ("yes", "No"),
            ("1.0", "0.0"),
            ("+1", "-1"),
            ("match", "non-match"),
        ]
    },
    "Parquet": frame().to_parquet(),
    "Parquet of lists": pd.DataFrame(VECTORS, columns=["left", "right", "label"]).to_parquet(),
    "Parquet of fixed-size lists": pd.DataFrame(VECTORS, columns=["left", "right", "label"])
    .astype(dict.fromkeys(["left", "right"], pd.ArrowDtype(pa.list_(pa.float64(), len(NAMES)))))
    .to_parquet(),
    "Parquet with nulls": frame().assign(left_e=np.nan, right_e=np.nan).to_parquet(),
    "Parquet of structs": pd.DataFrame(RECORDS).to_parquet(),
    ".npz": npz(),
    ".npz, compressed and by column": npz(
        np.savez_compressed, left=np.asfortranarray(LEFT), right=RIGHT, labels=LABELS > 0
    ),
    "gzip": gzip.compress(LINES[:999].encode()) + gzip.compress(LINES[999:].encode()),
    "gzipped Parquet": gzip.compress(frame().to_parquet()),
    "zstd": zstandard.compress(CSV[:999].encode()) + zstandard.compress(CSV[999:].encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
}
WITH_FLAGS = {
    "dotted paths": (
        [
            {"event": {"pair": [r["left"], r["right"]], "verdict": {"ok": r["label"]}}}
            for r in RECORDS
        ],
        "--left event.pair.0 --right event.pair.1 --label event.verdict.ok",
    ),
    "label words": (labels("oui", "non"), "--positive oui --negative non,peut-être"),
    "labels 1 and 2": (labels("2", "1"), "--positive 2 --negative 1"),
    "patterns": (csv(frame("{}Before", "{}After")), "--left *Before --right *After"),
    "prefixes": (csv(frame("query.{}", "doc.{}")), "--left query --right doc"),
    "lists": (csv(frame("{}", "{}{}".format("z", "{}"))), "--left a,b,c,d --right za,zb,zc,zd"),
    "no header": ("\n".join(ROWS), f"--columns {HEADER}"),
    "ignored": (csv(frame().assign(left_e=1.5, right_e=2)), "--ignore e"),
    "chosen": (csv(frame().assign(left_e=1.5, right_e=2)), "--features a,b,c,d"),
    "another encoding": (
        csv(frame().rename(columns={"label": "метка"})).encode("cp1251"),
        "--encoding cp1251 --label метка",
    ),
}


@pytest.fixture(scope="module")
def expected():
    model = GCosLA()
    model.learn_many((LEFT, RIGHT), LABELS)
    return {
        "learned": 40,
        "scored": 0,
        "rejected": 0,
        "model_sha256": model._model.fingerprint(),
    }.items()


@pytest.mark.parametrize("chunk", [7, 1 << 18], ids=["trickled", "whole"])
@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_model(form, chunk, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_SIZE", chunk)
    assert (
        summary("replay", write(tmp_path / "data", SAVED[form]), "--snapshot-every", 0).items()
        >= expected
    )


@pytest.mark.parametrize("form", WITH_FLAGS)
def test_flags_settle_the_rest(form, expected, tmp_path):
    content, flags = WITH_FLAGS[form]
    assert summary("replay", write(tmp_path / "data", content), *flags.split()).items() >= expected


ACCENTED = (
    "left_id,right_id,left_a,right_a,label\n" + "x,z,1,2,1\n" * 9000 + "Müller,Möller,1,2,0\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-32"])
def test_an_accent_may_come_late(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_SIZE", 4099)
    *_, (pair, _) = iter_file(write(tmp_path / "data", ACCENTED.encode(encoding)), strict=True)
    assert (pair["left_id"], pair["right_id"]) == ("Müller", "Möller")


def test_bytes_that_do_not_decode_are_never_replaced(tmp_path, state):
    file = write(tmp_path / "data", ACCENTED.encode("latin-1"))
    assert "--encoding" in error("replay", file, "--encoding", "utf-8")
    mixed = write(tmp_path / "mixed", ACCENTED.encode() + "Müller,z,1,2,0\n".encode("latin-1"))
    assert summary("replay", mixed, "--state", state)["learned"] == 9001
    assert "--encoding" in read_lines(state / "rejected.jsonl")[0]["reason"]


@pytest.mark.parametrize("form", ["Parquet", "Parquet of structs", "Parquet of lists", ".npz"])
def test_a_file_of_columns_may_grow_but_not_change(form, expected, tmp_path, state, monkeypatch):
    def saved(rows):
        if form == ".npz":
            return npz(left=LEFT[rows], right=RIGHT[rows], label=LABELS[rows])
        return pd.read_parquet(io.BytesIO(SAVED[form])).iloc[rows].to_parquet(index=False)

    summary("replay", write(tmp_path / "data", saved([*range(25)])), "--state", state)
    monkeypatch.setattr(columnar, "MOST_RECORDS", 7)
    changed = write(tmp_path / "data", saved([*range(23), 24, 23, 25]))
    assert "changed" in error("replay", changed, "--state", state)
    grown = write(tmp_path / "data", saved([*range(40)]))
    assert summary("replay", grown, "--state", state).items() >= expected


def test_a_table_can_continue_a_stream_of_vectors(expected, tmp_path):
    table = frame().set_axis(
        [f"{s}_{j}" for s in ("left", "right") for j in range(4)] + ["y"], axis=1
    )
    files = write(tmp_path / "1", VECTORS[:20]), write(tmp_path / "2", csv(table[20:]))
    assert summary("replay", *files).items() >= expected


def test_folders_and_globs_are_read_in_natural_order(expected, tmp_path):
    (tmp_path / "partition=0").mkdir()
    for first, last in (0, 2), (2, 10), (10, 40):
        write(
            tmp_path / f"partition=0/t+0+{first}.json.gz",
            gzip.compress(json_lines(RECORDS[first:last]).encode()),
        )
    write(tmp_path / "_SUCCESS", "done")
    for argument in tmp_path, tmp_path / "*" / "*.gz", tmp_path:
        assert summary("replay", argument, "--state", tmp_path / "state").items() >= expected


IDS = [r[side] for side in ("left_id", "right_id") for r in RECORDS]
TABLE = pd.DataFrame(np.vstack([LEFT, RIGHT]), columns=NAMES)
ITEMS = {
    "CSV": csv(TABLE.assign(item_id=IDS)),
    "CSV with thousands commas": csv(TABLE.map("{:,}".format).assign(id=IDS)),
    "Parquet": pd.DataFrame({"id": IDS, "embedding": TABLE.to_numpy().tolist()}).to_parquet(),
    "JSON Lines": [
        {"id": i, "vector": v} for i, v in zip(IDS, TABLE.to_numpy().tolist(), strict=True)
    ],
    ".npz": npz(ids=IDS, vectors=TABLE),
}
BY_ID = [[r["left_id"], r["right_id"], r["label"]] for r in RECORDS] + [["l0", "nobody", 1]]


@pytest.mark.parametrize("items", ITEMS)
@pytest.mark.parametrize(
    "pairs",
    [
        BY_ID,
        *(
            csv(pd.DataFrame(BY_ID, columns=[*sides, "label"]))
            for sides in (["left_id", "right_id"], ["left", "right"])
        ),
    ],
    ids=["triples", "left_id", "left"],
)
def test_pairs_by_id(items, pairs, expected, tmp_path, state):
    result = summary(
        "replay",
        write(tmp_path / "pairs", pairs),
        "--items",
        write(tmp_path / "items", ITEMS[items]),
        "--state",
        state,
    )
    assert result.items() >= (dict(expected) | {"rejected": 1}).items()
    assert "unknown id 'nobody'" in read_lines(state / "rejected.jsonl")[0]["reason"]
    assert summary("neighbors", state, "r3")["neighbors"]
    assert "--items" in error("replay", tmp_path / "pairs")


def test_an_odd_record_among_regular_ones_is_read_as_it_would_be_alone(tmp_path):
    odd = [
        {"left": {"a": True, "b": "2.5", "c": None, "d": 2**70}},
        {"right": {"a": 1, "b": 2, "c": 3}},
        {"right": {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}},
        {"left": {"a": 1e200, "b": 2, "c": 3, "d": 4}},
        {"label": "maybe"},
        {"left_id": ["not", "an", "id"]},
    ]
    records = [
        record | (odd[i // 5 % len(odd)] if i % 5 == 4 else {}) for i, record in enumerate(RECORDS)
    ]
    wrapped = [{"schema": None, "payload": r} for r in records]  # Never decoded the quick way.
    result = summary("replay", write(tmp_path / "plain", records))
    assert (result, result["rejected"]) == (
        summary("replay", write(tmp_path / "wrapped", wrapped)),
        3,
    )


def test_the_run_says_which_columns_it_uses(tmp_path):
    table = TABLE.assign(
        customer_id=range(100, 180), date=45000, name="x", n=range(80), label=[0, 1] * 40
    )
    said = cli("replay", write(tmp_path / "items.csv", csv(table, index=True))).stderr
    assert "4 features (a, b, c, d); label label; time date; ids customer_id" in said
    assert "Leaving out unnamed (a row number), name (text), n (a row number)" in said


def test_classes_that_look_the_same_are_one(tmp_path):
    spellings = ["Côte 1", "Co\u0302te 1", "Côte\xa01", " Côte  1 "]
    file = write(tmp_path / "data", csv(TABLE[:4].assign(label=spellings)))
    assert [y for _, y in iter_file(file)] == ["Côte 1"] * 4


def test_an_empty_cell_is_a_missing_feature(tmp_path):
    ((pair, y),) = iter_file(
        write(tmp_path / "data", "left_a,left_b,right_a,right_b,label\n1,,n/a,5%,\n")
    )
    assert (pair, y) == ({"left": {"a": 1}, "right": {"b": 0.05}}, None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,3", "3 cells"),
        (ROWS[0] + ",7", "10 cells"),
        ("#DIV/0!" + ROWS[0][ROWS[0].index(",") :], "not a number"),
        ("NaN" + ROWS[0][ROWS[0].index(",") :], "NaN"),
        ('"1,2,3', "1 cells"),
        ("mm,mm,g,g,mm,mm,g,g,", "not a number"),
        ("Total,1,2,3,4,5,6,7,", "totals"),
        ("9" * 3000, "limit of 2,000 bytes"),
    ],
)
def test_a_bad_row_costs_only_itself(row, cause, expected, tmp_path, state):
    file = write(tmp_path / "data", "\n".join([HEADER, *ROWS[:5], row, *ROWS[5:]]))
    result = summary("replay", file, "--state", state, "--max-record-bytes", 2000)
    (entry,) = read_lines(state / "rejected.jsonl")
    assert (entry["position"]["line"], result["model_sha256"]) == (
        7,
        dict(expected)["model_sha256"],
    )
    assert cause in entry["reason"]


@pytest.mark.parametrize(
    ("case", "below", "reasons"),
    [(str.lower, ["-,,$,,$"], ["a row of units"]), (str.upper, [], []), (str.title, [], [])],
)
def test_a_header_s_dress_does_not_change_the_matcher(case, below, reasons, tmp_path, state):
    clean = pd.json_normalize(make_products(40), sep="_").to_csv(index=False)
    header, *rows = clean.splitlines()
    dressed = write(tmp_path / "dressed", "\n".join([case(header), *below, *rows, ""]))
    expected = summary("replay", write(tmp_path / "clean", clean), "--learner", "matcher")
    result = summary("replay", dressed, "--learner", "matcher", "--state", state)
    assert result == expected | {"rejected": len(reasons)}
    if reasons:
        assert [entry["reason"] for entry in read_lines(state / "rejected.jsonl")] == reasons


@pytest.mark.parametrize("first", ["garbage", "{", '{"left": [1,', "[[1, 2"])
@pytest.mark.parametrize("rest", [LINES, json_lines(VECTORS)], ids=["objects", "triples"])
def test_a_broken_first_line_costs_only_itself(first, rest, tmp_path):
    result = summary("replay", write(tmp_path / "data", f"{first}\n{rest}"))
    assert (result["learned"], result["rejected"]) == (40, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("left_a;right_a;label\n1.234;2.500;1\n", r"line 2: 1\.234 .* --decimal"),
        ('left_a,right_a,label\n5,6,0\n"1,234",2,1\n', r"line 3: 1,234 .* --decimal"),
        ("\n".join(ROWS), r"line 1: found no header .* --columns"),
        (CSV.replace("right_b", "right_a"), r"line 1: two columns are named 'right_a'"),
        (CSV.replace("label", "verdict"), r"line 1: .*--label 'verdict'"),
        (
            csv(frame().rename(columns={"label": "match"}).assign(y=1)),
            r"line 1: match and y could each be the label",
        ),
        (csv(frame("p{}", "q{}").drop(columns="label")), r"line 1: .*--left and --right"),
        ("name,class\nred shoe,a\nhat,b\ncar,a\n", "no column holds numbers"),
        (b"Obj\x01\x04\x14avro.codec", "Avro"),
        (b"\x0a\x08\x00\x00\x80\x3f\x00\x00\x00\x40\x10\x01" * 9, "Protobuf"),
        (npz(left=np.array([{}]), right=LEFT[:1]), "pickled"),
        (npz(left=LEFT, right=RIGHT[:3]), "differ in length"),
        (frame().to_parquet()[:-20], "cannot be read as Parquet"),
        ([{"x": [0] * 40_000, "x2": [0] * 40_000, "y": 1}], "limit of 32,768"),
    ],
    ids=lambda value: value if len(value) < 50 and isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_unreadable_is_named(content, cause, tmp_path):
    assert re.search(cause, error("replay", write(tmp_path / "data", content)))


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, None])
def test_a_truncated_file_keeps_what_came_before_and_fails(compress, tmp_path, state):
    records = make_records(3000)
    data = compress(json_lines(records).encode()) if compress else json.dumps(records).encode()
    file = write(tmp_path / "data", data[: len(data) * 2 // 3])
    assert "truncated" in error("replay", file, "--state", state)
    kept = summary("inspect", state)
    assert 1000 < kept["learned"] < 3000
    assert kept["rejected"] == 0
    assert (
        summary("replay", write(file, data), "--state", state)["model_sha256"]
        == summary("replay", file)["model_sha256"]
    )


def test_iter_file_yields_what_river_takes(tmp_path, caplog):
    file = write(tmp_path / "data", "broken\n" + LINES)
    with caplog.at_level(logging.WARNING):
        stream = list(iter_file(file))
    assert stream == [({k: v for k, v in r.items() if k != "label"}, r["label"]) for r in RECORDS]
    assert {type(y) for _, y in stream} == {bool}
    assert "line 1: malformed" in caplog.text
    with pytest.raises(ValueError, match="line 1: malformed"):
        list(iter_file(file, strict=True))


AS_BYTES = [(json_lines(c) if isinstance(c, list) else c) for c in SAVED.values()]
AS_BYTES = [content.encode() if isinstance(content, str) else content for content in AS_BYTES]
SHARDS = st.sampled_from(
    [
        b'"',
        b"\n",
        b",",
        b"{",
        b"}",
        b"[",
        b"]",
        b"\0",
        b"\t",
        b"null",
        b"1e999",
        b"\\ud800",
        b"\xff",
    ]
)


@st.composite
def mutilated(draw):
    data = draw(st.sampled_from(AS_BYTES))[: draw(st.sampled_from([30, 300, 1500, None]))]
    for _ in range(draw(st.integers(1, 5))):
        start = draw(st.integers(0, len(data)))
        data = (
            data[:start]
            + draw(SHARDS | st.binary(max_size=5))
            + data[start + draw(st.integers(0, 9)) :]
        )
    return data


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "left",
                    "right",
                    "label",
                    "id",
                    "left_id",
                    "right_id",
                    "time",
                    "a",
                    "schema",
                    "payload",
                ]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=10,
)


@settings(max_examples=400)
@given(
    data=st.binary(max_size=200)
    | mutilated()
    | st.lists(JSON, max_size=4).map(lambda v: (LINES[:900] + json_lines(v)).encode())
)
def test_arbitrary_bytes_give_only_records_or_clean_rejections(data, tmp_path):
    file = write(tmp_path / "data", data)
    try:
        stream = list(iter_file(file))
    except InputError as refusal:
        assert str(file) in str(refusal)
        return
    result = summary("replay", file, "--max-rejected", 1, "--snapshot-every", 0)
    assert result["learned"] + result["scored"] <= len(stream)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Иван", "cp1251"), ("张伟", "gbk"), ("Γιώργος", "cp1253")]
)
def test_another_encoding_gets_a_message_that_names_the_flag(name, encoding, tmp_path):
    rows = "left.name,right.name,label\n" + f"{name},{name} 2,1\n{name},x,0\n" * 20
    file = write(tmp_path / "data.csv", rows.encode(encoding))
    assert "--encoding" in error("replay", file)
    assert summary("replay", file, "--encoding", encoding)["learned"] == 40
