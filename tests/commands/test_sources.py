"""Several sources: their columns, rules, lasting ids, consolidated records and explanations."""

import json
import logging
import runpy
import sqlite3
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import PEOPLE, ROOT, cli, error, people, write
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_checks import IDS, check_rules, records, rules
from scipy.special import logit

from streamsim import Resolver, consolidate, dedupe, explain, suggest

pytestmark = pytest.mark.filterwarnings("ignore:the result is a guess", "ignore:every label is")

FRAME = pd.DataFrame(people(700))
IS_BILLED = FRAME.id.str.endswith("-1")
CRM = FRAME[~IS_BILLED].rename(columns={"name": "forename", "surname": "family_name"})
BILLING = pd.DataFrame(
    {
        "id": FRAME.id,
        "customer": FRAME.surname.str.upper() + ", " + FRAME.name,
        "ship_to": FRAME.street + ", " + FRAME.town,
        "dob": pd.to_datetime(FRAME.born, errors="coerce").dt.strftime("%m/%d/%Y"),
        "x": FRAME.phone,
    }
)[IS_BILLED]
SOURCES = {"crm": CRM, "billing": BILLING}


def f1(found):
    return PEOPLE["pairwise_f1"](found.id, found.entity)


@pytest.fixture
def files(tmp_path):
    for name, own in SOURCES.items():
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    return [tmp_path / f"{name}.csv" for name in SOURCES]


def test_columns_line_up_and_a_new_name_keeps_one_apart(files, caplog):
    with caplog.at_level(logging.INFO, "streamsim"):
        found = dedupe(SOURCES)
    assert list(found) == ["source", "id", "entity", "confidence"]
    assert f1(found) > 0.95
    for field in (
        "forename + family_name = customer",
        "street + town = ship_to",
        "born = dob",
        "phone = x",
    ):
        assert field in caplog.text
    said = cli("dedupe", *files, "--rename", "x=pager")
    assert "phone (phone)" in said.stderr
    assert said.stdout.startswith("source,id,entity\ncrm,")


def test_they_line_up_when_stacked_and_in_a_resolver():
    stacked, resolver = pd.concat(SOURCES.values()).sort_values("id"), Resolver()
    assert f1(dedupe(stacked)) > 0.95
    for row in stacked.to_dict("records"):
        resolver.add(row["id"], row)
    assert f1(stacked.assign(entity=stacked.id.map(resolver.entity))) > 0.92


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, list])
def test_ids_need_be_unique_only_within_a_source(kind):
    a = [
        {"id": 1, "name": "Ann Lee", "source": "fair"},
        {"id": 2, "name": "Tom Okafor", "source": ""},
    ]
    sources = {"a": kind(a), "b": kind([{"id": "1", "name": "Pat Reed"}]), "c": kind(a[:1])}
    label = {"left_source": "a", "left_id": 2, "right_source": "b", "right_id": 1, "label": "yes"}
    found = dedupe(sources, labels=[label], full=True)
    found = pd.DataFrame(found.to_dicts() if kind is pl.DataFrame else found)
    assert list(found)[:4] == ["source", "id", "name", "input_source"]
    assert found.entity.tolist() == [1, 2, 2, 1]
    with pytest.raises(ValueError, match="several sources have the id '1'"):
        dedupe(sources, labels=[label | {"right_source": None}])


def test_a_review_of_sources_comes_back_as_labels():
    review = suggest(SOURCES, n=20)
    assert list(review)[:4] == ["left_source", "left_id", "right_source", "right_id"]
    review["label"] = review.left_id.map(PEOPLE["who"]) == review.right_id.map(PEOPLE["who"])
    entity = dedupe(SOURCES, labels=review).set_index("id").entity
    assert (review.left_id.map(entity) == review.right_id.map(entity)).equals(review.label)


@settings(max_examples=40)
@given(
    rules,
    st.lists(records, min_size=len(IDS), max_size=len(IDS)),
    st.lists(st.lists(st.sampled_from(IDS), min_size=2, max_size=2, unique=True), max_size=4),
    st.lists(st.integers(0, 2), min_size=len(IDS), max_size=len(IDS)),
)
def test_rules_hold_in_their_order(rules, rows, pairs, truth):
    rows[0] |= {"tax": "t1", "mail": "ma", "street": "Mill"}
    table, truth = dict(zip(IDS, rows, strict=True)), dict(zip(IDS, truth, strict=True))
    sources = {s: [own | {"id": name} for name, own in table.items() if name[0] == s] for s in "ab"}
    labels = {(min(a, b), max(a, b)): truth[a] == truth[b] for a, b in pairs}
    review = [{"left_id": a, "right_id": b, "label": y} for (a, b), y in labels.items()]
    with warnings.catch_warnings(action="ignore"):
        found = dedupe(sources, labels=review, **rules)
    check_rules(table, {own["id"]: own["entity"] for own in found}, rules, labels)


