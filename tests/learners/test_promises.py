"""Learners keep what they learned, learn from any items, and give one answer however asked."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from helpers import auc, make_pairs, make_products, make_rings, taught
from river import compose, preprocessing

from streamsim import BothSides, FactoredGCosLA, GCosLA, Index, KernelGCosLA, Matcher, merge
from streamsim._models.matching import matcher, view

pytestmark = pytest.mark.filterwarnings("ignore::streamsim._base.errors.DataWarning")


def named(pairs):
    return [tuple({f"f{j}": v for j, v in enumerate(item)} for item in pair) for pair in pairs]


def wide_rings(count, width):
    pairs, labels = make_rings(count)
    return named((pairs @ np.random.default_rng(1).normal(size=(2, width))).tolist()), labels


def wide_signs(count, width):
    """One direction decides, and five others mislead."""
    left, right, labels = make_pairs(count, p=6)
    pairs = np.stack([left, right], axis=1) @ np.random.default_rng(1).normal(size=(6, width))
    return named(pairs.tolist()), labels


def with_stray(pair):
    return pair[0] | {"debug": 1.0}, pair[1] | {"debug": 7.0}


@pytest.mark.parametrize(("make", "width"), [(wide_rings, 256), (wide_signs, 1024)])
def test_a_stray_key_costs_a_matcher_nothing_at_its_limits(make, width):
    pairs, labels = make(500, width)
    model, other = (taught(Matcher(), pairs[i:400:2], labels[i:400:2]) for i in (0, 1))
    before = auc(model, pairs[400:], labels[400:])
    model.learn_one(with_stray(pairs[0]), labels[0])
    assert len(model.features) == width + 1
    for kept in model, pickle.loads(pickle.dumps(model)), merge([other, model]):
        assert auc(kept, pairs[400:], labels[400:]) > before - 0.02 > 0.85


def test_a_matcher_that_started_narrow_learns_from_wide_items_too():
    pairs, labels = wide_signs(500, 1100)
    narrow = [tuple({"a": x, "b": x * x} for x in (i, 1)) for i in range(6)]
    model = taught(taught(Matcher(), narrow, labels[:6]), pairs[:400], labels[:400])
    assert auc(model, pairs[400:], labels[400:]) > 0.9
    assert pickle.loads(pickle.dumps(model)).score_one(pairs[0]) == model.score_one(pairs[0])


def test_a_stray_key_makes_no_kernel_start_again():
    pairs, labels = wide_rings(2100, 3)
    clean = taught(KernelGCosLA(16), pairs, labels)
    dirty = taught(
        KernelGCosLA(16), [*pairs[:1500], with_stray(pairs[1500]), *pairs[1501:]], labels
    )
    assert dirty.score_many(pairs[:50]) == pytest.approx(clean.score_many(pairs[:50]))


def bag(words):
    return dict.fromkeys(words, 1.0)


@pytest.mark.parametrize("kind", [FactoredGCosLA, GCosLA])
@pytest.mark.parametrize("skipped", ["efg", "axy"], ids=["known words", "new words"])
def test_rankings_of_sparse_items_teach(kind, skipped):
    model = kind(margin=0.3, scale="none")
    model.learn_one((bag("abcd"), bag("efgh")), False)

    def lead():
        return model.similarity(bag("ab"), bag("bcd")) - model.similarity(bag("ab"), bag(skipped))

    before = lead()
    for _ in range(200):
        model.learn_ranking(bag("ab"), bag("bcd"), [bag(skipped)])
    assert lead() > before + 0.02
    assert set(skipped) <= set(model.features)


def test_sparse_clicks_alone_teach():
    random, model = np.random.default_rng(0), FactoredGCosLA()
    for topic, *noise in random.integers(12, size=(600, 3)).tolist():
        model.learn_ranking(bag([f"q{topic}", f"n{noise[0]}"]), bag([f"d{topic}", f"n{noise[1]}"]))
    scores = model.similarities(bag(["q1", "n1"]), [bag(["d1", "n2"]), bag(["d2", "n1"])])
    assert scores[0] > scores[1]


@pytest.mark.parametrize("model", [FactoredGCosLA(scale="standard"), KernelGCosLA(8), Matcher()])
@pytest.mark.parametrize("pair", [({"q": 1.0}, {"z": 2.0}), ({"f0": 1.0, "q": 9.0}, {"f0": 2.0})])
def test_every_way_of_asking_gives_one_answer(model, pair):
    model = taught(model.clone(), *wide_signs(100, 3))
    similarity, probability = model.score_one(pair), model.predict_proba_one(pair)[True]
    said = re.findall(r"-?[\d.]+", model.debug_one(pair).splitlines()[0])
    assert [float(said[0]), float(said[2])] == pytest.approx([similarity, probability], abs=1e-3)
    assert model.similarities(pair[0], [pair[1]])[0] == pytest.approx(similarity, abs=1e-5)
    (index := Index(model)).add(["other"], [pair[1]])
    assert index.search(pair[0])[0][1:] == pytest.approx((similarity, probability))


def frame_with_gaps(column):
    pairs, labels = wide_signs(40, 3)
    frame = pd.json_normalize([{"left": x, "right": z} for x, z in pairs])
    frame.loc[20, f"left.{column}"] = np.nan
    return frame, labels


@pytest.mark.parametrize("learner", [Matcher, GCosLA])
@pytest.mark.parametrize("scales", [False, True])
def test_a_column_that_is_left_out_may_hold_anything(learner, scales):
    frame, labels = frame_with_gaps("f2")
    frame.loc[30, "right.f2"] = np.inf
    steps = compose.Select("f0", "f1")
    model = BothSides(steps | preprocessing.StandardScaler() if scales else steps) | learner()
    expected = taught(model.clone(), frame.assign(**{"left.f2": 0, "right.f2": 0}), labels)
    assert taught(model, frame, labels).score_many(frame).tolist() == (
        expected.score_many(frame).tolist()
    )


def test_a_gap_in_a_column_that_is_kept_is_for_the_learner_to_judge():
    frame, labels = frame_with_gaps("f0")
    model = taught(BothSides(compose.Select("f0", "f1")) | Matcher(), frame, labels)
    assert model[-1].features == ("f0", "f1")
    strict = BothSides(compose.Select("f0", "f1")) | GCosLA()
    with pytest.raises(ValueError, match="'f0' is NaN"):
        strict.learn_many(frame, labels)
    assert strict[-1].features == ()


def test_both_sides_takes_what_a_pipeline_takes():
    pair = {"a": 1, "b": 2}, {"a": 3, "b": 4}
    assert BothSides(lambda item: {"c": item["a"]}).transform_one(pair)["right"] == {"c": 3}
    union = BothSides([lambda item: {"c": item["a"]}, compose.Select("b")])
    assert union.clone().transform_one(pair)["left"] == {"b": 2, "c": 1}


def test_a_view_is_one_class_and_one_line(monkeypatch):
    class SameLength(view.View):
        names = ("same length",)

        def run(self, pairs, which):
            lengths = np.vectorize(lambda text: len(text["title"]))(pairs.rows.texts[which])
            return {"same length": 1.0 * (lengths[:, 0] == lengths[:, 1])}

    records = make_products(600)
    labels = np.array([len(r["left"]["title"]) % 2 == 0 for r in records])
    for record, label in zip(records, labels, strict=True):
        record["right"]["title"] = "z" * (len(record["left"]["title"]) + (not label))
    monkeypatch.setattr(matcher, "VIEWS", (*matcher.VIEWS, SameLength))
    model = pickle.loads(pickle.dumps(merge([taught(Matcher(), records[:500], labels[:500])])))
    assert auc(model, records[500:], labels[500:]) == 1
    assert model._model.blend.shares()["same length"] > 0.5
