"""Better text search from match and no-match feedback, without retraining the encoder.

    pip install sentence-transformers faiss-cpu
    python examples/text_search.py [train.csv test.csv]

Each file has the columns left (a query), right (a result) and label (1 for a match). Without files,
a made-up product catalogue stands in. Every distinct `right` text is searched.
"""

import csv
import gzip
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import faiss
import numpy as np
from sentence_transformers import SentenceTransformer

from streamsim import FactoredGCosLA, save


def read(path):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        return [(row["left"], row["right"], row["label"] == "1") for row in csv.DictReader(file)]


def made_up():
    """Queries and listings that name a product, each among words that don't matter."""
    chance = random.Random(0)
    colours = "red", "blue", "green", "black", "white", "grey"
    materials = "steel", "oak", "plastic", "glass", "bamboo"
    things = (
        "lamp",
        "chair",
        "segment",
        "kettle",
        "desk",
        "mirror",
        "vase",
        "clock",
        "stool",
        "tray",
    )
    products = list(itertools.product(colours, materials, things))
    wishes = ["a birthday gift for my sister", "for the new office", "cheap, by Friday"]
    pitches = ["Summer sale, free shipping", "Five-star reviews", "Clearance, last few in stock"]
    listing = {product: f"{chance.choice(pitches)}: {' '.join(product)}" for product in products}
    pairs = []
    for wanted in chance.sample(products, len(products)):
        query = f"{wanted[2]} in {wanted[0]} {wanted[1]}, {chance.choice(wishes)}"
        pairs += [
            (query, listing[shown], shown == wanted)
            for shown in (wanted, *chance.sample(products, 3))
        ]
    return pairs[:800], pairs[800:]


train, test = map(read, sys.argv[1:]) if sys.argv[1:] else made_up()
catalogue = sorted({right for _, right, _ in train + test})
texts = sorted({text for pair in train + test for text in pair[:2]})
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
vector = dict(zip(texts, encoder.encode(texts), strict=True))


def vectors(some_texts):
    return np.array([vector[text] for text in some_texts])


def search(queries, transform, count):
    """The catalogue's best entries for each query, by plain cosine after the transform."""
    entries, asked = (
        np.ascontiguousarray(transform(vectors(t)), "float32") for t in (catalogue, queries)
    )
    faiss.normalize_L2(entries)
    index = faiss.IndexFlatIP(entries.shape[1])
    index.add(entries)
    return [[catalogue[i] for i in row] for row in index.search(asked, count)[1]]


def report(name, transform):
    queries, answers = zip(*((left, right) for left, right, label in test if label), strict=True)
    found = list(zip(answers, search(queries, transform, 5), strict=True))
    recalls = (np.mean([answer in results[:k] for answer, results in found]) for k in (1, 5))
    print("{:32} recall@1 {:.3f}   recall@5 {:.3f}".format(name, *recalls))


def exported(model):
    """The learned map as a vector store would use it: from the file, with no streamsim."""
    with tempfile.TemporaryDirectory() as folder:
        saved, output = Path(folder, "model"), Path(folder, "transform.npz")
        save(model, saved)
        subprocess.run(
            [sys.executable, "-m", "streamsim", "export", saved, "-o", output],
            check=True,
            capture_output=True,
        )
        with np.load(output) as file:
            weight, bias = file["weight"], file["bias"]
    return lambda X: X @ weight.T + bias


def learn(model, pairs):
    for left, right, label in pairs:
        model.learn_one((vector[left], vector[right]), label)
    return model


seen = vectors(text for pair in train for text in pair[:2])
report("raw", lambda X: X)
report("standardised", lambda X: (X - seen.mean(axis=0)) / (seen.std(axis=0) + 1e-9))
model = learn(FactoredGCosLA(), train)
report("learned", exported(model))

# The negatives that teach most are the wrong results that the search itself ranks highest.
matches = [(left, right) for left, right, label in train if label]
for (query, answer), results in zip(
    matches, search([q for q, _ in matches], model.embed, 4), strict=True
):
    for wrong in [result for result in results if (query, result) not in matches][:2]:
        learn(model, [(query, wrong, False), (query, answer, True)])
report("and from its own wrong results", exported(model))
