"""With no settings, each learner is right on the data that people have."""

import zlib
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import (
    accuracy,
    auc,
    labels_of,
    make_bags,
    make_measurements,
    taught,
    with_items,
)
from river import evaluate, metrics
from sklearn.datasets import load_wine

from streamsim import (
    BatchGCosLA,
    FactoredGCosLA,
    GCosLA,
    KernelGCosLA,
    KNNClassifier,
    Matcher,
    RSWindow,
    TextGCosLA,
    load,
    save,
)

LEARNERS = {
    "gcosla": GCosLA,
    "factored": FactoredGCosLA,
    "low rank": partial(FactoredGCosLA, rank=16),
    "kernel": KernelGCosLA,
    "matcher": Matcher,
}
each_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
MEASURED, UNSEEN = make_measurements(3000), make_measurements(1000, seed=1)


def noise(item, salt):
    """A number in [0, 1) that an item always gets, and that says nothing about it."""
    return zlib.crc32(repr((item, salt)).encode()) / 2**32


BAGS = {
    "presence": lambda bag: dict.fromkeys(bag, 1),
    "counts": dict,
    "tf-idf": lambda bag: {w: n * (0.1 + 0.2 * noise(w, 0)) for w, n in bag.items()},
    "dense": lambda bag: [bag.get(f"w{n}", 0) for n in range(200)],
    "with a price": lambda bag: bag | {"price": 100 + 900 * noise(bag, 0)},
}


@each_learner
def test_features_in_their_own_units(learner):
    assert auc(taught(learner(), MEASURED), UNSEEN) > 0.92


@each_learner
def test_measurements_with_gaps_are_not_taken_for_a_bag(learner):
    gappy = with_items(lambda x: {k: v for k, v in x.items() if noise(x, k) > 0.2}, MEASURED)
    whole = [record for record in gappy if record["left"] and record["right"]]
    assert auc(taught(learner(), whole), UNSEEN) > 0.9


