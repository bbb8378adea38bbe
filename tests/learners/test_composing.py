"""Learners, pipelines, windows, indexes and River's own tools fit together."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import flat, labels_of, make_blobs, make_records, taught
from river import (
    anomaly,
    cluster,
    compose,
    drift,
    ensemble,
    evaluate,
    imblearn,
    metrics,
    model_selection,
    preprocessing,
    stats,
)
from sklearn.metrics import adjusted_rand_score

from streamsim import BothSides, Embedder, FactoredGCosLA, GCosLA, Index, KernelGCosLA, RSWindow

RECORDS = make_records(600, ids=True)
ITEMS = [record["left"] for record in RECORDS[:50]]
A, B, C = ITEMS[:3]


def tripled(item):
    return {name: 3 * value for name, value in item.items() if name != "d"}


WRAPPERS = {
    "pipeline": lambda learner: BothSides(tripled) | learner,
    "window of a pipeline": lambda learner: RSWindow(BothSides(tripled) | learner, 100, 200),
    "pipeline to a window": lambda learner: BothSides(tripled) | RSWindow(learner, 100, 200),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapper_does_what_its_learner_does_with_transformed_items(name):
    wrapper, alone = taught(WRAPPERS[name](GCosLA()), RECORDS), GCosLA()
    for record in RECORDS:
        alone.learn_one((tripled(record["left"]), tripled(record["right"])), record["label"])
    a, b, c, *rest = map(tripled, ITEMS)
    wrapper.learn_ranking(A, B, [C])
    alone.learn_ranking(a, b, [c])
    for own in wrapper, pickle.loads(pickle.dumps(wrapper)):
        assert own.features == alone.features
        assert own.similarity(A, B) == own.score_one((A, B)) == alone.similarity(a, b)
        assert own.embed(ITEMS[3:]).tolist() == alone.embed(rest).tolist()
        assert own.similarities(A, ITEMS[3:]).tolist() == alone.similarities(a, rest).tolist()
        assert own.predict_proba_many([(A, B)])[True] == alone.predict_proba_one((a, b))[True]


def test_a_window_of_a_pipeline_names_and_clusters_raw_items():
    window = taught(WRAPPERS["window of a pipeline"](GCosLA()), RECORDS)
    clusters = dict(zip(window.snapshot.ids, window.snapshot.clusters, strict=True))
    same = [window.cluster_one(r["left"]) == clusters[r["left_id"]] for r in RECORDS[-40:]]
    assert np.mean(same) > 0.8


def test_an_index_follows_a_pipeline_whose_scaler_goes_on_learning():
    model = taught(BothSides(preprocessing.StandardScaler()) | FactoredGCosLA(), RECORDS[:10])
    (index := Index(model)).add(range(50), ITEMS)
    index.remove([0])
    for records in RECORDS[10:500], RECORDS[500:505]:
        similarities = taught(model, records).similarities(A, ITEMS[1:])
        for own in index, pickle.loads(pickle.dumps(index)):
            names, found, _ = zip(*own.search(A, 5), strict=True)
            assert list(names) == (1 + np.argsort(-similarities)[:5]).tolist()
            assert found == pytest.approx(np.sort(similarities)[::-1][:5])


@pytest.mark.parametrize("wrap", [lambda own: own, RSWindow, WRAPPERS["pipeline"]])
def test_a_learned_space_feeds_a_clusterer_and_an_anomaly_detector(wrap):
    space = taught(wrap(GCosLA()), RECORDS)
    before, items = space.similarity(A, B), [record["right"] for record in RECORDS]
    clusterer, detector = space | cluster.KMeans(2, 0.05, seed=1), space | anomaly.OneClassSVM()
    for item in items:
        clusterer.learn_one(item)
        detector.learn_one(item)
    sides = [item["a"] > 0 for item in items]
    assert adjusted_rand_score(sides, list(map(clusterer.predict_one, items))) > 0.7
    assert len(set(map(detector.score_one, items))) > 500
    assert space.similarity(A, B) == before


def test_an_embedder_with_no_labels_scales_for_a_clusterer():
    points, classes = make_blobs(600)
    items = [dict(enumerate(point)) for point in (points * [1, 100, 1e4, 0.01] + 50).tolist()]
    model = Embedder() | cluster.KMeans(3, 0.1, seed=0)
    for item in items:
        model.learn_one(item)
    assert adjusted_rand_score(classes, list(map(model.predict_one, items))) > 0.5


def test_an_embedder_learns_which_feature_a_numeric_target_follows():
    model = Embedder()
    for record in RECORDS:
        model.learn_one(record["left"], 50 + 9 * record["left"]["c"])
        model = pickle.loads(pickle.dumps(model)) if record is RECORDS[300] else model
    weights = dict(zip(model.features, model.matrix.diagonal(), strict=False))
    assert weights.pop("c") > 3 * max(weights.values())


@pytest.mark.parametrize(
    ("transformer", "expected"),
    [
        (preprocessing.StatImputer(("p", stats.Mean())), {"p": 3, "q": 1}),
        (preprocessing.PreviousImputer(), {"p": 4, "q": 1}),
        (compose.Select("p"), {"p": None}),
        (preprocessing.MaxAbsScaler(), {"q": 0.5}),
    ],
    ids=str,
)
def test_none_reaches_a_transformer_that_takes_it(transformer, expected):
    (sides := BothSides(transformer)).learn_one(({"p": 2.0, "q": 1.0}, {"p": 4.0, "q": 2.0}))
    assert sides.transform_one(({"p": None, "q": 1.0}, {"p": 1.0, "q": 1.0}))["left"] == expected


@pytest.mark.parametrize("wrap", [lambda own: own, RSWindow, WRAPPERS["pipeline"]])
def test_answers_about_a_frame_have_its_index(wrap):
    model = taught(wrap(GCosLA()), RECORDS)
    frame = pd.DataFrame(map(flat, RECORDS[:3]), index=[7, 5, 9]).drop(columns="label")
    expected = [model.predict_proba_one(record) for record in RECORDS[:3]]
    pd.testing.assert_frame_equal(
        model.predict_proba_many(frame), pd.DataFrame(expected, [7, 5, 9])
    )
    predicted = pd.Series(map(model.predict_one, RECORDS[:3]), [7, 5, 9])
    pd.testing.assert_series_equal(model.predict_many(frame), predicted)


def test_x_and_x2_are_a_pair_and_other_triples_are_told_what_to_write():
    model = taught(GCosLA(), RECORDS)
    assert model.score_one({"x": A, "x2": B}) == model.similarity(A, B)
    for arguments in (A, B, True), (A, B, False), ([1, 2], [3, 4], True), [(A, B, True)]:
        with pytest.raises(ValueError, match=r"write learn_one\(\(x, x2\), y\)"):
            model.learn_one(*arguments)


def test_a_setting_that_is_assigned_takes_effect_or_is_refused():
    (model := GCosLA()).margin = 0.01
    expected = taught(GCosLA(margin=0.01), RECORDS).matrix
    assert taught(model, RECORDS).matrix.tolist() == expected.tolist()
    for owner, name, value, fault in [
        (model, "margin", 7, ValueError),
        (model, "scale", "none", AttributeError),
        (KernelGCosLA(), "landmarks", 9, AttributeError),
        (RSWindow(model), "window_size", 9, AttributeError),
        (RSWindow(model), "n_neighbors", 0, ValueError),
    ]:
        with pytest.raises(fault, match=name):
            setattr(owner, name, value)
        assert getattr(owner, name) != value


TOOLS = {
    "bagging": lambda: ensemble.BaggingClassifier(GCosLA(), 3, seed=0),
    "voting": lambda: ensemble.VotingClassifier([GCosLA(), FactoredGCosLA(), KernelGCosLA()]),
    "halving": lambda: model_selection.SuccessiveHalvingClassifier(
        [GCosLA(), FactoredGCosLA()], metrics.Accuracy(), 600
    ),
    "sampling": lambda: imblearn.RandomUnderSampler(GCosLA(), {False: 0.5, True: 0.5}, seed=0),
    "retraining": lambda: drift.DriftRetrainingClassifier(GCosLA()),
}


@pytest.mark.parametrize("name", TOOLS)
def test_rivers_tools_take_a_pair_learner(name):
    stream = zip(RECORDS, labels_of(RECORDS).tolist(), strict=True)
    assert evaluate.progressive_val_score(stream, TOOLS[name](), metrics.Accuracy()).get() > 0.75
