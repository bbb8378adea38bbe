"""A table's way in and out: a cell's name, type and place change nothing, and it comes back."""

import csv
import datetime
import pickle
import subprocess
import sys
import tracemalloc
import uuid
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import PEOPLE, cli, error, people, write
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import Resolver, dedupe, link, load, save, suggest
from streamsim._tables.columns import kinds
from streamsim._tables.columns.cells import columns_of, flattened
from streamsim._tables.columns.study import Study
from streamsim._tables.columns.table import Table
from streamsim._tables.scoring import model
from streamsim._tables.scoring.labels import Labels
from streamsim._tables.scoring.table_scorer import TableScorer

pytestmark = pytest.mark.filterwarnings("ignore:the result is a guess")

ROWS = people(120)
NAMES = ["Ann Lee", "Tom Okafor", "Ann Lee", "Pat Reed"]
SMALL = pd.DataFrame({"name": NAMES, "town": ["Leeds", "Hull", "Leeds", "York"]})
ODD = [" lead", "trail ", "a, b", 'say "hi"', "two\nlines", "007", "1e3", "inf", "+44 113 496", ""]


def printed(*arguments):
    return list(csv.DictReader(cli(*arguments).stdout.splitlines(True)))


@settings(max_examples=12)
@given(st.randoms(use_true_random=False), st.lists(st.sampled_from(ODD), min_size=2, max_size=5))
def test_order_and_form_change_no_entity_and_full_is_the_input(tmp_path_factory, random, odd):
    frame = pd.DataFrame(random.sample(ROWS, 60))
    frame["note"] = random.choices(odd, k=60)
    frame["price"] = [round(random.random() * 100, 2) for _ in range(60)]
    frame["seen"] = pd.to_datetime([random.randrange(10**9) for _ in range(60)], unit="s", utc=True)
    shuffled = frame[random.sample(list(frame), frame.shape[1])]
    shuffled.to_csv(file := tmp_path_factory.mktemp("table") / "table.csv", index=False)
    full, rows = dedupe(frame, full=True), printed("dedupe", file, "--full")
    pd.testing.assert_frame_equal(full[list(frame)], frame)
    assert [int(row["entity"]) for row in rows] == full.entity.tolist()
    assert dedupe(shuffled).entity.equals(full.entity)
    with file.open(newline="") as given_rows:
        assert [{n: row[n] for n in frame} for row in rows] == list(csv.DictReader(given_rows))


def test_a_new_kind_is_one_class_and_one_line(request):
    class Colour(kinds.Text):
        @classmethod
        def recognises(cls, header, samples):
            return header == "colour"

        def clean(self, text, source):
            return {"#ff0000": "red", "#0000ff": "blue"}.get(text, text)

    shops = [{"colour": own} for own in ("red", "blue", "#ff0000", "#0000ff")]
    assert len({row["entity"] for row in dedupe(shops)}) == 4
    patch = mock.patch.dict(kinds.KINDS, {"colour": Colour} | kinds.KINDS, clear=True)
    patch.start()
    request.addfinalizer(patch.stop)
    assert [row["entity"] for row in dedupe(shops)] == [1, 2, 1, 2]
    resolver = Resolver()
    for n, shop in enumerate(shops):
        resolver.add(n, shop)
    found = pickle.loads(pickle.dumps(resolver)).match({"colour": "#ff0000"})
    assert found[0][0] == resolver.entity(2)


def test_a_model_scores_in_another_process():
    study = Study(Table.unnamed(len(ROWS), flattened(columns_of(ROWS))), [])
    scorer = TableScorer(study, Labels(), False, 5)
    fitted, compared = model.TableModel.of(scorer), study.compare(scorer.pairs)
    program = (
        "import pickle, sys; m, c = pickle.load(sys.stdin.buffer); print(*m._without_text(c) > 0)"
    )
    given = pickle.dumps((fitted, compared))
    out = subprocess.check_output([sys.executable, "-c", program], input=given, text=False)
    found, names = np.array(out.split()) == b"True", [r["id"].partition("-")[0] for r in ROWS]
    assert found.tolist() == (fitted.score(study, scorer.pairs) > 0).tolist()
    assert (found == np.equal(*np.array(names)[scorer.pairs].T)).mean() > 0.98


def test_a_stored_fit_of_another_version_is_made_again(tmp_path, monkeypatch):
    resolver = Resolver()
    for row in ROWS:
        resolver.add(row["id"], row)
    resolver._resolution.scorer.model.shift = 1000  # Under which only copies match.
    save(resolver, tmp_path / "store")
    assert load(tmp_path / "store").match(near := ROWS[0] | {"town": ""})[0][1] < 0.01
    monkeypatch.setattr(model, "VERSION", model.VERSION + 1)
    opened = load(tmp_path / "store")
    assert [opened.entity(r["id"]) for r in ROWS] == [resolver.entity(r["id"]) for r in ROWS]
    assert opened.match(near)[0] == (resolver.entity(ROWS[0]["id"]), pytest.approx(1, abs=0.01))


