"""The pair learners as Python users meet them."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import NAMES, make_pairs, make_records
from hypothesis import given
from hypothesis import strategies as st
from river import compose, preprocessing
from threadpoolctl import threadpool_info, threadpool_limits

from streamsim import BothSides, FactoredGCosLA, GCosLA, RSWindow
from streamsim._base.blas_threads import one_thread

MODELS = {
    "gcosla": GCosLA(),
    "scaled": GCosLA(scale="standard"),
    "factored": FactoredGCosLA(),
    "rank": FactoredGCosLA(rank=2, scale="standard"),
}
GOOD = [1.0, 2.0, 3.0, 4.0]
BAD = {
    "NaN": ((GOOD, [1, np.nan, 0, 0]), 1),
    "infinite": (({0: 1, "new": np.inf}, GOOD), 1),
    "too large": ((GOOD, [1e151, 0, 0, 0]), 1),
    "too large;": ((GOOD, [10**400, 0, 0, 0]), 1),
    "wrong length": ((GOOD, [1, 2]), 1),
    "not a number": ((GOOD, {0: "three"}), 1),
    "is not a number": ((GOOD, {0: 1, 1: [2]}), 1),
    "an item is": ((GOOD, np.ones((2, 2))), 1),
    "a pair is": ({"a": 1, "b": 2}, 1),
    "unknown label": ((GOOD, {"new": 1}), 2),
    "unknown label 'yes'": ((GOOD, GOOD), "yes"),
    "unknown label None": ((GOOD, GOOD), None),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param].clone()


def trained(model, n=200):
    left, right, y = make_pairs(n)
    model.learn_many((left, right), y)
    return model


@pytest.mark.parametrize("cause", BAD)
@pytest.mark.parametrize(
    "template",
    [*MODELS.values(), BothSides(preprocessing.StandardScaler()) | GCosLA(), RSWindow(GCosLA())],
    ids=[*MODELS, "pipeline", "window"],
)
def test_bad_input_names_its_cause_and_changes_nothing(template, cause):
    model = trained(template.clone(), 10)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.learn_one(*BAD[cause])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("fault", ["value", "label", "count"])
def test_a_bad_batch_changes_nothing(model, fault):
    left, right, y = make_pairs(20)
    y = y.astype(int)
    right[-1, 0] = np.nan if fault == "value" else 0
    y[-1] = 7 if fault == "label" else 1
    for learner in model, BothSides(preprocessing.StandardScaler()) | model, RSWindow(model):
        before = pickle.dumps(learner)
        with pytest.raises(ValueError, match=r"NaN|unknown label|19 labels"):
            learner.learn_many((left, right), y[:-1] if fault == "count" else y)
        assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    "settings",
    [{"margin": 0}, {"margin": np.nan}, {"max_step": -1}, {"scale": "z"}, {"half_life": "1"}],
)
def test_bad_settings_are_named(model, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        model.clone(settings)


def test_too_many_features_are_refused_by_name():
    with pytest.raises(ValueError, match="limit of 4,096"):
        GCosLA().learn_one((np.ones(5000), np.ones(5000)), True)


sparse_items = st.dictionaries(st.sampled_from(["x2", "x10", "b", 7]), st.floats(-9, 9), max_size=4)


@given(
    records=st.lists(st.tuples(sparse_items, sparse_items, st.booleans()), min_size=1, max_size=30)
)
def test_learn_many_equals_learn_one_as_features_come_and_go(model, records):
    one, many = model.clone(), model.clone()
    for x, z, y in records:
        one.learn_one({"left": dict(reversed(x.items())), "right": z, "other": "passes"}, y)
    left, right, y = map(list, zip(*records, strict=True))
    many.learn_many((left, right), y)
    assert (many.features, many._model.fingerprint()) == (
        one.features,
        one._model.fingerprint(),
    )
    dots = np.einsum("ij,ij->i", one.embed(left), one.embed(right))
    np.testing.assert_allclose(dots, one.score_many((left, right)), atol=1e-7)


def test_every_form_of_batch_gives_the_same_model(model):
    left, right, y = make_pairs(300)
    for x, z, label in zip(left, right.tolist(), np.where(y, 1, -1), strict=True):
        model.learn_one((x, z), label)
    frames = [pd.DataFrame(side, columns=NAMES).iloc[:, ::-1] for side in (left, right)]
    batches = [
        (np.asfortranarray(left), right),
        tuple(frames),
        np.stack([left, right], axis=1),
        list(zip(left, right, strict=True)),
        [{"left": x, "right": z} for x, z in zip(left, right, strict=True)],
        pd.concat([frames[0].add_prefix("left."), frames[1].add_prefix("right.")], axis=1),
        frames[0].merge(frames[1], left_index=True, right_index=True),
        pd.concat(frames, axis=1, keys=["left", "right"]),
        pd.DataFrame({"left": list(left), "right": list(right)}),
    ]
    for batch in batches:
        other = model.clone()
        other.learn_many(batch, pd.Series(y))
        assert other._model.fingerprint() == model._model.fingerprint()


def test_a_new_feature_enters_as_the_identity():
    model = trained(GCosLA(scale="none"))
    before, pair = model.matrix, ({0: 1, 1: 2, "new": 3}, {0: -1, "new": 1})
    similarity = model.score_one(pair)
    model.learn_one(({"new": 1}, {"new": 1}), True)  # Parallel, so nothing else moves.
    assert model.features == (0, 1, 2, 3, "new")
    assert model.matrix[4].tolist() == [0, 0, 0, 0, pytest.approx(1)]
    np.testing.assert_allclose(model.matrix[:4, :4], before, atol=0.02)
    assert model.score_one(pair) == pytest.approx(similarity, abs=0.01)


def test_before_learning_it_is_plain_cosine():
    model = GCosLA()
    assert model.similarity([1, 0], [1, 1]) == pytest.approx(0.5**0.5)
    assert model.similarity({"a": 1e-200}, {"a": 1e149}) == 1
    assert model.similarity({"a": 0}, {"a": 1}) == 0
    np.testing.assert_allclose(model.embed([[3, 4]]), [[0.6, 0.8, 0]])
    assert model.features == ()


def test_reading_changes_no_later_bit(model):
    twin = model.clone()
    for x, z, y in zip(*make_pairs(150), strict=True):
        model.learn_one((x, z), y)
        twin.learn_one((x, z), y)
        assert twin.predict_one((x, z)) == (twin.predict_proba_one((x, z))[True] > 0.5)
        assert twin.matrix.shape[0] == twin.embed([x]).shape[1]
    assert twin._model.fingerprint() == model._model.fingerprint()


def test_one_query_against_many(model):
    left, right, _ = make_pairs(20, seed=1)
    expected = [trained(model.clone()).similarity(left[0], z) for z in right]
    np.testing.assert_allclose(trained(model).similarities(left[0], right), expected, atol=1e-12)


def test_the_built_in_scaler_has_rivers_recurrence():
    model, scaler = GCosLA(scale="standard"), BothSides(preprocessing.StandardScaler())
    for i, record in enumerate(make_records(100)):
        record["left"].pop(NAMES[i % 4])
        model.learn_one(record, record["label"])
        scaler.learn_one(record)
    expected = [
        [getattr(scaler.transformer, part)[n] for n in model.features]
        for part in ("counts", "means", "vars")
    ]
    assert model._model.scaler[:3].tolist() == expected


def test_the_number_of_blas_threads_changes_no_bit():
    left, right, y = make_pairs(300, 150)
    fingerprints = set()
    for threads in 1, 2:
        with threadpool_limits(threads):
            model = GCosLA()
            model.learn_many((left, right), y)
            fingerprints.add(model._model.fingerprint())
    assert len(fingerprints) == 1


def test_scoring_is_thread_safe(model):
    pairs = list(zip(*make_pairs(2000, seed=1)[:2], strict=True))
    trained(model)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.score_one, pairs)) == list(map(model.score_one, pairs))


def test_mutate_reaches_the_kernel():
    mutated = GCosLA()
    mutated.mutate({"margin": 0.1})
    assert trained(mutated)._model.fingerprint() == trained(GCosLA(margin=0.1))._model.fingerprint()
    with pytest.raises(ValueError, match="not a mutable"):
        mutated.mutate({"margin": 0.2, "scale": "standard"})
    assert mutated.margin == 0.1


def test_both_sides_takes_text_only_where_its_transformer_does():
    numbers = compose.SelectType(float) | preprocessing.StandardScaler()
    colours = compose.SelectType(str) | preprocessing.OneHotEncoder()
    pair = {"left": {"size": 1.0, "colour": "red"}, "right": {"size": 2.0, "colour": "blue"}}
    model = BothSides(numbers + colours) | GCosLA()
    model.learn_one(pair, False)
    assert set(model[-1].features) == {"size", "colour_red", "colour_blue"}
    scaler = BothSides(preprocessing.StandardScaler())
    with pytest.raises(ValueError, match="'colour' is not a number"):
        scaler.learn_one(pair)
    assert not scaler.transformer.counts


def test_importing_loads_no_kafka_and_help_loads_no_numba():
    code = (
        "import sys, streamsim.connectors._cli; assert 'numba' not in sys.modules;"
        "from streamsim import *; assert not {'kafka', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_any_thread_can_limit_blas():
    def threads_inside():
        with one_thread:
            return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as other:
        assert other.submit(threads_inside).result() == threads_inside() == {1}
