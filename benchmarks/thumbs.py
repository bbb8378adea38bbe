"""Learning from thumbs up and down on a search's top five."""

import numpy as np

from streamsim import FactoredGCosLA, GCosLA, KernelGCosLA, Matcher
from streamsim._models.matrices.affine_map import unit_rows

from .clicks import embeddings
from .common import table

LEARNERS = GCosLA, FactoredGCosLA, KernelGCosLA, Matcher
SHOWN, SEEDS = 5, 5


def catalogue(noise):
    """Documents on 30 topics, and a query for each that differs by so much in each feature."""

    def drawn(random):
        topics = random.normal(size=(30, len(noise)))
        documents = topics[random.integers(30, size=1500)]
        documents += 0.35 * random.normal(size=documents.shape)
        queries = documents + noise * random.normal(size=documents.shape)
        return queries, documents, np.eye(1500, dtype=bool)

    return drawn


def real(name):
    left, right, matches = embeddings(name)
    asked = sorted({a for a, _ in matches})
    answers = np.array([[(a, b) in matches for b in right] for a in asked])
    queries, documents = np.array([left[a] for a in asked]), np.array(list(right.values()))

    def drawn(random):
        order = random.permutation(len(asked))
        return queries[order], documents, answers[order]

    return drawn


def recalls(queries, documents, answers):
    """Raw cosine's and each learner's. The first 60% of the queries get thumbs."""
    count = len(queries) * 3 // 5

    def ranked(embed):
        return np.argsort(-unit_rows(embed(queries)) @ unit_rows(embed(documents)).T)

    raw = ranked(np.asarray)
    asked, shown = np.repeat(np.arange(count), SHOWN), raw[:count, :SHOWN].ravel()
    rankings = [raw]
    for model in (learner() for learner in LEARNERS):
        model.learn_many((queries[asked], documents[shown]), answers[asked, shown])
        rankings.append(ranked(model.embed))
    return [answers[np.arange(len(own)), own[:, 0]][count:].mean() for own in rankings]


def run():
    sets = {
        "Made up, 12 of 64 features noisy": catalogue(np.where(np.arange(64) < 12, 1.2, 0.45)),
        "Made up, 8 of 32 features noisy": catalogue(np.where(np.arange(32) < 8, 1.2, 0.45)),
        "Made up, all equally noisy": catalogue(np.full(64, 0.8)),
        "abt-buy": real("abt-buy"),
        "dblp-acm": real("dblp-acm"),
    }
    rows = (
        [name, *np.mean([recalls(*drawn(np.random.default_rng(n))) for n in range(SEEDS)], axis=0)]
        for name, drawn in sets.items()
    )
    header = ["Vectors", "Raw cosine", *(learner.__name__ for learner in LEARNERS)]
    table("Recall at 1 for unseen queries", header, rows)
