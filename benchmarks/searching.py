"""The cost of `dedupe` and of an `Index`, on generated records and vectors."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from examples import people
from streamsim import FactoredGCosLA, Index, Matcher, load
from streamsim._feeding.batches import item_rows
from streamsim._learners.base import model_of
from streamsim._search.finders import finder_for

from .common import COMMAND, measured, seconds, synthetic, table

QUERIES = 3000


def trained(folder):
    people.main("make", folder / "people.csv", 10_000)
    for n in range(3):
        review, state = folder / f"review{n}.csv", ("--state", folder / "state")
        subprocess.run(
            [COMMAND, "suggest", folder / "people.csv", "-n", "200", "-o", review, *state],
            check=True,
            capture_output=True,
        )
        people.main("label", review)
        measured(COMMAND, "replay", review, "--learner", "matcher", *state)
    return folder / "state"


def deduplicated(folder, state, count):
    """Brute force takes the same time for each query, so it is timed on some and scaled up."""
    people.main("make", path := folder / "people.csv", count)
    ours, peak = measured(COMMAND, "dedupe", path, "--state", state, "-o", folder / "out.csv")
    f1 = people.pairwise_f1(*pd.read_csv(folder / "out.csv").T.to_numpy())
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    who, items = frame.pop("id").map(people.who).to_numpy(), frame.to_dict("records")
    start = time.perf_counter()
    X = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(
        " ".join(i.values()) for i in items
    )
    search, fitted = NearestNeighbors(n_neighbors=11, metric="cosine").fit(X), time.perf_counter()
    exact = search.kneighbors(X[:QUERIES], return_distance=False)
    theirs = fitted - start + (time.perf_counter() - fitted) * count / QUERIES
    rows = item_rows(model := model_of(load(state)), items)[1]
    found = finder_for(model, rows).nearest(rows[:QUERIES], 11)
    kept = [
        j in found[i] for i, own in enumerate(exact) for j in own if j != i and who[i] == who[j]
    ]
    return (
        f"{count:,}",
        f"{ours:.0f}",
        f"{theirs / ours:.1f}×",
        f"{peak:.0f}",
        f1,
        f"{np.mean(kept):.1%}",
    )


def searches():
    data, random = synthetic(2000, 384), np.random.default_rng(0)
    vectors = data.items[random.integers(5000, size=50_000)] + random.normal(size=(50_000, 384))
    product = seconds(lambda: [vectors @ query for query in vectors[:50]], repeats=3)
    for model in FactoredGCosLA(scale="standard"), Matcher():
        index = Index(data.teach(model, data.train))
        index.add(range(50_000), vectors)
        for more in "no", "yes":
            search = seconds(lambda index=index: list(map(index.search, vectors[:50])), repeats=3)
            yield type(model).__name__, more, f"{20 * search:.1f}", f"{search / product:.2f}×"
            data.teach(model, data.train[:100])


def run():
    header = ["Learner", "Has learned since", "Milliseconds", "Of one matrix-vector product"]
    table("A search among 50,000 vectors of 384 features", header, searches())
    with tempfile.TemporaryDirectory() as name:
        state = trained(Path(name))
        header = ["Records", "Seconds", "Speed", "Peak MB", "Pairwise F1", "Exact matches found"]
        table(
            "`dedupe` beside brute force",
            header,
            (deduplicated(Path(name), state, n) for n in (10_000, 100_000)),
        )
