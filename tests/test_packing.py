"""The quick ways from a record to the learner's rows, held to the general one."""

import json

import pytest
from helpers import NAMES, make_records
from hypothesis import given
from hypothesis import strategies as st

from streamsim._features import Packed
from streamsim.connectors._session import Session

SHAPES = {
    "dicts": lambda left, right, label: {"left": left, "right": right, "label": label},
    "vectors": lambda left, right, y: {"x": [*left.values()], "x2": [*right.values()], "y": y},
    "columns": lambda left, right, label: (
        {f"left_{name}": value for name, value in left.items()}
        | {f"right_{name}": value for name, value in reversed(right.items())}
        | {"label": label}
    ),
}
cells = st.floats() | st.integers() | st.sampled_from([None, True, "", "1.5", "1_0", "x", [1]])
changes = st.tuples(
    st.integers(0, 11), st.sampled_from(["left", "right"]), st.sampled_from([*NAMES, "e"]), cells
)


def applied(values, packs):
    session = Session.start(None, {}, {})
    decoder = session.decoder()
    decoder.for_engine = packs
    records = [decoder.from_bytes(json.dumps(value).encode()) for value in values]
    return records, session.engine.apply(records), session.summary()


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_regular_records_are_packed(shape):
    values = [shape(*record.values()) for record in make_records(5)]
    quick, general = (applied(values, packs)[0][-1].items for packs in (True, False))
    assert type(quick) is Packed
    assert (len(quick), tuple(quick)) == (2, general)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@given(odd=st.lists(changes, max_size=4), unlabelled=st.sets(st.integers(0, 11)))
def test_packing_changes_no_outcome(shape, odd, unlabelled):
    records = make_records(12)
    for index, side, name, cell in odd:
        records[index][side][name] = cell
    for index in unlabelled:
        records[index]["label"] = None
    values = [shape(*record.values()) for record in records]
    assert applied(values, True)[1:] == applied(values, False)[1:]
