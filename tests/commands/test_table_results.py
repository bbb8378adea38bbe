"""Results from frames and from files: their columns, their formats, and what is said of them."""

import csv
import itertools
import warnings

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import PEOPLE, cli, error, people, summary, write

from streamsim import dedupe, link, suggest

ROWS = people(200)
FRAME = pd.DataFrame(ROWS)
KINDS = [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, list]


def columns_of(table):
    return (
        pa.Table.from_pylist(table).to_pydict()
        if type(table) is list
        else pa.table(table).to_pydict()
    )


def printed(*arguments):
    return list(csv.DictReader(cli(*arguments).stdout.splitlines()))


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.fixture
def halves():
    """Each person's first and second copy."""
    return [FRAME[FRAME.id.str.endswith(ending)] for ending in ("-0", "-1")]


@pytest.mark.parametrize("kind", KINDS)
def test_functions_give_what_commands_do(kind, saved, halves):
    tables = [kind(half.to_dict("records")) for half in halves]
    files = saved(halves[0], "a.csv"), saved(halves[1], "b.csv")
    for result, arguments, names in [
        (dedupe(kind(ROWS)), ("dedupe", saved(FRAME)), ["id", "entity"]),
        (link(*tables), ("link", *files), ["left_id", "right_id", "similarity", "probability"]),
        (suggest(kind(ROWS), n=9), ("suggest", saved(FRAME), "-n", 9), ["left_id", "right_id"]),
    ]:
        assert type(result) is type(tables[0])
        rows, own = printed(*arguments), columns_of(result)
        assert [list(map(str, own[name])) for name in names] == [
            [r[n] for r in rows] for n in names
        ]
        assert list(rows[0]) == [name for name in own if name != "confidence"]


def test_a_frames_index_is_its_id_and_labels_find_it():
    frame = FRAME.set_index("id").rename_axis(None)
    review = suggest(frame, n=40)
    review["label"] = review.left_id.map(PEOPLE["who"]) == review.right_id.map(PEOPLE["who"])
    found = dedupe(frame, labels=review)
    assert list(found.id) == list(found.index) == list(frame.index)
    together = found.entity[review.left_id].to_numpy() == found.entity[review.right_id].to_numpy()
    assert together.tolist() == review.label.tolist()


def test_full_links_and_truth(saved, tmp_path):
    table = saved(FRAME.assign(who=FRAME.id.map(PEOPLE["who"]), entity="ours"))
    out, links = tmp_path / "out.parquet", tmp_path / "links.csv"
    said = summary("dedupe", table, "--full", "--links", links, "--truth", "who", "-o", out)
    full, links = pd.read_parquet(out), pd.read_csv(links)
    assert list(full) == [*FRAME, "who", "input_entity", "entity", "entity_size", "confidence"]
    assert full[list(FRAME)].fillna("").equals(FRAME)
    assert full.entity_size.equals(full.groupby("entity").entity.transform("size"))
    assert said["f1"] == pytest.approx(PEOPLE["pairwise_f1"](full.id, full.entity))
    entity = full.set_index("id").entity
    assert links.left_id.map(entity).equals(links.right_id.map(entity))
    assert {*links.left_id, *links.right_id} == set(full.id[full.entity_size > 1])


def test_link_in_full_with_truth(saved, halves, tmp_path):
    files = [saved(h.assign(who=h.id.map(PEOPLE["who"])), f"{len(h)}.csv") for h in halves]
    said = summary("link", *files, "--full", "--truth", "who", "-o", out := tmp_path / "out.csv")
    found = pd.read_csv(out, dtype=str, keep_default_na=False)
    assert found.right_phone.equals(found.right_id.map(FRAME.set_index("id").phone))
    assert said["precision"] == pytest.approx((found.left_who == found.right_who).mean())
    assert said["recall"] > 0.9