def test_a_column_that_is_named_like_an_id_is_compared(tmp_path):
    numbers = {
        own: n * 7919 for n, own in enumerate(sorted({r["id"].partition("-")[0] for r in ROWS}))
    }
    frame, account = (
        pd.DataFrame(ROWS)[["town"]],
        [numbers[r["id"].partition("-")[0]] for r in ROWS],
    )
    found = [
        dedupe(frame.assign(**{n: account})).entity.tolist() for n in ("acct", "acct.1", "tax_id")
    ]
    assert found[0] == found[1]
    assert all(PEOPLE["pairwise_f1"]([r["id"] for r in ROWS], own) > 0.9 for own in found)
    frame.assign(row_id=np.arange(120) * 3).to_csv(tmp_path / "t.csv")
    told = cli("dedupe", tmp_path / "t.csv").stderr
    assert "unnamed (a row number), row_id (an id that no two records share)" in told


def test_values_that_only_look_missing_or_equal(tmp_path):
    rows = "name,group,sum\nNan,A+,1119.00\nNan,A-,99999.99\nNaN,unknown,inf\n"
    told = cli("dedupe", write(tmp_path / "t.csv", rows)).stderr
    assert "taken for missing: 'unknown' (1), 'NaN' (1)\n" in told
    assert "name (name)" in told
    assert [row["entity"] for row in dedupe([{"group": g} for g in ("A+", "A-", "a+")])] == [
        1,
        2,
        1,
    ]


def test_dates_are_noticed_after_many_empty_cells(tmp_path):
    rows = "".join(f"n{n},{f'{n % 28 + 1}/5/1990' * (n > 400)}\n" for n in range(500))
    assert (
        "born (birth-date)" in cli("dedupe", write(tmp_path / "t.csv", "name,born\n" + rows)).stderr
    )


def test_timestamps_keep_their_time_and_zone():
    random = np.random.default_rng(0)
    at = pd.to_datetime(1_577_836_800 + random.integers(86_400 * 20, size=100), unit="s", utc=True)
    events = pd.DataFrame({"door": random.choice(["in", "out", "side"], 100), "at": at})
    assert dedupe(events).entity.nunique() > 95
    found = link(events, events.assign(at=at.tz_convert("Asia/Tokyo")), one_to_one=True)
    assert (found.left_id == found.right_id).sum() == 100


@pytest.mark.parametrize(
    "cells",
    [
        [b"a", b"\xff", b"a", b"c"],
        pd.period_range("2020", periods=4, freq="M"),
        [uuid.UUID(int=n) for n in range(4)],
        pd.to_timedelta([1, 2, 1, 3], unit="D"),
        pd.array([2**53 + 1, None, 2**53 + 1, 1], "Int64"),
        pd.Categorical([*"abac"]),
        [np.inf, 1.5, object(), -np.inf],
    ],
)
def test_any_cells_come_back(cells):
    frame = SMALL.assign(other=cells).set_axis(pd.Index([*"wxyz"], name="key"))
    pd.testing.assert_frame_equal(dedupe(frame, full=True).iloc[:, :3], frame)
    assert link(frame, frame, full=True, top=1).left_other.dtype == frame.other.dtype


def test_any_names_of_columns_and_indexes():
    bare = pd.DataFrame(zip("wxyz", NAMES, strict=True))
    assert dedupe(bare, id=0).id.tolist() == [*"wxyz"]
    assert dedupe(bare, ignore=[0]).entity.tolist() == [1, 2, 1, 3]
    for names in [1, "1"], ["a", "a"]:
        assert list(dedupe(SMALL.set_axis(names, axis=1), full=True))[:2] == names
    assert dedupe(SMALL.rename_axis("id")).sort_values("id").id.tolist() == [0, 1, 2, 3]
    assert dedupe(SMALL.set_axis(pd.Index([*"wxyz"], name="key")), id="key").id.tolist() == [
        *"wxyz"
    ]


