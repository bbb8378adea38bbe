"""`streamsim review`, without a browser: its files, its kinds of input, and its refusals."""

import html
import re

import pytest
from helpers import cli, error, write
from web_helpers import ROWS, client_of, labels_in, read_csv, write_csv

from streamsim.connectors._web.marking import marked

IDS = [row["id"] for row in ROWS]


def question(client):
    return [html.unescape(name) for name in re.findall("<th>(.*?)</th>", client.get("/").text)]


def answer(client, left, right, label):
    return client.post("/review/label", json={"left": left, "right": right, "label": label})


def test_a_file_keeps_its_other_rows_and_columns_and_what_others_write(start, tmp_path):
    table, labels = write_csv(tmp_path / "t.csv", ROWS), tmp_path / "labels.csv"
    a, b, c, d = IDS[:4]
    write(labels, f"Left ID;Right ID;Label;note\n{a};{b};;=ask\n{b};{c};no;sûr\ngone;{c};;x\n")
    client = client_of(start("review", table, "--labels", labels, "--http", 0))
    answer(client, b, a, True)
    with labels.open("a") as file:
        file.write(f"{c},{d},yes,\n")
    answer(client, c, b, None)
    assert [list(row.values()) for row in read_csv(labels)] == [
        ["gone", c, "", "x"],
        [a, b, "yes", "'=ask"],
        [c, d, "yes", ""],
        [b, c, "", "sûr"],
    ]
    for pair, status, cause in [((a, a), 422, "both its ids"), ((a, "x"), 404, "no record has")]:
        refusal = answer(client, *pair, True)
        assert refusal.status_code == status and cause in refusal.json()["detail"]
    write(labels, "left_id,right_id,label\nx,y,yes\n")
    assert "line 2: no record has the id" in answer(client, a, b, True).json()["detail"]
    assert labels_in(labels) == [("x", "y", "yes")]


@pytest.mark.parametrize("command", ["link", "dedupe"])
def test_several_tables_whose_ids_are_the_same(start, tmp_path, command):
    count, flags = (2, ["--one-to-one"]) if command == "link" else (3, ["--unique", "t0"])
    tables = [
        write_csv(tmp_path / f"t{n}.csv", [r | {"id": i} for i, r in enumerate(ROWS[n::count])])
        for n in range(count)
    ]
    flags += ["--labels", labels := tmp_path / "labels.jsonl"]
    client = client_of(start("review", *tables, *flags, "--http", 0))
    for label in True, False, True, False:
        left, right = question(client)
        assert answer(client, left, right, label).is_success
    assert (
        "labelled as no match"
        in client.get("/review/why", params={"left": left, "right": right}).text
    )
    assert "Take out" in client.get("/review/entities").text
    cli(command, *tables, *flags, "-o", out := tmp_path / "out.csv")
    assert client.get("/review/result.csv").content == out.read_bytes()
    assert len(labels.read_text().splitlines()) == 4
    if command == "link":
        assert "of one table" in answer(client, "left:1", "left:2", True).json()["detail"]


def test_the_questions_run_out(start, tmp_path):
    table = write(tmp_path / "t.csv", "name\nAnn Lee\nAnne Lee\n")
    client = client_of(start("review", table, "--labels", tmp_path / "l.csv", "--http", 0))
    assert answer(client, *question(client), True).is_success
    assert "no pair left" in client.get("/").text


def test_what_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STREAMSIM_HTTP_TOKEN", raising=False)
    before = write_csv(tmp_path / "t.csv", ROWS).read_bytes()
    for flags, cause in {
        "": "--labels labels.csv",
        "--labels l.xlsx": "must be a .csv",
        "--labels t.csv": "there is no column left_id",
        "--labels l.csv --audit l.csv": "both the labels and the audit",
        "--labels l.csv --one-to-one": "two tables",
        "--labels l.csv --http port": "[HOST:]PORT",
        "--labels l.csv --http 0.0.0.0:0": "needs a token",
    }.items():
        assert cause in error("review", "t.csv", "--http", 0, *flags.split())
    assert "No such file" in error("review", "t.csv", "--http", 0, "--labels", "no/l.csv", status=1)
    assert (tmp_path / "t.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("Ann Lee", "LEE, ann", "Ann Lee"),
        ("Tom Okafor", "Tim Okafer", "[Tom] Okaf[o]r"),
        ("0113 496 0821", "", "0113 496 0821"),
        ("İzmir 5", "Izmir 5", "[İzmir] 5"),
    ],
)
def test_differences_are_marked(text, other, expected):
    assert "".join(f"[{p}]" if differs else p for p, differs in marked(text, other)) == expected
