"""Small made-up tables, each one example of a way to match wrongly or to be misread.

In an id such as p3-1, the part before the dash is the true entity.
"""

import csv
import io
from collections import Counter

import pytest
from helpers import ROOT, cli, error, summary

TABLES = ROOT / "tests/fixtures/tables"


def run(command, *arguments):
    given = (TABLES / a if (TABLES / str(a)).is_file() else a for a in arguments)
    result = cli(command, *given)
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def entities(*arguments):
    return {row["id"]: row["entity"] for row in run("dedupe", *arguments)[0]}


def links(*arguments):
    return {(row["left_id"], row["right_id"]) for row in run("link", *arguments)[0]}


def trained(table, state, tmp_path):
    """A state with 50 correct labels, by the ids of one of these tables."""
    rows = run("suggest", table, "-n", 50)[0]
    for row in rows:
        row["label"] = row["left_id"].split("-")[0] == row["right_id"].split("-")[0]
    with (review := tmp_path / "review.csv").open("w") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)
    cli("replay", review, "--learner", "matcher", "--state", state)
    return "--state", state


def test_placeholders_are_no_agreement(state, tmp_path):
    for flags in (), trained("placeholder.csv", state, tmp_path):
        found = entities("placeholder.csv", *flags)
        assert len({found[f"X{n}"] for n in range(5)}) == 5
    said = run("dedupe", "placeholder.csv")[1]
    assert "'unknown' (10), '1900-01-01' (5), '0000000000' (5)" in said


def test_words_for_missing_are_as_blanks():
    found, blank = entities("null-words.csv"), entities("null-blank.csv")
    assert (found, len(set(found.values()))) == (blank, 74)
    assert "'NULL' (10)" in run("dedupe", "null-words.csv")[1]


@pytest.mark.parametrize("threshold", [0.5, 0.2])
def test_nearly_empty_rows_stay_apart(threshold):
    found = entities("sparse.csv", "--threshold", threshold)
    assert len({found[f"s{n}-0"] for n in range(1, 7)}) == 6


@pytest.mark.parametrize("table", ["big-case.csv", "big-typos.csv"])
def test_a_large_entity_is_one(table):
    rows, said = run("dedupe", table)
    (big,) = {row["entity"] for row in rows if row["id"].startswith("big-")}
    assert all(row["id"].startswith("big-") for row in rows if row["entity"] == big)
    assert "more than their links support" not in said


def test_a_record_keeps_all_its_partners():
    assert Counter(left for left, _ in links("many-left.csv", "many-right.csv")) == {
        "L1": 30,
        "L2": 1,
    }


def test_a_row_of_numbers_is_compared():
    assert links("numL.csv", "numR.csv") == {("1", "a"), ("2", "b"), ("3", "c")}


def test_codes_are_not_taken_for_measurements():
    assert len(set(entities("numtable.csv").values())) >= 1990


def test_dates_match_across_spellings():
    found = links("dates-iso.csv", "dates-dmy.csv", "--one-to-one")
    assert [left[:-2] == right[:-2] for left, right in found] == [True] * 60


def test_letters_and_marks_of_other_scripts():
    found = entities("scripts.csv")
    truth = {name: name.split("-")[0] for name in found}
    assert (
        len(set(found.values()))
        == len(set(truth.values()))
        == len(set(zip(found.values(), truth.values(), strict=True)))
    )


def test_labels_that_are_all_yes_do_no_harm(state):
    cli("replay", TABLES / "onlyyes_review.csv", "--learner", "matcher", "--state", state)
    rows, said = run("dedupe", "onlyyes_table.csv", "--state", state)
    assert 280 <= len({row["entity"] for row in rows}) <= 330
    assert "every label is yes" in said


def test_ids_come_back_as_they_went_in():
    assert list(entities("ids.csv")) == ["007", "7", "1e5", "NA", "-5", "+44", "1.0", "'=1+1"]


def test_rows_keep_their_numbers_and_blank_ones_are_counted(tmp_path):
    assert entities("blankrow.csv") == {"1": "1", "3": "2", "4": "2"}
    result = summary("dedupe", TABLES / "blankrow.csv", "-o", tmp_path / "out.csv")
    assert (result["records"], result["left_out"]) == (3, 1)


@pytest.mark.parametrize("command", ["dedupe", "suggest"])
@pytest.mark.parametrize("table", ["ragged.csv", "ragged2.csv"])
def test_a_row_that_cannot_be_read_is_never_missing_from_a_result(command, table):
    assert "line 3: wrong length" in error(command, TABLES / table)


def test_each_table_has_its_own_id_column():
    flags = "--left-id", "staff_id", "--right-id", "payroll_id"
    assert {("1000", "5000"), ("1007", "5003")} <= links("ids-left.csv", "ids-right.csv", *flags)


def test_names_that_differ_by_case_are_one_column():
    rows = run("suggest", "cols-left.csv", "cols-right-case.csv", "-n", 5)[0]
    fields = [f"{side}_{name}" for side in ("left", "right") for name in ("name", "street", "town")]
    assert list(rows[0]) == ["left_id", "right_id", *fields, "label"]
    assert all(row[name] for row in rows for name in fields)


def test_a_table_of_one_column():
    assert list(entities("onecol.csv").values()) == ["1", "1", "2", "3", "3"]


@pytest.mark.parametrize("table", ["space-phone.csv", "late-column.csv"])
def test_phones_and_addresses_are_text(table):
    rows, said = run("suggest", table, "-n", 20_000)
    assert "0113496001" in {row["left_phone"].strip() for row in rows}
    assert "feature" not in said.splitlines()[0]


@pytest.mark.parametrize("table", ["tbl.json", "tblpd.json"])
def test_tables_in_json_documents(table):
    assert entities(table) == {"1": "1", "2": "1", "3": "2"}
