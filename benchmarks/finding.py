"""Searching, linking and choosing what to label, on the record sets."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

from streamsim import Index, Matcher
from streamsim._feeding.batches import item_rows
from streamsim._learners.base import model_of
from streamsim._search.linking import candidates
from streamsim._search.suggesting import suggested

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
    return f"{200 * len(set(links) & matches) / (len(links) + len(matches)):.1f}"


def linked(records, folder):
    """TF-IDF links each left record to its best, above the threshold that suits the answers."""
    files, state, out = (
        common.DATA / "records" / records.name,
        folder / records.name,
        folder / "o.csv",
    )
    cosines = records.cosines()
    best = list(zip(cosines.index, cosines.idxmax(axis=1), cosines.max(axis=1), strict=True))
    cuts = ([(a, b) for a, b, s in best if s > cut] for cut in np.arange(0.1, 0.95, 0.025))
    yield max((f1(links, records.matches) for links in cuts), key=float)
    run = {"check": True, "capture_output": True}
    subprocess.run(
        [COMMAND, "replay", files / "train.csv.gz", "--learner", "matcher", "--state", state], **run
    )
    for flags in [], ["--one-to-one"]:
        tables = files / "left.csv.gz", files / "right.csv.gz"
        subprocess.run([COMMAND, "link", *tables, "--state", state, "-o", out, *flags], **run)
        yield f1(list(pd.read_csv(out).iloc[:, :2].itertuples(False, None)), records.matches)


def labelled(records, seed, chooses):
    """Three rounds of 100 labels. A pair is a match if any split says so. No test pair is asked."""
    ids, items = [*records.left, *records.right], [*records.left.values(), *records.right.values()]
    left, right = np.split(np.arange(len(ids)), [len(records.left)])
    test, model, untrained = records.parts[2], Matcher(), model_of(Matcher())
    asked, random = {(p["left_id"], p["right_id"]) for p in test}, np.random.default_rng(seed)
    untrained.survey(*item_rows(untrained, items))
    for round_ in range(3):
        inner = model_of(model) if round_ else untrained
        links = candidates(inner, item_rows(inner, items)[1], left, right, 5, lambda count: None)
        links = links.only(np.array([(ids[a], ids[b]) not in asked for a, b in links.pairs]))
        pairs = (
            suggested(links, 100, round_ > 0, random)
            if chooses
            else random.permutation(links.pairs)[:100]
        )
        asked |= {(ids[a], ids[b]) for a, b in pairs}
        model.learn_many(
            [(items[a], items[b]) for a, b in pairs],
            [(ids[a], ids[b]) in records.matches for a, b in pairs],
        )
    return average_precision_score(labels(test), model.score_many(test))


def run():
    sets = list(map(Records, LARGE))
    table(
        "Recall at 1 for unseen queries",
        ["Set", "TF-IDF", "Index"],
        ([r.name, *recalls(r)] for r in sets),
    )
    with tempfile.TemporaryDirectory() as folder:
        header = ["Set", "TF-IDF", "`link`", "`--one-to-one`"]
        table(
            "F1 over the whole of both tables",
            header,
            ([r.name, *linked(r, Path(folder))] for r in sets),
        )
    rows = (
        [
            r.name,
            *(
                float(np.mean([labelled(r, s, chooses) for s in range(5)]))
                for chooses in (False, True)
            ),
        ]
        for r in sets
    )
    table("Average precision from 300 labels", ["Set", "At random", "Suggested"], rows)
