"""`dedupe` and `link` on whole tables, with no labels and with some, beside Splink and dedupe."""

import multiprocessing
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from streamsim.connectors._cli import main

from . import common, table_peers
from .common import COMMAND, cpu_measured, table
from .table_sets import LINKED, SINGLE, TableSet, read

ROUNDS, SEEDS = (50, 150, 200), range(3)


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def matched(data, folder, *flags):
    task = ("link", "--one-to-one") if data.is_linked else ("dedupe",)
    command(*task, *data.files, "-o", folder / "out.csv", *flags)
    return read(folder / "out.csv")


def review_round(data, state, count, seed, chance, wrong=0.0):
    """`suggest`, labels of which a share is `wrong`, and `replay`. Return the file of labels."""
    review = state.with_name(f"review of {count}.csv")
    command("suggest", *data.files, "-n", count, "--seed", seed, "-o", review, "--state", state)
    pairs = read(review)
    same = pairs.left_id.map(data.truth) == pairs.right_id.map(data.truth)
    same ^= chance.permutation(len(same)) < round(wrong * len(same))
    pairs.assign(label=np.where(same, "yes", "no")).to_csv(review, index=False)
    command("replay", review, "--learner", "matcher", "--snapshot-every", 0, "--state", state)
    return review


def reviewed(name, seed, rounds=ROUNDS, wrong=0.0):
    """F1 after each round."""
    data, chance, figures = TableSet(name), np.random.default_rng(seed), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for count in rounds:
            review_round(data, folder / "state", count, seed, chance, wrong)
            figures.append(data.f1(matched(data, folder, "--state", folder / "state")))
        return figures or [data.f1(matched(data, folder))]


def own_figures(name):
    """With no labels, after each round, and after 200 labels of which 5% are wrong."""
    (start,) = reviewed(name, 0, rounds=())
    rounds = np.mean([reviewed(name, seed) for seed in SEEDS], axis=0).tolist()
    noisy = [reviewed(name, seed, ROUNDS[:2], 0.05)[-1] for seed in SEEDS if start < 0.9]
    return start, *rounds, float(np.mean(noisy)) if noisy else ""


def accuracy_rows():
    names, rows = SINGLE + LINKED, []
    with multiprocessing.get_context("fork").Pool() as pool:
        figures = pool.map(own_figures, names, chunksize=1)
    for name, own in zip(names, figures, strict=True):
        data = TableSet(name)
        library = table_peers.dedupe_f1(data) if name in table_peers.DEDUPE else ""
        rows.append([name, *own, table_peers.splink_f1(data), library])
        yield rows[-1]
    yield (
        "Mean",
        *(float(np.mean(c)) if "" not in c else "" for c in list(zip(*rows, strict=True))[1:]),
    )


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
    return pd.concat(
        data.truth.add(f"/{n}").set_axis(data.truth.index + f"/{n}") for n in range(10)
    )


def speed_rows(folder):
    data, out, large = TableSet("history-50k"), folder / "out.csv", folder / "large.csv"
    command("dedupe", *TableSet("people").files)  # Whatever is to be compiled.

    def row(name, *arguments):
        seconds, cpu, peak = cpu_measured(*arguments, out)
        return name, data.f1(read(out)), f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:,.0f}"

    yield row("Splink", sys.executable, "-m", "benchmarks.table_peers", common.DATA, data.name)
    yield row("`dedupe`", COMMAND, "dedupe", *data.files, "-o")
    data.truth = tenfold(data, large)
    yield row("`dedupe`, on ten times as many", COMMAND, "dedupe", large, "-o")


def confidence_row(name, folder):
    """A record is wrongly placed unless it is in the entity that has most of its true entity, and
    that entity is mostly of its true one."""
    found = matched(data := TableSet(name), folder, "--full")
    true = found.id.map(data.truth)
    homes, owners = (
        a.groupby(b).transform(lambda own: own.mode()[0])
        for a, b in [(found.entity, true), (true, found.entity)]
    )
    is_wrong = (found.entity != homes) | (true != owners)
    doubted = found.confidence.astype(float).sort_values(kind="stable").index[: len(found) // 10]
    return name, f"{is_wrong.mean():.1%}", f"{is_wrong[doubted].sum() / is_wrong.sum():.0%}"


def run():
    labels = ["No labels", "50", "200", "400", "200, 5% wrong"]
    table("Pairwise F1", ["Set", *labels, "Splink", "dedupe, 200"], accuracy_rows())
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Tool", "Pairwise F1", "Seconds", "CPU seconds", "Peak MB"]
        table("history-50k, with no labels", header, speed_rows(Path(scratch)))
        header = ["Set", "Wrongly placed", "Of those, in the least confident tenth"]
        table(
            "Confidence",
            header,
            (confidence_row(n, Path(scratch)) for n in ("history-10k", "cora")),
        )