def test_rules_read_values_as_their_kind_does_and_conflicts_are_counted(caplog):
    rows = [
        {"name": "Ann Lee", "phone": "+44 113 496 0123", "born": "1980-04-23"},
        {"name": "A. Okafor", "phone": "0113 4960123", "born": "23/04/1980"},
        {"name": "Ann Lee", "phone": "0113 496 0123", "born": "1955-01-02"},
    ]
    with caplog.at_level(logging.INFO, "streamsim"):
        found = dedupe(rows, match_on="phone", must_agree="born")
    assert [own["entity"] for own in found] == [1, 1, 2]
    assert "equal phone match gave way: 1" in caplog.text


def test_where_rules_leave_a_choice_the_scores_make_it():
    home = {"mail": "vales@post.example", "street": "4 Mill Lane"}
    billing = [home | {"name": name} for name in ("Annabel Vale", "Thomas Vale", "Ruth Vale")]
    found = dedupe({"billing": billing, "web": billing[1:2]}, unique="billing", match_on="mail")
    assert [own["entity"] for own in found] == [1, 2, 3, 2]


def test_a_crowd_that_shares_a_value_is_parted_by_what_must_agree():
    table = FRAME.assign(mail="info@shop.example", tax=[f"t{n % 350}" for n in range(700)])
    with pytest.warns(UserWarning, match="700 records are equal in mail"):
        found = dedupe(table, match_on="mail", must_agree="tax")
    assert found.entity.tolist() == [*range(1, 351)] * 2


def test_a_value_that_hundreds_share_is_matched_and_reported():
    with pytest.warns(UserWarning, match="300 records are equal in mail.*'info@shop.example'"):
        found = dedupe(FRAME.assign(mail=["info@shop.example"] * 300 + [""] * 400), match_on="mail")
    assert found.entity[:300].nunique() == 1


def test_entities_keep_their_ids():
    earlier = dedupe(FRAME[:636])
    earlier["entity"] = 5000 - earlier.entity
    later = dedupe(FRAME[::-1], previous=earlier).sort_index()
    assert (later.entity[:636] == earlier.entity).mean() >= 0.98
    assert later.entity[~later.entity.isin(earlier.entity)].min() == 5000


def thinned(frame):
    """With so many gaps that many pairs are close calls."""
    gaps = np.random.default_rng(0).random(frame.shape) < 0.45
    return frame.mask(gaps & (frame.columns != "id"), "")


def test_close_calls_stay_as_they_were():
    table = thinned(FRAME)
    earlier = dedupe(table[:636])

    def regrouped(later):
        """The pairs of old records that are together in just one of the results."""
        was, now = (np.equal.outer(*[own.entity.to_numpy()[:636]] * 2) for own in (earlier, later))
        return np.argwhere(np.triu(was != now))

    flipped, still = regrouped(dedupe(table)), regrouped(dedupe(table, previous=earlier))
    assert len(still) < len(flipped) / 2
    a, b = table.id[next(own for own in flipped.tolist() if own not in still.tolist())]
    plain, held = explain(table, a, b), explain(table, a, b, previous=earlier)
    assert held.together != plain.together
    weight = float(held.reasons[-1].rpartition("which weighs ")[2].rstrip("."))
    assert logit(held.probability) - logit(plain.probability) == pytest.approx(weight, abs=0.06)


def test_earlier_ids_that_say_nothing_change_no_entity():
    table = thinned(FRAME)
    plain = dedupe(table)
    for entity in range(len(table)), 1:
        found = dedupe(table, previous=table[["id"]].assign(entity=entity))
        assert found.entity.factorize()[0].tolist() == (plain.entity - 1).tolist()


def test_an_id_goes_with_the_larger_part_and_may_be_text():
    rows = [
        {"id": n, "name": name} for n, name in enumerate(["Ann Lee"] * 3 + ["Tom Okafor", "Zed"])
    ]
    had = {0: "K-1", 1: "007", 2: "007", 3: "007", 9: "12"}
    previous = [{"id": name, "entity": own} for name, own in had.items()]
    assert [own["entity"] for own in dedupe(rows, previous=previous)] == [*["007"] * 3, "13", "14"]


