"""A record reads the same by another's layout as by its own."""

import pytest
from helpers import uuid_of
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim.connectors._records.decoder import Decoder
from streamsim.connectors._records.options import Reading
from streamsim.connectors._records.text_use import TextUse

NAMES = "abcdef"
ITEM = {name: float(j) for j, name in enumerate(NAMES)}


def by_sides(left, right):
    return {side.replace("*", n): v for side in (left, right) for n, v in ITEM.items()}


# A record's keys, the options that read it, and the form of a key that joins an item.
STREAMS = {
    "items in objects": ({"left": ITEM, "right": ITEM}, {}, "*"),
    "prefixes": (by_sides("left_*", "right_*"), {}, "left_*"),
    "suffixes": (by_sides("*_x", "*_y"), {}, "*_y"),
    "numbered": (by_sides("left_*_1", "right_*_1") | by_sides("left_*_2", "right_*_2"), {}, "*"),
    "patterns": (by_sides("p*", "q*"), {"left": "p*", "right": "q*", "ignore": "k*"}, "q*"),
    "listed": (by_sides("p*", "q*"), {"left": "pa,pb", "right": "qa,qb", "keep": "k"}, "*"),
    "single items": (ITEM, {"target": "label", "categorical": "k"}, "*"),
    "a whole item": ({"features": ITEM}, {"target": "label"}, "*"),
}
WORDS = [
    *("k", "K", "k2", "A", "id", "user_id", "a_date", "time", "label", "Target", "index", "vector"),
    *("left", "x", "x2", "1", "k_1", "k_3", "k_z", "right_k", "left.a", "k_right", "x_k"),
]


def decoder_for(options, keeps_text=False):
    return Decoder(Reading(**options), text=TextUse(keeps=keeps_text), announced=None)


@pytest.mark.parametrize("stream", STREAMS)
def test_a_new_key_needs_no_new_layout(stream, monkeypatch):
    usual, options, form = STREAMS[stream]
    records = [usual | {form.replace("*", uuid_of(i)): 1, "label": 1} for i in range(5)]
    expected = [decoder_for(options).from_value(record) for record in records]
    decoder = decoder_for(options)
    decoder.from_value(records[0])
    monkeypatch.delattr(Decoder, "layout")
    assert list(map(decoder.from_value, records)) == expected
    assert str not in map(type, expected)


@pytest.mark.parametrize("stream", STREAMS)
@settings(max_examples=50)
@given(data=st.data(), keeps_text=st.booleans())
def test_what_came_before_changes_no_record(stream, data, keeps_text):
    usual, options, form = STREAMS[stream]
    usual = usual | {"label": 1}
    keys = st.sampled_from([*WORDS, *(form.replace("*", word) for word in WORDS)])
    extras = st.dictionaries(keys, st.sampled_from([1, 2.5, None, "7", "word", [1, 2]]), max_size=2)
    absences = st.sets(st.sampled_from(list(usual)), max_size=2)
    decoder = decoder_for(options, keeps_text)
    decoder.from_value(usual)
    for extra, absent in data.draw(st.lists(st.tuples(extras, absences), min_size=3, max_size=3)):
        record = {key: cell for key, cell in usual.items() if key not in absent} | extra
        found, own = (d.from_value(record) for d in (decoder, decoder_for(options, keeps_text)))
        assert found == own or {type(found), type(own)} == {str}  # Two faults come in any order.


@pytest.mark.parametrize(
    ("before", "extra"),
    [({}, {"left_k": "7"}), ({"left.a": 9}, {}), ({}, {"left_k": 1, "right_K": 2})],
)
def test_keys_that_only_their_own_layout_reads_rightly(before, extra):
    usual = STREAMS["prefixes"][0]
    decoder, fresh = decoder_for({}, keeps_text=True), decoder_for({}, keeps_text=True)
    decoder.from_value(usual | before)
    assert decoder.from_value(usual | extra) == fresh.from_value(usual | extra)


def test_unlabelled_records_need_no_new_layout_while_text_is_undecided(monkeypatch):
    decoder, record = decoder_for({}, keeps_text=None), STREAMS["prefixes"][0]
    first = decoder.from_value(record)
    monkeypatch.delattr(Decoder, "layout")
    assert decoder.from_value(record) == first
    assert decoder.text.keeps is None
