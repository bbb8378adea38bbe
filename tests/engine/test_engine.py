import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import make_pairs, make_records
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from streamsim import GCosLA
from streamsim._base import archive
from streamsim._base.settings import SETTINGS
from streamsim._engine import snapshot_queue
from streamsim._engine.engine import Engine
from streamsim._inputs.records import Record
from streamsim._metrics.prequential import PairMetrics
from streamsim._window.snapshot import snapshot_bytes


def mixed_stream(sides):
    """Labelled, unlabelled and bad records, with a feature that comes late."""
    records = []
    for i, record in enumerate(make_records(600)):
        items = record["left"] | ({"late": i / 100} if i > 200 and i % 3 else {}), record["right"]
        label = None if i % 7 == 0 else bool(record["label"])
        records.append(Record(items[:sides], label, (f"l{i % 90}", None)[:sides], float(i)))
    records[50], records[51] = "undecodable", Record(({"a": np.nan}, {})[:sides], True)
    return records


@pytest.mark.parametrize(
    "settings", [{}, {"rank": 2, "window_time": 30.0}, {"learner": "knn"}], ids=str
)
@given(cuts=st.sets(st.integers(1, 599), max_size=5))
def test_batching_and_restoring_change_nothing(settings, cuts):
    settings = settings | {"window": 41, "snapshot_every": 170}
    whole, parts = Engine(settings), Engine(settings)
    records, scores = mixed_stream(whole.trainer.sides), []
    expected = whole.apply(records)
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 600], strict=True):
        scores += [score for _, score in parts.apply(records[start:stop]).scored]
        parts = Engine.from_state(archive.from_bytes(archive.to_bytes(parts.state()), "memory"))
    assert snapshot_bytes(parts.finish()[-1]) == snapshot_bytes(whole.finish()[-1])
    assert parts.summary() == whole.summary()
    assert (whole.learned, whole.scored, whole.rejected) == (512, 86, 2)
    assert scores == [score for _, score in expected.scored]
    np.testing.assert_array_equal(parts.metrics.curve()[1], whole.metrics.curve()[1])


def test_learning_goes_on_while_a_snapshot_is_held_up(stand_in):
    settings, records = {"window": 41, "snapshot_every": 200}, mixed_stream(2)
    prompt = Engine(settings)
    expected = prompt.apply(records).snapshots + prompt.finish()
    released, take = threading.Event(), snapshot_queue.take_snapshot
    stand_in(snapshot_queue, "take_snapshot", lambda *a: released.wait(60) and take(*a))
    slow = Engine(settings)
    assert not slow.apply(records).snapshots
    checkpoint = archive.to_bytes(slow.state())
    released.set()
    resumed = Engine.from_state(archive.from_bytes(checkpoint, "memory"))
    assert (resumed.learned, resumed.counts()["snapshots"], len(expected)) == (512, 0, 3)
    for engine in slow, resumed:
        assert list(map(snapshot_bytes, engine.finish())) == list(map(snapshot_bytes, expected))


def test_other_threads_run_during_a_long_batch():
    """Or a worker with a wide model would miss its heartbeats."""
    left, right, labels = make_pairs(2000, p=300)
    records = list(map(Record, zip(left, right, strict=True), labels.tolist()))
    engine, counts = Engine({}), set()
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(engine.apply, records)
        while not learning.done():
            counts.add(engine.model.seen)
    assert engine.learned == 2000
    assert counts - {0, 2000}


def test_the_engine_learns_what_learn_one_learns():
    engine, model = Engine({}), GCosLA()
    for record in mixed_stream(2)[52:]:
        for _, score in engine.apply([record]).scored:
            assert score["similarity"] == model.score_one(record.items)
        if record.label is not None:
            model.learn_one(record.items, record.label)
    assert engine.model.fingerprint() == model._model.fingerprint()


def test_every_argument_of_a_learner_has_a_setting():
    declared = {setting.argument or setting.name for setting in SETTINGS}
    for name in "gcosla", "factored", "knn":
        engine = Engine({"learner": name})
        assert {*engine.model.params, *engine.window.params} <= declared


@pytest.mark.parametrize("crowding", [1, 1e-6])
def test_metrics_agree_with_scikit_learn(crowding):
    random, metrics = np.random.default_rng(0), PairMetrics()
    labels = random.random(100_123) < 0.2
    s = 1 - crowding * (1 - np.tanh(random.normal(labels, 1)))
    q = random.beta(1 + 2 * labels, 2)
    metrics.add(labels, np.column_stack([s, q, -s]))
    area = roc_auc_score(labels, s)
    expected = {
        "roc_auc": area,
        "cosine_roc_auc": 1 - area,
        "accuracy": ((q > 0.5) == labels).mean(),
    }
    assert metrics.summary() == pytest.approx(expected, abs=2e-4)
    row = metrics.by_threshold()[6]
    assert (row["precision"], row["recall"]) == (
        precision_score(labels, q > 0.7),
        recall_score(labels, q > 0.7),
    )
    counts, figures = metrics.curve()
    assert (len(counts), counts[-1]) == (200, 100_000)
    assert figures[:, 0].mean() == pytest.approx(area, abs=0.005)


def warnings_of(left, right, labels, **settings):
    records = [
        Record((x, z), y)
        for x, z, y in zip(left.tolist(), right.tolist(), labels.tolist(), strict=True)
    ]
    return Engine({"snapshot_every": 0, **settings}).apply(records).warnings


@pytest.mark.parametrize("kept", [1, 0.05])
def test_a_steady_stream_sets_off_no_alarm(kept):
    left, right, y = make_pairs(100_000)
    assert warnings_of(left, right, y & (np.random.default_rng(0).random(len(y)) < kept)) == []


def test_flipped_labels_set_off_the_log_loss_alarm():
    left, right, y = make_pairs(4500)
    y[4000:] ^= True
    assert warnings_of(left, right, y)[0].startswith("by record 4,250, the log-loss rose")


def test_falling_behind_cosine_sets_off_an_alarm():
    left, right, _ = make_pairs(3000, 10)
    y = np.einsum("ij,ij->i", left, right) > 0
    assert (
        "behind plain cosine"
        in warnings_of(left, right, y, max_step=50.0, margin=1.0, average="none")[0]
    )
