"""The matcher on raw records, beside what a user would otherwise pick."""

import re

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from rapidfuzz import fuzz, process
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve

from streamsim import Matcher, TextGCosLA, merge
from streamsim._feeding import batches
from streamsim._kernels.learning.pair_loop import COSINE
from streamsim._learners.base import trainer_of
from streamsim._metrics.splits import split_pairs
from streamsim.connectors import iter_file

from . import common
from .common import seconds, table

# F1 on the same splits: Magellan from Mudgal et al. (2018), and Ditto from Li et al. (2020).
PUBLISHED = {
    "abt-buy": ("43.6", "89.3"),
    "amazon-google": ("49.1", "75.6"),
    "walmart-amazon": ("71.9", "86.8"),
    "dblp-acm": ("98.4", "99.0"),
    "itunes-amazon": ("", ""),
    "beer": ("", ""),
}
LARGE = list(PUBLISHED)[:4]


def record_set(name):
    """The training, validation and test pairs, read as the command line reads them."""
    folder = common.DATA / "records" / name
    files = (folder / f"{part}.csv.gz" for part in ("train", "valid", "test"))
    return [[pair | {"label": y} for pair, y in iter_file(file, text=True)] for file in files]


def labels(pairs):
    return np.array([pair["label"] for pair in pairs])


def whole(item):
    return " ".join(map(str, item.values()))


def sides(pairs, read=whole):
    return [[read(pair[side]) for pair in pairs] for side in ("left", "right")]


def tf_idf(train, read=whole, **options):
    vectorizer = TfidfVectorizer(**(options or {"analyzer": "char_wb", "ngram_range": (3, 3)}))
    vectorizer.fit(["nothing", *set().union(*sides(train, read))])

    def score(pairs):
        left, right = map(vectorizer.transform, sides(pairs, read))
        return np.asarray(left.multiply(right).sum(axis=1)).ravel()

    return score


def words(text):
    """Without case or punctuation, so that X-200 is x200."""
    return re.sub(r"[^\w\s]|_", "", text.lower()).split()


def best_tf_idf(train):
    """The matcher's own untrained view, which beats scikit-learn's TF-IDF of words or 3-grams."""
    (counter := TextGCosLA()).learn_many(train, labels(train))
    return lambda pairs: batches.scores(trainer_of(counter), pairs)[:, COSINE]


def word_logistic(train, valid):
    """A weight for each word that both sides have, and for each that one has, beside TF-IDF."""
    cosine = best_tf_idf(train)
    vectorizer = CountVectorizer(analyzer=words, binary=True).fit(set().union(*sides(train)))

    def features(pairs):
        left, right = map(vectorizer.transform, sides(pairs))
        parts = [left.multiply(right), abs(left - right), 30 * cosine(pairs)[:, None]]
        return sparse.hstack(parts).tocsr()

    X, held = features(train), features(valid)
    fits = (LogisticRegression(C=C, max_iter=3000).fit(X, labels(train)) for C in (0.1, 0.3, 1, 3))
    best = max(
        fits, key=lambda m: average_precision_score(labels(valid), m.decision_function(held))
    )
    return lambda pairs: best.predict_proba(features(pairs))[:, 1]


def string_similarities(train):
    """For the whole record and each field: two TF-IDFs, three edit ratios and a number's gap."""
    fields = sorted({name for pair in train for name in pair["left"] | pair["right"]})
    readers = [whole, *(lambda item, name=name: str(item.get(name, "")).lower() for name in fields)]
    cosines = [
        tf_idf(train, read, **o) for read in readers for o in ({}, {"token_pattern": r"\w+"})
    ] + [best_tf_idf(train)]

    def features(pairs):
        columns = [cosine(pairs) for cosine in cosines]
        for texts in (sides(pairs, read) for read in readers):
            ratios = fuzz.ratio, fuzz.token_set_ratio, fuzz.partial_ratio
            columns += [process.cpdist(*texts, scorer=ratio) for ratio in ratios]
            x, z = (pd.to_numeric(pd.Series(side), errors="coerce").to_numpy() for side in texts)
            columns.append(np.nan_to_num(abs(x - z) / (abs(x) + abs(z) + 1e-9), nan=-1))
            columns.append([bool(a and b) for a, b in zip(*texts, strict=True)])
        return np.column_stack(columns)

    return features


