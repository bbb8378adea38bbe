"""What labels require of entities and links, and how they reach their records."""

import csv
import itertools
import shutil
import warnings

import openpyxl
import pandas as pd
import pytest
from helpers import ROOT, cli, make_products, people, summary, write
from hypothesis import given
from hypothesis import strategies as st

from streamsim import dedupe, link, load

ROWS = people(40)
IDS = [row["id"] for row in ROWS]
some_labels = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.booleans()), max_size=12)


def labels(triples):
    return [{"left_id": a, "right_id": b, "label": y} for a, b, y in triples]


def quietly(task, *tables, **options):
    with warnings.catch_warnings(action="ignore"):
        return task(*tables, **options)


def standing(triples):
    """The labels that no later ones contradict, by trying each from the last."""
    kept = []
    for label in reversed(triples):
        group = {name: {name} for name in IDS}
        for a, b, is_match in [*kept, label]:
            if is_match:
                group |= dict.fromkeys(both := group[a] | group[b], both)
        if all(is_match or b not in group[a] for a, b, is_match in [*kept, label]):
            kept.append(label)
    return kept


@given(some_labels, st.sampled_from([0.01, 0.5, 0.999]))
def test_labels_are_law_in_entities(drawn, threshold):
    names = sorted(IDS)  # Copies of one person are then neighbours.
    triples = [(names[a], names[b], y) for a, b, y in drawn if a != b]
    found = quietly(dedupe, ROWS, labels=labels(triples), threshold=threshold)
    entity = {row["id"]: row["entity"] for row in found}
    assert all((entity[a] == entity[b]) == y for a, b, y in standing(triples))


@given(some_labels, st.sampled_from([{}, {"top": 1}, {"threshold": 1.0}]))
def test_labels_are_law_in_links(drawn, options):
    latest = {(IDS[a], IDS[b]): y for a, b, y in drawn}
    triples = [(IDS[a], IDS[b], y) for a, b, y in drawn]
    found = quietly(link, ROWS, ROWS, labels=labels(triples), **options)
    linked = {(row["left_id"], row["right_id"]) for row in found}
    assert all((pair in linked) == y for pair, y in latest.items())


def test_a_contradiction_is_named_and_the_later_label_wins():
    a, b, c = IDS[:3]
    with pytest.warns(UserWarning, match=f"overrule those of '{a}' with '{b}'$"):
        found = dedupe(ROWS, labels=labels([(a, b, True), (b, c, True), (a, c, False)]))
    assert found[0]["entity"] != found[1]["entity"] == found[2]["entity"]


def test_one_to_one_keeps_the_later_partner():
    a, b, c = IDS[:3]
    with pytest.warns(UserWarning, match="labels contradict"):
        given = labels([(a, b, True), (a, c, True), (b, c, False)])
        found = link(ROWS, ROWS, labels=given, one_to_one=True)
    assert [row["right_id"] for row in found if row["left_id"] == a] == [c]


def test_labels_that_are_all_no_do_no_harm():
    rows = people(300)
    plain = dedupe(rows)
    apart = [(a["id"], b["id"], False) for a, b in itertools.pairwise(plain)]
    entity = {row["id"]: row["entity"] for row in plain}
    with pytest.warns(UserWarning, match="every label is no"):
        found = dedupe(rows, labels=labels(t for t in apart if entity[t[0]] != entity[t[1]]))
    assert [row["entity"] for row in found] == list(entity.values())


def saved_table(path, rows):
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def as_a_spreadsheet_reads(cell):
    return int(cell) if isinstance(cell, str) and cell.isdigit() else cell


def entities_after(review, table, state):
    cli("replay", review, "--learner", "matcher", "--state", state)
    return cli("dedupe", table, "--state", state, "--full").stdout


