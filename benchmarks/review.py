"""The review page: what its labels teach, its audit, and how soon it and the resolver answer."""

import json
import multiprocessing
import re
import shutil
import subprocess
import tempfile
import threading
import time
import warnings
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

from streamsim._tables.entities.rules import Rules
from streamsim._tables.review.auditing import intervals, sampled
from streamsim.connectors._commands.finding import TableCommand
from streamsim.connectors._commands.review import review_of
from streamsim.connectors._matching.inputs import TableOptions
from streamsim.connectors._matching.results import as_arrays

from .common import COMMAND, table
from .matching import answered, matched
from .table_sets import TableSet, names, unseen

SEEDS = 20
_AS_JSON = {"Content-Type": "application/json"}
# The milliseconds from a key until the next pair has been painted.
TIMED = """async (key) => {
    const start = performance.now();
    await run(document.querySelector(`[data-key=${key}]`));
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def audits(data, found):
    """For each seed and figure: whether the interval holds the true one, and its width."""
    true = data.truth.factorize()[0][data.truth.index.get_indexer(found.table.ids)]
    links = found.result.links().pairs
    if data.is_linked:
        sides = (
            np.bincount(true[own], minlength=true.max() + 1)
            for own in (found.table.left, found.table.right)
        )
        right, given, wanted = np.equal(*true[links.T]).sum(), len(links), np.dot(*sides)
    else:
        each = true * len(true) + found.entity, found.entity, true
        right, given, wanted = ((n := np.unique_counts(own)[1]) @ (n - 1) for own in each)
    for seed in range(SEEDS):
        pairs, weights = sampled(found.result, 100, np.random.default_rng(seed))
        figures = intervals(weights, found.result.holds(pairs), np.equal(*true[pairs.T])).values()
        both = zip(figures, [right / given, right / wanted], strict=True)
        yield [
            [f["low"] - 1e-4 <= own <= f["high"] + 1e-4, f["high"] - f["low"]] for f, own in both
        ]


def own_figures(name):
    """The reviewer is always right, and slower than the page is to learn."""
    data = TableSet(name)
    with (
        tempfile.TemporaryDirectory() as scratch,
        unseen(name),
        warnings.catch_warnings(action="ignore"),
    ):
        labels = Path(scratch, "labels.csv")
        command = TableCommand(list(map(str, data.files)), None, None, {}, TableOptions(), [labels])
        review = review_of(command, Rules(), one_to_one=data.is_linked)
        audited = list(audits(data, review.learn().result()))
        for count in range(1, 21):
            pair = review.question()
            left, right = (data.truth[re.sub("^(left|right):", "", own)] for own in pair)
            review.answer({pair: bool(left == right)})
            if count % 3 == 0:
                review.learn().result()
        on_page = pd.DataFrame(as_arrays(review.result(full=False)))
        in_one_round = matched(data.frames(), *answered(data, [20]))[0]
        return [data.f1(in_one_round), data.f1(on_page)], audited


def accuracy():
    with multiprocessing.get_context("fork").Pool(None, threadpool_limits, [1]) as pool:
        f1, audited = map(np.array, zip(*pool.map(own_figures, names(), chunksize=1), strict=True))

    def row(name, own, audits):
        held, widths = audits.reshape(-1, 2, 2).T
        return name, *own.tolist(), *held.mean(axis=1).tolist(), *np.median(widths, axis=1).tolist()

    header = ["Set", "20 in one round", "20 on the page", "Precision held", "Recall held"]
    rows = [*map(row, names(), f1, audited), row("All", f1.mean(axis=0), audited)]
    table("Labels, and audits", [*header, "Precision's width", "Recall's width"], rows)


@contextmanager
def served(*arguments):
    """The address of a command's server."""
    command = [COMMAND, *map(str, arguments), "--http", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            yield next(line for line in run.stderr if line.startswith("serving")).split()[1]
        finally:
            run.kill()


def percentiles(milliseconds):
    return [f"{own:,.0f}" for own in np.percentile(milliseconds, [50, 95, 100])]


def page_row(folder, count=100):
    """An answer comes every half second, so the page is learning all the while."""
    data, waits = TableSet("history-50k"), []
    arguments = "review", *data.files, "--labels", folder / "labels.csv"
    with served(*arguments) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        for _ in range(count):
            left, right = data.truth[page.locator(".pair tr:first-child th").all_text_contents()]
            waits.append(page.evaluate(TIMED, "y" if left == right else "n"))
            time.sleep(0.5)
    return "The next pair, on history-50k", *percentiles(waits)


def match_rows(state, seconds=12):
    """Of a state of ten times history-50k. New records come steadily, and one is looked up every
    50 ms.
    """
    rows, file = TableSet("history-50k").frames()[0].to_dict("records"), state.parent / "new.jsonl"
    later = (json.dumps(row) + "\n" for row in rows)
    file.write_text(next(later))

    def send(rate, done):
        while not done.wait(0.01):
            with file.open("a") as stream:
                stream.writelines(islice(later, rate // 100))

    with served("resolve", file, "--follow", "--state", state) as url:
        for rate in 0, 100, 500:
            done, waits = threading.Event(), []
            threading.Thread(target=send, args=[rate, done]).start()
            with closing(HTTPConnection(url.split("/")[2])) as server:
                for row in rows[-20 * seconds :]:
                    start = time.perf_counter()
                    server.request("POST", "/match", json.dumps(row), _AS_JSON)
                    assert isinstance(json.load(server.getresponse()), list)
                    waits.append(1000 * (time.perf_counter() - start))
                    time.sleep(max(0, 0.05 - waits[-1] / 1000))
            done.set()
            yield rate, *percentiles(waits)


def run():
    accuracy()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Until", "Median", "95th percentile", "Longest"]
        table("Milliseconds", header, [page_row(Path(scratch))])