def test_polars_and_arrow_keep_their_types():
    polars = (
        pl.DataFrame(SMALL.to_dict("list")).with_row_index("id").with_columns(d=pl.duration(days=1))
    )
    assert dedupe(polars, full=True).select(polars.columns).equals(polars)
    nothing = link(polars, pl.DataFrame({"name": ["Zzyzx Qq"], "town": ["Oslo"]}))
    assert (len(nothing), nothing.schema["left_id"]) == (0, pl.UInt32)
    for ids in pa.array(range(4), pa.int32()), pa.array([1, 2**63 + 5, 3, 4], pa.uint64()):
        assert dedupe(pa.table(SMALL.to_dict("list") | {"id": ids}))["id"].chunk(0).equals(ids)
    assert len(link(polars, SMALL.set_axis(pd.MultiIndex.from_product([[*"ab"], [1, 2]]))))


def test_a_long_id_is_not_taken_for_its_neighbour():
    frame, label = SMALL.assign(id=[1234567890123456781, 2, 3, 4]), {"right_id": 2, "label": "yes"}
    with pytest.raises(ValueError, match="no record has the id"):
        dedupe(frame, labels=[label | {"left_id": 1234567890123456799}])
    assert dedupe(frame, labels=[label | {"left_id": "1.23456789012346E+18"}]).entity[1] == 1


def test_a_workbook_comes_back_as_it_was(tmp_path):
    book, row = (
        openpyxl.Workbook(),
        [1, "1 Mill Lane\nLeeds", 2134, datetime.datetime(1980, 5, 1), 19.5],
    )
    for own in ["id", "street", "zip", "born", "sum"], row, [2, "Hull", 7, None, True]:
        book.active.append(own)
    book.active["C2"].number_format = "00000"
    (hidden := book.create_sheet("Lists")).sheet_state = "hidden"
    hidden["A1"], hidden["XFD900000"] = "a", "stray"
    book.save(tmp_path / "in.xlsx")
    cli("dedupe", tmp_path / "in.xlsx", "--full", "-o", tmp_path / "out.xlsx")
    _, first, second = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert (first[:5], second[:5]) == ((*row[:2], "02134", *row[3:]), (2, "Hull", 7, None, True))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv"])
def test_half_an_emoji_is_written_and_too_many_are_refused(suffix, tmp_path):
    half = write(tmp_path / "half", '{"name": "a \\ud83d"}\n{"name": "b"}\n')
    cli("dedupe", half, "--full", "-o", tmp_path / f"out.{suffix}")
    long = write(tmp_path / "long", [{"name": "😀" * 17_000}, {"name": "b"}])
    assert "too long for a sheet" in error("dedupe", long, "--full", "-o", tmp_path / "long.xlsx")


def test_review_files_go_straight_to_each_command(tmp_path):
    table, rounds = write(tmp_path / "table", ROWS), []
    for name in "first.csv", "second.xlsx":
        cli("suggest", table, "-n", 5, "-o", tmp_path / "asked.csv", *rounds)
        asked = pd.read_csv(tmp_path / "asked.csv").assign(label=["yes", "no", "", "no", "yes"])
        getattr(asked, "to_csv" if not rounds else "to_excel")(tmp_path / name, index=False)
        rounds += ["--labels", tmp_path / name]
    labels = pd.concat([pd.read_csv(rounds[1]), pd.read_excel(rounds[3])]).dropna(subset="label")
    assert not labels.duplicated(["left_id", "right_id"]).any()
    cli("resolve", table, *rounds, "--entities", tmp_path / "live.csv")
    for rows in printed("dedupe", table, *rounds), pd.read_csv(tmp_path / "live.csv"):
        entity = pd.DataFrame(rows).set_index("id").entity
        assert (labels.left_id.map(entity) == labels.right_id.map(entity)).equals(
            labels.label == "yes"
        )
    assert "is an input" in error("suggest", table, *rounds, "-o", rounds[1])
    stranger = write(tmp_path / "x.csv", "left_id,right_id,label\nnobody,p0-0,yes\n")
    assert "x.csv, line 2: no record has the id" in error("dedupe", table, "--labels", stranger)


def test_labels_teach_on_a_table_of_fractions():
    random = np.random.default_rng(0)
    truth = np.append(np.arange(300), random.integers(300, size=150))
    values = random.normal(size=(300, 64))[truth] + 0.4 * random.normal(size=(450, 64))
    frame = pd.DataFrame(values)
    assert dedupe(frame).entity.nunique() == pytest.approx(300, abs=15)
    review = suggest(frame, n=40)
    review["label"] = truth[review.left_id] == truth[review.right_id]
    assert dedupe(frame, labels=review).entity.nunique() == 300


def test_many_names_of_fields_cost_only_their_cells():
    def peak(names):
        rows = [row | {f"attr {n % names}": f"w{n}"} for n, row in enumerate(people(1000))]
        tracemalloc.start()
        dedupe(rows)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(1000) < 1.5 * peak(2)
