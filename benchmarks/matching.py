"""`dedupe` and `link` on whole tables, with no labels and with some."""

import multiprocessing
import random
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from streamsim import dedupe, link
from streamsim._tables.scoring.labels import Labels
from streamsim.connectors._cli import main
from streamsim.connectors._matching.frame_io import sheet_of
from streamsim.connectors._matching.inputs import Inputs, TableOptions
from streamsim.connectors._matching.matching import Matching
from streamsim.connectors._matching.results import as_arrays
from streamsim.connectors._matching.tasks import suggest
from streamsim.connectors._records.options import Reading

from . import common
from .common import COMMAND, cpu_measured, table
from .table_sets import TableSet, names, unseen

ROUNDS = 10, 10, 10, 10, 10, 50, 50, 50
SHOWN = 0, 20, 50, 200  # Labels.


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def matched(frames, labels=None):
    """The result, and whether it came with a warning that it is a guess."""
    with warnings.catch_warnings(record=True, action="always") as said:
        task = partial(link, one_to_one=True) if len(frames) == 2 else dedupe
        result = task(*frames, labels=labels)
    return result, any("is a guess" in str(own.message) for own in said)


def answered(data, rounds, wrong=0.0):
    """All the labels so far, after each round of `suggest`. A share of them is `wrong`.

    The table is studied only once, which changes no question.
    """
    labels, chance = None, np.random.default_rng(0)
    sheets = [sheet_of("a table", frame) for frame in data.frames()]
    inputs = Inputs(sheets, TableOptions(), Reading())
    matching = Matching(inputs, None, Labels())
    for count in rounds:
        with warnings.catch_warnings(action="ignore"):
            pairs = pd.DataFrame(as_arrays(suggest(matching, count, 0).columns))
        pairs = pairs[["left_id", "right_id"]]
        same = pairs.left_id.map(data.truth) == pairs.right_id.map(data.truth)
        same ^= chance.permutation(len(same)) < round(wrong * len(same))
        yield (labels := pd.concat([labels, pairs.assign(label=same)]))
        matching.revise(inputs.labels(sheet_of("the labels", labels)))


def misplaced(data, found):
    """A record is rightly placed in the entity that has most of its true entity, if that entity
    is mostly of its true one."""
    true = found.id.map(data.truth)
    shared = found.groupby([true, found.entity]).id.transform("size")
    sizes = (found.groupby(own).id.transform("size") for own in (true, found.entity))
    return 2 * shared <= np.maximum(*sizes)


def own_figures(name):
    """F1 with each number of labels and with 5% of 200 wrong, any warning, and the confidences."""
    data = TableSet(name)
    with unseen(name):
        first, is_unsure = matched(frames := data.frames())
        rounds = [own for own in answered(data, ROUNDS) if len(own) in SHOWN]
        *_, slipped = answered(data, (40, 160), 0.05)
        results = [first, *(matched(frames, labels)[0] for labels in [*rounds, slipped])]
    placed = None if data.is_linked else first.assign(is_right=~misplaced(data, first), set=name)
    return list(map(data.f1, results)), is_unsure, placed


def accuracy():
    with multiprocessing.get_context("fork").Pool(
        initializer=threadpool_limits, initargs=[1]
    ) as pool:
        figures, are_unsure, placed = zip(*pool.map(own_figures, names(), chunksize=1), strict=True)
    rows = [
        [n, *own, "yes" * is_unsure]
        for n, own, is_unsure in zip(names(), figures, are_unsure, strict=True)
    ]
    header = ["Set", "No labels", *map(str, SHOWN[1:]), "200, 5% wrong", "Warned"]
    table("Pairwise F1", header, [*rows, ["Mean", *np.mean(figures, axis=0).tolist(), ""]])
    placed = pd.concat(placed, ignore_index=True)
    placed["weight"] = 1 / placed.groupby("set").id.transform("size")
    bands = placed.groupby(pd.cut(placed.confidence, [-1, 0.5, 0.7, 0.9, 0.98, 1]), observed=True)
    rows = (
        [band, *(float(np.average(own[c], weights=own.weight)) for c in ("confidence", "is_right"))]
        for band, own in bands
    )
    table("Confidence, with each table counting alike", ["Band", "Mean", "Rightly placed"], rows)


def tenfold(data, path):
    """Ten copies of a table. Letters and digits are swapped in each, to make other people."""
    (frame,), copies = data.frames(), []
    for number in range(10):
        chance, kinds = random.Random(number), ("aeiou", "bcdfghklmnprstvw", "0123456789")
        swaps = str.maketrans(
            "".join(kinds), "".join(c for k in kinds for c in chance.sample(k, len(k)))
        )
        copy = frame.assign(id=frame.id + f"/{number}")
        for column in ("first_name", "surname", "birth_place", "postcode_fake"):
            copy[column] = copy[column].str.translate(swaps)
        copies.append(copy)
    pd.concat(copies).sample(frac=1, random_state=0).to_csv(path, index=False)


def speed_rows(folder):
    data, out, large = TableSet("history-50k"), folder / "out.csv", folder / "large.csv"
    command("dedupe", *TableSet("people").files)  # Whatever is to be compiled.

    def row(name, *arguments):
        seconds, cpu, peak = cpu_measured(*arguments, out)
        return name, f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:,.0f}"

    yield row("Splink", sys.executable, "-m", "benchmarks.table_peers", common.DATA, data.name)
    for other in common.BESIDE or ():
        yield row("`dedupe`, of the install beside it", other, "dedupe", *data.files, "-o")
    yield row("`dedupe`", COMMAND, "dedupe", *data.files, "-o")
    tenfold(data, large)
    yield row("`dedupe`, on ten times as many", COMMAND, "dedupe", large, "-o")


def run():
    accuracy()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Tool", "Seconds", "CPU seconds", "Peak MB"]
        table("history-50k, with no labels", header, speed_rows(Path(scratch)))
