"""A model can be shared: with other threads, with a forked process, and as an export."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, cli, make_measurements, people, taught, write
from threadpoolctl import threadpool_info, threadpool_limits

import streamsim
from streamsim import Index, Matcher, RSWindow, dedupe, load, save
from streamsim._base import blas_threads
from streamsim._engine import holdout

pytestmark = pytest.mark.filterwarnings("ignore::streamsim._base.errors.DataWarning")


def growing(count, with_text):
    """Items that gain a feature every twenty pairs."""
    random = np.random.default_rng(0)
    for n in range(count):
        values = random.normal(size=(2, 2 + n // 20))
        items = [{f"f{j}": value for j, value in enumerate(own)} for own in values.tolist()]
        if with_text:
            items = [item | {"name": f"word{random.integers(9)} {n}"} for item in items]
        yield tuple(items), bool(values[0, 0] * values[1, 0] > 0)


def served(model, learn, answer, stream):
    """What two threads are answered while a third learns, and the answers after each lesson."""
    alone = deepcopy(model)
    possible = [answer(alone)]
    for lesson in stream:
        learn(alone, *lesson)
        possible.append(answer(alone))

    def ask():
        seen = []
        while not learning.done():
            seen.append(answer(model))
        return seen

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            learning = pool.submit(lambda: [learn(model, *lesson) for lesson in stream])
            asking = [pool.submit(ask) for _ in range(2)]
            learning.result()
            seen = {own for thread in asking for own in thread.result()}
    finally:
        sys.setswitchinterval(interval)
    assert answer(model) == possible[-1]
    return seen, set(possible)


PAIR_LEARNERS = {
    "GCosLA": {},
    "FactoredGCosLA": {"rank": 2},
    "KernelGCosLA": {},
    "Matcher": {},
    "TextGCosLA": {},
}


@pytest.mark.parametrize("in_window", [False, True])
@pytest.mark.parametrize("name", PAIR_LEARNERS)
def test_a_score_is_never_of_a_half_made_model(name, in_window):
    stream = list(growing(300, name in ("Matcher", "TextGCosLA")))
    model = getattr(streamsim, name)(**PAIR_LEARNERS[name])
    seen, possible = served(
        RSWindow(model, 50, 100) if in_window else model,
        lambda own, x, y: own.learn_one(x, y),
        lambda own: own.score_one(stream[0][0]),
        stream,
    )
    assert seen <= possible


@pytest.mark.parametrize(
    ("name", "method"), [("KNNClassifier", "predict_proba_one"), ("Embedder", "transform_one")]
)
def test_nor_is_the_answer_of_a_learner_of_items(name, method):
    stream = list(growing(300, with_text=False))
    seen, possible = served(
        getattr(streamsim, name)(),
        lambda own, x, y: own.learn_one(x[0], y),
        lambda own: tuple(getattr(own, method)(stream[0][0][0]).values()),
        stream,
    )
    assert seen <= possible


def test_nor_is_a_pickle_or_a_search():
    stream = list(growing(100, with_text=False))
    (index := Index(Matcher())).add(range(9), [x[0] for x, _ in stream[:9]])

    def learn(own, x, y):
        own.model.learn_one(x, y)

    def pickled(own):
        return pickle.loads(pickle.dumps(own.model)).score_one(stream[0][0])

    for answer in pickled, lambda own: tuple(own.search(stream[9][0][0], 9)):
        seen, possible = served(deepcopy(index), learn, answer, stream)
        assert seen <= possible


def test_dedupe_works_in_a_forked_process():
    expected = dedupe(rows := people(700))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(dedupe, [rows]).get(60) == expected


def test_a_record_that_is_nested_too_deeply_is_refused():
    record = "x"
    for _ in range(2000):
        record = {"a": [record]}
    with pytest.raises(ValueError, match="nested deeper than the limit of 64"):
        dedupe([record, record])


def exported_records(model, tmp_path, items):
    """How many of an export's landmarks are one of some items."""
    save(model, tmp_path / "model.npz")
    cli("export", tmp_path / "model.npz", "-o", tmp_path / "map.npz")
    arrays = {n.removeprefix("kernel_"): own for n, own in np.load(tmp_path / "map.npz").items()}
    known = (items[:, None] - arrays["fill"]) * arrays["gain"]
    return (abs(known - arrays["landmarks"]).max(axis=2) < 1e-4).any(axis=0).sum()


@pytest.mark.parametrize("count", [16, 200, 3000])
def test_no_landmark_is_a_record(count, tmp_path):
    model = taught(streamsim.KernelGCosLA(), pairs := make_measurements(count))
    items = [
        [p[side][name] for name in model.features] for p in pairs for side in ("left", "right")
    ]
    assert exported_records(model, tmp_path, np.array(items)) == 0


def test_nor_in_the_export_of_a_released_model(tmp_path):
    model = load(ROOT / "tests/fixtures/release-3/kernel.npz")
    items = model._model.kept()[0].reshape(-1, len(model.features))
    assert exported_records(model, tmp_path, items) == 0


def test_evaluate_uses_one_blas_thread(tmp_path, stand_in):
    counts, fitting = set(), holdout.fitting_learners

    def noting(items):
        counts.update(own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas")
        return fitting(items)

    stand_in(holdout, "fitting_learners", noting)
    with threadpool_limits(2):
        cli("evaluate", write(tmp_path / "pairs", make_measurements(200)), "--learner", "gcosla")
    assert counts == {1}


def test_accelerate_is_held_to_one_thread(stand_in):
    modes = [0]
    library = SimpleNamespace(BLASGetThreading=lambda: modes[-1], BLASSetThreading=modes.append)
    stand_in(blas_threads, "_accelerate", lambda: library)
    with blas_threads.one_thread, blas_threads.one_thread:
        pass
    assert modes == [0, 1, 1, 1, 0]