def test_columns_under_other_names(halves):
    left, right = halves
    expected = link(left, right).iloc[:, :2]
    foreign = right.rename(columns={"name": "vorname", "surname": "nachname", "street": "strasse"})
    renames = {"vorname": "name", "nachname": "surname", "strasse": "street"}
    assert link(left, foreign, rename=renames).iloc[:, :2].equals(expected)
    assert len(link(left, foreign).merge(expected)) > 0.95 * len(expected)
    with pytest.warns(UserWarning, match="only the right table has a, b, c"):
        found = link(left, foreign, rename=dict(zip(renames, "abc", strict=True)))
    assert len(found.merge(expected)) > 0.9 * len(expected)
    joined = right.assign(name=(right.name + " " + right.surname).str.strip()).drop(
        columns="surname"
    )
    assert len(link(left, joined, rename={"surname": "name"}).merge(expected)) > 0.9 * len(expected)


def test_a_further_word_for_missing():
    blanks = dedupe(FRAME)
    assert dedupe(FRAME.replace("", "ask Pat"), missing="ASK PAT").equals(blanks)


def test_vectors_are_compared():
    random = np.random.default_rng(0)
    things = np.arange(300) // 2
    vectors = random.normal(size=(150, 24))[things] + random.normal(0, 0.15, (300, 24))
    rows = [
        {"kind": "lamp" if n % 3 else "desk", "look": v}
        for n, v in zip(things, vectors, strict=True)
    ]
    with warnings.catch_warnings(action="ignore"):
        assert [row["entity"] for row in dedupe(rows)] == (things + 1).tolist()


def test_the_least_confident_records_hold_the_mistakes():
    frame = pd.DataFrame(people(1500)).drop(columns=["phone", "born"])
    found = dedupe(frame)
    who = found.id.map(PEOPLE["who"])
    is_wrong = found.groupby(["entity", who]).id.transform("size") != found.groupby(
        "entity"
    ).id.transform("size")
    assert is_wrong[found.confidence.nsmallest(150).index].mean() > 2 * is_wrong.mean() > 0


def test_a_workbook_for_review(saved, tmp_path):
    cli("suggest", saved(FRAME.assign(town="=1+1")), "-n", 5, "-o", out := tmp_path / "r.xlsx")
    sheet = openpyxl.load_workbook(out).active
    names = [f"{side}_{name}" for name in FRAME for side in ("left", "right")]
    assert [cell.value for cell in sheet[1]] == [*names, "label"]
    assert {cell.data_type for row in sheet for cell in row if cell.value is not None} == {"s"}
    (choices,) = sheet.data_validations.dataValidation
    assert (choices.formula1, str(choices.sqref)) == ('"yes,no"', "O2:O6")


def test_a_guess_and_a_swallowed_table_are_warned_of(saved):
    assert "the result is a guess" in cli("dedupe", saved(FRAME[["id", "town"]])).stderr
    assert "warning" not in cli("dedupe", saved(FRAME)).stderr
    chain = [
        {"left_id": a, "right_id": b, "label": 1} for a, b in itertools.pairwise(FRAME.id[:60])
    ]
    with pytest.warns(UserWarning) as said:
        dedupe(FRAME, labels=chain)
    assert "of the table, which is more than their links support" in str(said[-1].message)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"id": "sku"}, "no column sku"),
        ({"id": "town"}, "id '.*' is repeated|has no id"),
        ({"ignore": "colour"}, "no column colour"),
        ({"rename": {"colour": "town"}}, "no column colour"),
        (
            {"labels": [{"left_id": "p1-0", "right_id": "zz", "label": 1}]},
            "no record has the id 'zz'",
        ),
        ({"labels": [{"left_id": "p1-0", "right_id": "p2-0", "label": "perhaps"}]}, "perhaps"),
        ({"labels": [{"left_id": "p1-0", "label": 1}]}, "no column right_id"),
        ({"threshold": 2}, "threshold"),
        ({"table": FRAME[:0]}, "is empty"),
        ({"table": "people.csv"}, "must be a pandas, Polars or Arrow frame"),
        ({"model": "state"}, "model takes"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dedupe(**{"table": FRAME} | options)


def test_a_failure_harms_no_output(saved, tmp_path):
    out = write(tmp_path / "out.csv", "as it was")
    assert "no column who" in error("dedupe", saved(FRAME), "--truth", "who", "-o", out)
    assert "no folder" in error("dedupe", saved(FRAME), "-o", out, "--links", tmp_path / "no/l.csv")
    assert out.read_text() == "as it was"
