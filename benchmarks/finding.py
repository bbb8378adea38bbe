"""Searching and linking with a matcher that was taught thousands of pairs."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from streamsim import Index, Matcher

from . import common
from .common import COMMAND, table
from .records import LARGE, labels, record_set, whole


class Records:
    def __init__(self, name):
        self.name, self.parts = name, record_set(name)
        self.pairs = [pair for part in self.parts for pair in part]
        self.left, self.right = (
            {pair[f"{side}_id"]: pair[side] for pair in self.pairs} for side in ("left", "right")
        )
        self.matches = {(p["left_id"], p["right_id"]) for p in self.pairs if p["label"]}

    def cosines(self):
        texts = [list(map(whole, side.values())) for side in (self.left, self.right)]
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit(
            texts[0] + texts[1]
        )
        left, right = map(vectorizer.transform, texts)
        return pd.DataFrame((left @ right.T).toarray(), list(self.left), list(self.right))

    def held_out(self, seed):
        """40% of the queries that have a match, and the pairs that touch neither them nor it."""
        matched = np.random.default_rng(seed).permutation(sorted({a for a, _ in self.matches}))
        queries = set(matched[: len(matched) * 2 // 5].tolist())
        answers = {b for a, b in self.matches if a in queries}
        rest = [
            p for p in self.pairs if p["left_id"] not in queries and p["right_id"] not in answers
        ]
        return sorted(queries), rest

    def recall(self, model, queries):
        index = Index(model)
        index.add(self.right, list(self.right.values()))
        return np.mean([(q, index.search(self.left[q], 1)[0][0]) in self.matches for q in queries])


def recalls(records):
    figures, best = [], records.cosines().idxmax(axis=1)
    for seed in range(3):
        (queries, train), model = records.held_out(seed), Matcher()
        model.learn_many(train, labels(train))
        plain = np.mean([(q, best[q]) in records.matches for q in queries])
        figures.append([plain, records.recall(model, queries)])
    return np.mean(figures, axis=0).tolist()


def f1(links, matches):
    return 200 * len(links & matches) / (len(links) + len(matches))


def linked(records, folder):
    """TF-IDF links each left record to its best, above the threshold that suits the answers.

    Each figure is of all pairs, and then of those that training did not label.
    """
    files, state = common.DATA / "records" / records.name, folder / records.name
    taught = {(pair["left_id"], pair["right_id"]) for pair in records.parts[0]}

    def figures(links):
        return f1(set(links), records.matches), f1(set(links) - taught, records.matches - taught)

    cosines = records.cosines()
    best = list(zip(cosines.index, cosines.idxmax(axis=1), cosines.max(axis=1), strict=True))
    cuts = ([(a, b) for a, b, s in best if s > cut] for cut in np.arange(0.1, 0.95, 0.025))
    yield np.max(list(map(figures, cuts)), axis=0)
    run, out = {"check": True, "capture_output": True}, folder / "out.csv"
    subprocess.run(
        [COMMAND, "replay", files / "train.csv.gz", "--learner", "matcher", "--state", state], **run
    )
    for flags in [], ["--one-to-one"]:
        tables = files / "left.csv.gz", files / "right.csv.gz"
        subprocess.run([COMMAND, "link", *tables, "--state", state, "-o", out, *flags], **run)
        yield figures(list(pd.read_csv(out).iloc[:, :2].itertuples(False, None)))


def run():
    sets = list(map(Records, LARGE))
    table(
        "Recall at 1 for unseen queries",
        ["Set", "TF-IDF", "Index"],
        ([r.name, *recalls(r)] for r in sets),
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            [r.name, *(f"{every:.1f} / {new:.1f}" for every, new in linked(r, Path(folder)))]
            for r in sets
        )
        header = ["Set", "TF-IDF", "`link`", "`--one-to-one`"]
        table("F1 over all pairs / over those that were not taught", header, rows)