def test_a_review_file_survives_a_spreadsheet(tmp_path):
    rows = [
        row | {"id": f"{n:05}", "who": row["id"].split("-")[0]} for n, row in enumerate(people(300))
    ]
    table = saved_table(tmp_path / "people.csv", rows)
    for name in "review.csv", "review.xlsx":
        cli("suggest", table, "-n", 40, "--truth", "who", "-o", tmp_path / name)
    table = saved_table(table, pd.DataFrame(rows).drop(columns="who"))
    cells = list(csv.reader((tmp_path / "review.csv").read_text().splitlines()))
    damaged = [list(map(as_a_spreadsheet_reads, row)) for row in cells]
    with (tmp_path / "saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(damaged)
    book = openpyxl.Workbook()
    for row in damaged:
        book.active.append(row)
    book.save(tmp_path / "saved.xlsx")
    openpyxl.load_workbook(tmp_path / "review.xlsx").save(tmp_path / "kept.xlsx")

    def result(name):
        text = entities_after(tmp_path / name, table, state := tmp_path / f"{name} state")
        again = csv.reader(cli("suggest", table, "-n", 40, "--state", state).stdout.splitlines())
        assert {tuple(row[:2]) for row in again} & {tuple(row[:2]) for row in cells} == {
            ("left_id", "right_id")
        }
        return [(row["id"], row["entity"]) for row in csv.DictReader(text.splitlines())]

    untouched = result("review.csv")
    assert untouched[123][0] == "00123"
    assert result("saved.csv") == result("saved.xlsx") == result("kept.xlsx") == untouched


def test_labels_count_next_month_and_bind_no_stranger_with_their_id(tmp_path, state):
    """Here a household is one entity, which only labels can show."""

    def month(seed):
        rows = [row for row in people(400, seed) if row["id"].endswith("-0")]
        others = people(len(rows), seed + 50)
        own = ("name", "born", "phone")
        rows += [a | {n: b[n] for n in own} for a, b in zip(rows[::2], others, strict=False)]
        rows = [row | {"id": n, "home": row["id"]} for n, row in enumerate(rows)]
        return saved_table(tmp_path / f"{seed}.csv", rows), "--truth", "home"

    for n in range(2):
        cli(
            "suggest", *month(1), "-n", 60, "--state", state, "-o", review := tmp_path / f"r{n}.csv"
        )
        cli("replay", review, "--learner", "matcher", "--state", state)
    before, after = (
        summary("dedupe", *month(2), "-o", tmp_path / "out.csv", *flags)
        for flags in ((), ("--state", state))
    )
    assert after["f1"] > max(0.8, before["f1"] + 0.05)
    assert after["precision"] > 0.75


@pytest.mark.parametrize("source", ["released", "thousands of pairs", "another learner"])
def test_a_well_trained_state_is_taken_at_its_word(source, tmp_path, state):
    if source == "released":
        shutil.copytree(ROOT / "tests/fixtures/release-2/labelled", state)
    else:
        learner, count = "text" if source == "another learner" else "matcher", 2000
        pairs = write(tmp_path / "pairs", make_products(count))
        cli("replay", pairs, "--learner", learner, "--state", state)
    records = make_products(80, seed=1)
    left, right = ([record[side] for record in records] for side in ("left", "right"))
    found = link(left, right, model=(model := load(state)))
    true = {(n, n) for n, record in enumerate(records) if record["label"]}
    by_model = {pair for pair in true if model.predict_one(records[pair[0]])}
    linked = {(row["left_id"], row["right_id"]): row["probability"] for row in found}
    assert len(by_model & linked.keys()) >= len(by_model) - 1 > 20
    scores = [model.predict_proba_one((left[a], right[b]))[True] for a, b in linked]
    assert list(linked.values()) == pytest.approx(scores, abs=1e-6)


def test_a_yes_joins_two_whole_entities():
    rows = [ROWS[n] | {"id": f"{n} {copy}"} for n in (0, 1) for copy in "abc"] + ROWS[2:]
    found = quietly(dedupe, rows, labels=labels([("0 a", "1 a", True)]))
    assert [row["entity"] for row in found[:6]] == [1] * 6


def test_labels_given_at_random_do_not_link_everything():
    rows = people(600)
    triples = [(rows[n]["id"], rows[n + 30]["id"], n % 2 == 0) for n in range(30)]
    found = quietly(dedupe, rows, labels=labels(triples), full=True)
    assert max(row["entity_size"] for row in found) < 15