def test_each_column_has_its_best_value():
    result = pd.DataFrame(
        {
            "source": ["a", "a", "b", "b", "a"],
            "id": range(5),
            "name": ["A Lee", "ann lee", "Ann Lee", "Annabel Lee", "Tom"],
            "town": ["unknown", "unknown", "Hull", "Leeds", None],
            "seen": ["30/01/2020", "", "02/03/2021", "13/02/2021", ""],
            "visits": pd.array([1, 1, 2, None, None], "Int64"),
            "entity": [7, 7, 7, 7, 3],
        }
    )
    assert consolidate(result).iloc[0].tolist() == [7, 4, "ann lee", "Leeds", "30/01/2020", 1]
    assert consolidate(result).visits.dtype == "Int64"
    assert consolidate(result, prefer="b").name.tolist() == ["Ann Lee", "Tom"]
    assert consolidate(result, newest="seen").town[0] == "Hull"
    for options, cause in ({"prefer": "c"}, "no source 'c'"), ({"newest": "name"}, "no dates"):
        with pytest.raises(ValueError, match=cause):
            consolidate(result, **options)
    with pytest.raises(ValueError, match="full=True"):
        consolidate(result[["id", "entity"]])


def test_the_command_consolidates_and_keeps_ids(files, tmp_path):
    out, each = tmp_path / "out.csv", tmp_path / "customers.xlsx"
    cli("dedupe", *files, "-o", out, "--consolidated", each, "--unique", "billing")
    found, customers = pd.read_csv(out), pd.read_excel(each)
    assert (
        customers.set_index("entity").entity_size.to_dict() == found.entity.value_counts().to_dict()
    )
    cli("dedupe", *files[::-1], "-o", out, "--previous", out, "--unique", "billing")
    assert len(pd.read_csv(out).merge(found)) > 0.98 * len(found)


def test_what_is_unknown_gets_one_line(files, tmp_path):
    other = write(tmp_path / "other.csv", "id,entity\nnobody,1\n")
    for flags, cause in {
        ("--unique", "web"): "no source 'web'; the sources are crm, billing",
        ("--match-on", "born,mail"): "a rule names mail",
        ("--must-agree", "mail"): "a rule names mail",
        ("--previous", other): "shares no id",
        ("--previous", files[0]): "no column entity",
        (files[0],): "two sources are called crm",
    }.items():
        assert cause in error("dedupe", *files, *flags)
    assert "no record has the id 'zz'" in error("explain", *files, "zz", "crm:p1-0")


def test_an_explanation_is_of_the_score_that_was_used(files, tmp_path):
    cli("dedupe", *files, "--links", links := tmp_path / "links.csv")
    across = pd.read_csv(links).query("left_source != right_source").sort_values("probability")
    link = across.iloc[len(across) // 4]
    ids = f"crm:{link.left_id}", link.right_id
    found = json.loads(cli("explain", *files, *ids, "--json").stdout)
    assert (found["together"], found["probability"]) == (
        True,
        pytest.approx(link.probability, abs=1e-4),
    )
    printed = cli("explain", *files, *ids).stdout
    assert BILLING.set_index("id").customer[link.right_id] in printed
    assert found["reasons"][0] in printed
    assert found["evidence"][0]["weight"] > 1


def test_an_explanation_names_what_decided():
    home = {
        "family_name": "Vale",
        "street": "4 Mill Lane",
        "town": "<b>Hull</b>",
        "phone": "0113496001",
    }
    more = [
        home | {"id": "ann", "forename": "Annabel", "born": "1980-04-23"},
        home | {"id": "tom", "forename": "Thomas", "born": "1951-12-02"},
        {"id": "a", "forename": "Zed", "phone": "0113496001"},
    ]
    table = pd.concat([CRM, pd.DataFrame(more)])
    apart = explain(table, "ann", "tom")
    weights = {own.field: own.weight for own in apart.evidence}
    assert max(weights["forename"], weights["born"]) < min(-1, weights["street"])
    assert (apart.together, apart.reasons[0][:30]) == (False, "That is not over the threshold")
    assert "<b>" not in apart._repr_html_()
    yes = [{"left_id": "ann", "right_id": CRM.id.iloc[0], "label": True}]
    assert explain(table, "tom", CRM.id.iloc[0], match_on="phone", labels=yes).reasons == [
        "tom and ann match by rule, as they are equal in phone.",
        f"ann and {CRM.id.iloc[0]} are labelled a match.",
    ]
    assert explain(
        table, "tom", "a", match_on="phone", must_agree="born", labels=[yes[0] | {"right_id": "a"}]
    ).reasons == ["tom and ann differ in born, which must agree."]


def test_the_example_from_sqlite(tmp_path):
    make_customers = runpy.run_path(ROOT / "examples/sqlite_customers.py")["make_customers"]
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        CRM.to_sql("crm", database, index=False)
        found = []
        for count in len(BILLING) // 2, None:
            BILLING[:count].to_sql("billing", database, index=False, if_exists="replace")
            make_customers(database)
            found.append(pd.read_sql("SELECT * FROM members", database))
        customers = pd.read_sql("SELECT * FROM customers", database)
    assert f1(found[1]) > 0.95
    assert len(found[0].merge(found[1])) > 0.97 * len(found[0])
    assert sorted(customers.entity) == sorted(set(found[1].entity))
