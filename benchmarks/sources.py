"""Several sources: lined-up columns, rules, lasting ids, and what those cost."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from streamsim import dedupe, suggest

from . import common
from .common import COMMAND, in_turn, table
from .table_sets import TableSet, names, pairwise_f1, read, unseen


def customer_rows():
    """No weights have seen this set."""
    folder = common.DATA / "customers"
    sources = {name: read(folder / f"{name}.csv.gz") for name in ("crm", "billing", "web")}
    truth, labels = read(folder / "truth.csv.gz").set_index("id").entity, None

    def f1(**options):
        found = dedupe(sources, **options)
        return pairwise_f1(found.id.map(truth), found.entity)

    yield "Customers", f1()
    yield "with `--unique billing --must-agree tax_id`", f1(unique="billing", must_agree="tax_id")
    for _ in range(5):
        pairs = suggest(sources, n=10, labels=labels)
        pairs["label"] = pairs.left_id.map(truth) == pairs.right_id.map(truth)
        labels = pd.concat([labels, pairs])
    yield "with 50 labels", f1(labels=labels)


def musicbrainz_rows():
    data = TableSet("musicbrainz-20k")
    sources = {name: own.drop(columns="source") for name, own in data.frames()[0].groupby("source")}
    with unseen(data.name):
        yield "musicbrainz-20k, as five sources", data.f1(dedupe(sources))
        yield "with `--unique` for each", data.f1(dedupe(sources, unique=list(sources)))


def kept_row(data):
    """The share of records that keep their entity's id when a tenth more come, and the F1s."""
    (frame,) = data.frames()
    with unseen(data.name):
        earlier = dedupe(frame[: len(frame) * 10 // 11])
        later, afresh = dedupe(frame, previous=earlier), dedupe(frame)
    kept = float(np.mean(later.entity[: len(earlier)] == earlier.entity))
    return data.name, kept, data.f1(later), data.f1(afresh)


def cost_rows(folder):
    plain = COMMAND, "dedupe", *TableSet("history-50k").files, "-o", folder / "out.csv"
    rules = "--match-on", "surname,dob,postcode_fake", "--must-agree", "gender"
    times = in_turn(
        lambda _: plain, lambda _: (*plain, *rules, "--consolidated", folder / "each.csv")
    )
    for name, (seconds, _) in zip(["Plain", "With two rules, consolidated"], times, strict=True):
        yield name, f"{seconds:.1f}", f"{seconds / times[0, 0]:.2f}×"


def run():
    table("Pairwise F1", ["Run", "F1"], [*customer_rows(), *musicbrainz_rows()])
    tables = (data for data in map(TableSet, names()) if not data.is_linked)
    header = ["Set", "Ids kept", "F1", "F1 without `--previous`"]
    table("When a tenth more records come", header, map(kept_row, tables))
    with tempfile.TemporaryDirectory() as scratch:
        table("history-50k", ["Run", "Seconds", "Ratio"], cost_rows(Path(scratch)))