def test_wines():
    X, classes = load_wine(return_X_y=True)
    i, j = 2 * np.random.default_rng(0).integers(len(X) // 2, size=(2, 2000))
    model = taught(GCosLA(), (X[i], X[j]), classes[i] == classes[j])
    assert auc(model, (X[i + 1], X[j + 1]), classes[i + 1] == classes[j + 1]) > 0.95


@each_learner
@pytest.mark.parametrize("form", BAGS.values(), ids=BAGS)
def test_bags_of_words(learner, form):
    records = with_items(form, make_bags(1800))
    model = taught(learner(), records[:1500])
    assert auc(model, records[1500:]) > 0.98
    assert accuracy(model, records[1500:]) > 0.93


@pytest.mark.parametrize(
    "stream",
    [
        [(r["left"], r["left"]["ratio"] > 0.5) for r in MEASURED[:1500]],
        [(r["left"], int(max(r["left"], key=r["left"].get)[1:]) < 100) for r in make_bags(1500)],
    ],
    ids=["units", "bags"],
)
def test_nearest_neighbours(stream):
    assert evaluate.progressive_val_score(stream, KNNClassifier(), metrics.Accuracy()).get() > 0.88


def test_the_batch_learner_scales_too():
    X = pd.DataFrame([record["left"] for record in MEASURED[:800]]).to_numpy()
    assert BatchGCosLA().fit(X[:500], X[:500, 0] > 0.5).score(X[500:], X[500:, 0] > 0.5) > 0.9


@pytest.mark.parametrize("written", [str, " {:.6e} ".format, "{:+.4f}".format])
def test_decimals_that_come_as_strings_are_numbers(written):
    train, test = (
        with_items(lambda x: {k: written(v) for k, v in x.items()}, r) for r in (MEASURED, UNSEEN)
    )
    model = taught(Matcher(), train)
    assert auc(model, test) == pytest.approx(auc(taught(Matcher(), MEASURED), UNSEEN), abs=0.005)
    assert model.score_many(test) == pytest.approx(model.score_many(UNSEEN), abs=1e-3)


@pytest.mark.parametrize("learner", [Matcher, TextGCosLA])
@pytest.mark.parametrize("length", [1400, 20_000])
@pytest.mark.parametrize("shared", ["start", "end"])
def test_a_long_text_counts_from_end_to_end(learner, length, shared):
    letters = np.random.default_rng(0).choice(list("bdfgklmnprstvzaeiou"), (3, length, 8))
    terms, *own = (" ".join(map("".join, words)) for words in letters)
    x, z = (f"{terms} {text}" if shared == "start" else f"{text} {terms}" for text in own)
    assert 0.3 < learner().similarity(x, z) < 0.9
    assert learner().similarity(x, x) == pytest.approx(1)


@each_learner
def test_pairs_that_are_sorted_by_label(learner):
    model = taught(learner(), sorted(MEASURED, key=lambda record: -record["label"]))
    assert accuracy(model, UNSEEN) > accuracy(taught(learner(), MEASURED), UNSEEN) - 0.02


@each_learner
def test_thumbs_on_a_search_improve_it(learner):
    random = np.random.default_rng(0)
    topics = random.normal(size=(30, 64))
    documents = topics[random.integers(30, size=1500)] + 0.35 * random.normal(size=(1500, 64))
    queries = documents + np.where(np.arange(64) < 12, 1.2, 0.45) * random.normal(size=(1500, 64))

    def ranked(embed):
        found = embed(documents)
        return np.argsort(-embed(queries) @ (found / np.linalg.norm(found, axis=1)[:, None]).T)

    raw = ranked(np.asarray)
    asked, shown = np.repeat(np.arange(900), 5), raw[:900, :5].ravel()
    model = taught(learner(), (queries[asked], documents[shown]), asked == shown)
    before, after = (
        np.mean(r[900:, 0] == np.arange(900, 1500)) for r in (raw, ranked(model.embed))
    )
    assert after > before + 0.01


@pytest.mark.parametrize(
    "model", [GCosLA(), Matcher(), RSWindow(FactoredGCosLA(), 50, 2000)], ids=str
)
def test_predictions_are_in_the_labels_that_were_taught(model, tmp_path):
    def scored(model, no):
        stream = [(record, 1 if record["label"] else no) for record in MEASURED[:1000]]
        return evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get()

    signed = model.clone()
    assert scored(signed, -1) == pytest.approx(scored(model.clone(), False), abs=0.003)
    save(signed, tmp_path / "model")
    assert {load(tmp_path / "model").predict_one(record) for record in UNSEEN[:20]} == {-1, 1}
    assert set(signed.predict_proba_one(UNSEEN[0])) == {-1, 1}


def test_many_predictions_are_in_those_labels_too():
    model = taught(GCosLA(), MEASURED, np.where(labels_of(MEASURED), 1, -1))
    assert np.mean(model.predict_many(UNSEEN) == np.where(labels_of(UNSEEN), 1, -1)) > 0.8


@each_learner
def test_arrays_whose_order_is_ambiguous_are_refused(learner):
    frames = tuple(pd.DataFrame([r[side] for r in MEASURED[:300]]) for side in ("left", "right"))
    model = taught(learner(), frames, labels := labels_of(MEASURED[:300]))
    before, arrays = model.score_many(frames), tuple(frame.to_numpy() for frame in frames)
    for use in (
        lambda: model.predict_proba_many(arrays),
        lambda: model.learn_many(arrays, labels),
        lambda: model.similarity(arrays[0][0], arrays[1][0]),
        lambda: model.embed(arrays[0]),
    ):
        with pytest.raises(ValueError, match="which value is which"):
            use()
    assert model.score_many(frames).tolist() == before.tolist()


@each_learner
@pytest.mark.parametrize("respelled", [str.title, str.upper, " {} ".format])
def test_a_name_may_be_spelled_another_way(learner, respelled):
    model = taught(learner(), MEASURED[:500])
    other = with_items(lambda x: {respelled(k): v for k, v in x.items()}, UNSEEN[:100])
    assert model.score_many(other) == pytest.approx(model.score_many(UNSEEN[:100]))
    assert model.score_one(other[0]) == pytest.approx(model.score_one(UNSEEN[0]))
    assert taught(model, other).features == ("height", "income", "ratio")