def scorers(train, valid):
    features, y = string_similarities(train), labels(train)
    trees = LGBMClassifier(n_estimators=400, learning_rate=0.05, verbose=-1).fit(features(train), y)
    yield best_tf_idf(train)
    yield word_logistic(train, valid)
    yield lambda pairs: trees.predict_proba(features(pairs))[:, 1]
    for model in TextGCosLA(), Matcher():
        model.learn_many(train, y)
        yield lambda pairs, model=model: model.predict_proba_many(pairs)[True]


def f1(y, called):
    return 200 * (y & called).sum(axis=-1) / (y.sum(axis=-1) + called.sum(axis=-1))


def compared(train, valid, test):
    """Average precision, and F1 at the threshold that is best on the validation pairs.

    Then the matcher's F1 at 0.5, and the 95% interval of its lead over the best of the rivals.
    """
    y, calls = labels(test), []
    for score in scorers(train, valid):
        precision, recall, thresholds = precision_recall_curve(labels(valid), score(valid))
        threshold = thresholds[(precision * recall / (precision + recall + 1e-12))[:-1].argmax()]
        calls.append((scores := score(test)) >= threshold)
        yield f"{average_precision_score(y, scores):.3f} / {f1(y, calls[-1]):.1f}"
    yield f"{f1(y, scores > 0.5):.1f}"
    rival = max(calls[:3], key=lambda called: f1(y, called))
    drawn = np.random.default_rng(0).integers(len(y), size=(1000, len(y)))
    leads = f1(y[drawn], calls[-1][drawn]) - f1(y[drawn], rival[drawn])
    yield "{:+.1f} to {:+.1f}".format(*np.percentile(leads, [2.5, 97.5]))


def without_shared_records(parts):
    pairs = [pair for part in parts for pair in part]
    ids = np.unique([[pair["left_id"], pair["right_id"]] for pair in pairs], return_inverse=True)[1]
    rows = np.column_stack([ids.reshape(-1, 2), labels(pairs)])
    rest, test = split_pairs(rows, np.random.default_rng(0))
    train, valid = np.split(rest, [len(rest) * 4 // 5])
    return [[pairs[i] for i in part] for part in (train, valid, test)]


def merged(train, test):
    shards, one = [Matcher() for _ in range(4)], Matcher()
    for i, shard in enumerate(shards):
        shard.learn_many(train[i::4], labels(train[i::4]))
    one.learn_many(train, labels(train))
    *each, together, alone = (
        average_precision_score(labels(test), model.score_many(test))
        for model in (*shards, merge(shards), one)
    )
    return max(each), together, alone


def speed(train):
    (left, right), y = sides(train), labels(train)
    hasher = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    works = {
        "`HashingVectorizer`, vectorising only": lambda: hasher.transform(left + right),
        "`Matcher.learn_many`, on the same strings": lambda: Matcher().learn_many((left, right), y),
        "`Matcher.learn_many`, on the fields": lambda: Matcher().learn_many(train, y),
        "String similarities and LightGBM": lambda: LGBMClassifier(
            n_estimators=400, verbose=-1
        ).fit(string_similarities(train)(train), y),
    }
    times = {name: seconds(work, repeats=3) for name, work in works.items()}
    base = next(iter(times.values()))
    return [(name, f"{len(y) / time:,.0f}", f"{base / time:.2f}×") for name, time in times.items()]


def run():
    sets = {name: record_set(name) for name in PUBLISHED}
    header = ["Set", "TF-IDF", "Words", "LightGBM", "TextGCosLA", "Matcher", "At 0.5", "Lead"]
    rows = ([name, *compared(*parts), *PUBLISHED[name]] for name, parts in sets.items())
    table("Average precision / F1 on the published splits", [*header, "Magellan", "Ditto"], rows)
    unshared = {name: without_shared_records(sets[name]) for name in LARGE}
    rows = (
        [n, *compared(*parts), f"{labels(parts[2]).mean():.0%}"] for n, parts in unshared.items()
    )
    table("The same, with no test record in training", [*header, "Matches"], rows)
    rows = ([name, *merged(sets[name][0], sets[name][2])] for name in LARGE)
    table("Average precision of four shards", ["Set", "Best shard", "Merged", "One learner"], rows)
    table(
        "Abt-Buy's training pairs", ["Work", "Pairs a second", "Ratio"], speed(sets["abt-buy"][0])
    )
