"""The forms in which Debezium and Kafka Connect write rows."""

import pandas as pd
import pytest
from helpers import cli, make_products, make_records, summary, write

FLAT = [
    {f"{side}_{name}": r[side][name] for side in ("left", "right") for name in "ab"}
    | {"label": r["label"]}
    for r in make_records(60)
]


def event(row):
    return {"before": None, "after": row, "source": {}, "op": "u"}


def model(path, records, *flags):
    return summary("replay", write(path, records), *flags)["model_sha256"]


def test_a_value_that_was_left_out_is_no_text(tmp_path):
    def with_notes(note):
        return [
            event(r | {s: r[s] | {"note": note} for s in ("left", "right")})
            for r in make_products(30)
        ]

    flags = "--learner", "matcher"
    left_out = model(tmp_path / "a", with_notes("__debezium_unavailable_value"), *flags)
    assert left_out == model(tmp_path / "b", with_notes(None), *flags)


@pytest.mark.parametrize("form", ["json", "csv", "parquet"])
def test_a_flattened_deletion_teaches_nothing(form, tmp_path):
    rows = [row | {"__deleted": "false" if n % 6 else "true"} for n, row in enumerate(FLAT)]
    if form == "json":
        write(tmp_path / "rows", rows)
    else:
        getattr(pd.DataFrame(rows), f"to_{form}")(tmp_path / "rows", index=False)
    result = summary("replay", tmp_path / "rows")
    assert (result["learned"], result["rejected"]) == (50, 10)


def test_a_decimal_without_its_schema_is_warned_of(tmp_path):
    events = write(
        tmp_path / "a", [event(row | {"left_p": "AAfP", "right_p": "B88="}) for row in FLAT]
    )
    assert cli("replay", events, "--learner", "matcher").stderr.count("decimal.handling.mode") == 1


def test_a_map_with_numbers_for_keys(tmp_path):
    sides = [
        {"type": "map", "field": side, "keys": {"type": "int32"}} for side in ("left", "right")
    ]
    payload = {"left": [[1, 0.5], [7, 1.0]], "right": [[2, 0.5], [7, 2.0]], "label": 1}
    plain = {"left": {"1": 0.5, "7": 1.0}, "right": {"2": 0.5, "7": 2.0}, "label": 1}
    wrapped = {"schema": {"type": "struct", "fields": sides}, "payload": payload}
    assert model(tmp_path / "a", [wrapped]) == model(tmp_path / "b", [plain])


def test_a_reused_key_and_a_contradiction_are_counted_as_such(tmp_path, state):
    first, second = ({"pair_id": "a", "left": f"kettle {n}", "right": "kettle"} for n in "12")
    yes, no = ({"pair_id": "a", "label": label} for label in (1, 0))
    flags = "--join-on", "pair_id", "--state", state
    cli("replay", write(tmp_path / "a", [first, first, second, yes]), *flags)
    result = summary(
        "replay", write(tmp_path / "b", [yes, no, first, second, second | yes]), *flags
    )
    names = "learned", "repeated_labels", "contradicting_labels", "reused_keys"
    assert [result[name] for name in names] == [1, 1, 1, 3]
