"""The quick way from a file to the engine's columns, held to the general one."""

import pandas as pd
import pytest
from helpers import NAMES, json_lines, make_records, uuid_of, write
from hypothesis import given
from hypothesis import strategies as st

from streamsim._inputs.records import Columns, singly
from streamsim.connectors._files.source import FileSource
from streamsim.connectors._running.session import Session

pytestmark = pytest.mark.filterwarnings("ignore::streamsim._base.errors.DataWarning")


def flat(records):
    return [
        {f"left_{name}": value for name, value in r["left"].items()}
        | {f"right_{name}": value for name, value in reversed(r["right"].items())}
        | {key: r[key] for key in ("label", "left_id", "right_id")}
        for r in records
    ]


def vectors(records):
    return [r | {side: [*r[side].values()] for side in ("left", "right")} for r in records]


TEXTS = {
    "dicts": json_lines,
    "vectors": lambda records: json_lines(vectors(records)),
    "flat keys": lambda records: json_lines(flat(records)),
    "CSV": lambda records: pd.DataFrame(flat(records)).to_csv(index=False),
    "quoted CSV": lambda records: pd.DataFrame(flat(records)).to_csv(index=False, quoting=1),
}
PARQUETS = {
    "Parquet": lambda records: pd.DataFrame(flat(records)).to_parquet(),
    "Parquet of structs": lambda records: pd.DataFrame(records).to_parquet(),
    "Parquet of lists": lambda records: pd.DataFrame(vectors(records)).to_parquet(),
}
FORMS = TEXTS | PARQUETS
numbers = st.floats() | st.none()
cells = numbers | st.integers() | st.sampled_from([True, "", "1.5", "1_0", "x", "total", [1]])


def applied(file, columnar):
    session = Session.start(None, {"snapshot_every": 0}, {})
    decoder = session.decoder()
    decoder.columnar = columnar
    parts = [
        part for batch in FileSource([file], decoder).batches(lambda: 100) for part in batch.parts
    ]
    outcome = session.engine.apply(parts)
    return parts, outcome, session.summary(), session.engine.trainer.guard


@pytest.mark.parametrize("form", FORMS)
def test_regular_records_come_as_columns(form, tmp_path):
    file = write(tmp_path / "data", FORMS[form](make_records(30, ids=True)))
    quick, general = (applied(file, columnar)[0] for columnar in (True, False))
    assert list(map(type, quick)) == [Columns]
    assert list(singly(quick)) == general


@pytest.mark.parametrize("form", FORMS)
@given(data=st.data(), unlabelled=st.sets(st.integers(0, 29)))
def test_columns_change_no_outcome(form, data, unlabelled, tmp_path):
    records = make_records(30, ids=True)
    places = st.integers(0, 29), st.sampled_from(["left", "right"]), st.sampled_from([*NAMES, "e"])
    changes = st.tuples(*places, cells if form in TEXTS else numbers)
    for index, side, name, cell in data.draw(st.lists(changes, max_size=4)):
        records[index][side][name] = cell
    for index in unlabelled:
        records[index]["label"] = None
    file = write(tmp_path / "data", FORMS[form](records))
    assert applied(file, True)[1:] == applied(file, False)[1:]


def with_a_stray(record, name, place, value=1):
    if place in ("left", "right"):
        return record | {place: record[place] | {name: value}}
    return record | {name: value}


def as_lines(records, form):
    own = ({k: v for k, v in r.items() if k not in ("left", "right")} for r in records)
    shaped = records if form == "dicts" else map(dict.__or__, flat(records), own)
    return json_lines(shaped)


@pytest.mark.parametrize("form", ["dicts", "flat keys"])
def test_gaps_come_as_columns(form, tmp_path):
    records = make_records(60, ids=True)
    if form == "dicts":
        del records[5]["left"][NAMES[0]]
    records[7]["right"][NAMES[1]] = None
    file = write(tmp_path / "data", as_lines(records, form))
    quick, general = (applied(file, columnar)[0] for columnar in (True, False))
    assert list(map(type, quick)) == [Columns]
    assert list(singly(quick)) == general


@pytest.mark.parametrize("form", ["dicts", "flat keys"])
@given(data=st.data(), start=st.sampled_from([0, 3, 30]), unlabelled=st.sets(st.integers(0, 99)))
def test_strays_in_columns_change_no_outcome(form, data, start, unlabelled, tmp_path):
    records = make_records(100, ids=True)
    records[start:] = [with_a_stray(r, uuid_of(r), "left") for r in records[start:]]
    names = st.sampled_from(["e", "e", "E", "id", "a_date", "time", "_" + NAMES[0], "a=b", "1"])
    places = st.sampled_from(["left", "right", "beside"])
    changes = st.tuples(st.integers(40, 99), names, places, st.just(2.5) | cells)
    for index, *stray in data.draw(st.lists(changes, min_size=4, max_size=16)):
        records[index] = with_a_stray(records[index], *stray)
    for index in unlabelled:
        records[index]["label"] = None
    file = write(tmp_path / "data", as_lines(records, form))
    assert applied(file, True)[1:] == applied(file, False)[1:]
