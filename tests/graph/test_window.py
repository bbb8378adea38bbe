from datetime import datetime, timedelta

import numpy as np
import pytest
from helpers import make_blobs, make_pairs, make_records
from river import preprocessing
from sklearn.metrics import adjusted_rand_score

from streamsim import FactoredGCosLA, GCosLA, KNNClassifier, RSGraph, RSWindow


def fed(window, records):
    for record in records:
        window.learn_one(record, record["label"], t=record.get("t"))
    return window


def feed_places(window, places, n=300, seed=0):
    """Pairs of items scattered around some places, similar when they are from the same one."""
    random, places = np.random.default_rng(seed), np.array(places, float)
    for a, b in random.integers(len(places), size=(n, 2)):
        x, z = places[[a, b]] + random.normal(0, 0.25, (2, places.shape[1]))
        window.learn_one((x, z), a == b)
    return window.take_snapshot()


def test_a_snapshot_is_the_graph_of_the_last_items_under_the_current_map():
    records = make_records(700, ids=True)
    window = fed(RSWindow(GCosLA(scale="standard"), 61, snapshot_every=350), records)
    items = [record[side] for record in records for side in ("left", "right")][-61:]
    snapshot, points = window.snapshot, window.learner.embed(items)
    assert (snapshot.number, snapshot.learned, snapshot.ids[0], snapshot.ids[-1]) == (
        2,
        700,
        "r669",
        "r699",
    )
    np.testing.assert_allclose(
        snapshot.similarity.toarray(), RSGraph.build(points).similarity.toarray(), atol=1e-9
    )
    expected = np.take_along_axis(points @ points.T, snapshot.neighbors, axis=1)
    np.testing.assert_allclose(snapshot.neighbor_similarities, expected, atol=1e-6)


@pytest.mark.parametrize("metric", ["cosine", "forest"])
def test_snapshots_never_change_what_is_learned(metric):
    left, right, y = make_pairs(300)
    alone, window = GCosLA(), RSWindow(GCosLA(), 100, 70, graph_metric=metric)
    for model in alone, window:
        model.learn_many((left, right), y)
    assert (window.snapshot.number, window.learner._model.fingerprint()) == (
        4,
        alone._model.fingerprint(),
    )


def test_a_window_by_event_time_drops_the_old_and_the_late():
    start, records = datetime(2026, 1, 1), make_records(6, ids=True)
    for record, seconds in zip(records, [0, 50, 100, 10, 120, 61], strict=True):
        record["t"] = start + timedelta(seconds=seconds)
    window = fed(RSWindow(GCosLA(), window_time=60), records)
    assert window.take_snapshot().ids.tolist() == ["l2", "r2", "l4", "r4", "l5", "r5"]
    with pytest.raises(ValueError, match="no event time"):
        window.learn_one(records[0], True)


def test_an_item_seen_twice_is_one_node_and_equal_vectors_are_one_point():
    window = RSWindow(GCosLA(), n_neighbors=2)
    for i in range(20):
        window.learn_one({"left": [1, 1], "right": [i, 1 - i], "left_id": f"copy{i}"}, False)
        window.learn_one({"left": [5, i], "right": [i, 1 - i], "left_id": "moving"}, False)
    snapshot = window.take_snapshot()
    copies = np.char.startswith(snapshot.ids, "copy")
    assert (len(snapshot.ids), copies.sum()) == (41, 20)
    assert len(set(snapshot.stands_for[copies])) == len(set(snapshot.clusters[copies])) == 1
    assert snapshot.similarity[copies][:, ~copies].nnz  # The copies are no closed clique.


@pytest.mark.parametrize("metric", ["cosine", "forest"])
@pytest.mark.parametrize("learner", [GCosLA(), FactoredGCosLA(rank=2, scale="standard")], ids=str)
@pytest.mark.parametrize(
    ("pairs", "nodes"),
    [
        ([], 0),
        ([([1, 2], [2, 1])], 2),
        ([([1, 1], [1, 1])] * 50, 1),
        ([([0, 0], [0, 0])], 1),
        ([({}, {})], 1),
    ],
    ids=["empty", "tiny", "duplicates", "zero", "featureless"],
)
def test_degenerate_windows(learner, pairs, nodes, metric):
    window = RSWindow(learner.clone(), n_clusters=3, graph_metric=metric)
    for pair in pairs:
        window.learn_one(pair, False)
    for _ in range(2):
        snapshot = window.take_snapshot()
        assert snapshot.similarity.shape == (nodes, nodes)
        assert len(set(snapshot.clusters)) == nodes


def test_cluster_ids_last_and_events_are_recorded():
    a, b, c, d = 6 * np.eye(4)
    window = RSWindow(GCosLA(max_step=1e-6), 600, snapshot_every=0)
    assert window.cluster_one(a) is None
    assert feed_places(window, [a, b, c]).events == []
    ids = [window.cluster_one(place) for place in (a, b, c)]
    assert sorted(ids) == [0, 1, 2]
    assert feed_places(window, [c, a, b], seed=1).events == []
    assert [window.cluster_one(place) for place in (a, b, c)] == ids
    assert feed_places(window, [a, b, d], seed=2).events == [
        {"kind": "death", "from": [ids[2]], "to": []},
        {"kind": "birth", "from": [], "to": [3]},
    ]
    window.n_clusters = 2
    (merge,) = feed_places(window, [a, b, d], seed=3).events
    window.n_clusters = 3
    (split,) = feed_places(window, [a, b, d], seed=4).events
    assert (merge["kind"], len(merge["from"]), split["kind"], split["from"]) == (
        "merge",
        2,
        "split",
        merge["to"],
    )
    assert 4 in split["to"]  # An id is never used again.


@pytest.mark.parametrize("metric", ["cosine", "forest"])
def test_a_window_of_labelled_items(metric):
    rows, classes = make_blobs(150)
    window = RSWindow(KNNClassifier(), snapshot_every=150, graph_metric=metric)
    for i, (x, y) in enumerate(zip(rows, classes, strict=True)):
        window.learn_one(x, f"class {y}", id=i)
    assert adjusted_rand_score(window.snapshot.clusters, window.snapshot.classes) == 1
    assert (window.snapshot.ids[7], window.predict_one(rows[1])) == ("7", "class 1")


def test_overlapping_classes_are_not_cut_into_many_clusters():
    rows, classes = make_blobs(4000, 2, spread=4)
    window = RSWindow(GCosLA())
    pairs = np.random.default_rng(0).permutation(4000).reshape(-1, 2)
    window.learn_many(rows[pairs], classes[pairs[:, 0]] == classes[pairs[:, 1]])
    assert len(set(window.take_snapshot().clusters)) <= 4


def test_a_pipeline_of_single_items_is_refused():
    with pytest.raises(TypeError, match="takes a pair learner"):
        RSWindow(preprocessing.StandardScaler() | KNNClassifier())
