"""Searching with a learner."""

import pickle

import numpy as np
import pytest
from helpers import make_blobs, make_pairs, make_products, taught
from hypothesis import given
from hypothesis import strategies as st

from streamsim import (
    FactoredGCosLA,
    GCosLA,
    Index,
    KernelGCosLA,
    KNNClassifier,
    Matcher,
    RSWindow,
    TextGCosLA,
    load,
    save,
)
from streamsim._search import index as module

LEFT, RIGHT, LABELS = make_pairs(1500)
ITEMS = make_pairs(400, seed=1)[0]


def brute_force(model, query, items, k):
    return np.argsort(-model.similarities(query, items), kind="stable")[:k].tolist()


@pytest.mark.parametrize(
    "model", [GCosLA(), FactoredGCosLA(scale="standard"), KernelGCosLA(16), Matcher()], ids=str
)
def test_it_follows_a_model_without_embedding_for_each_query(model, stand_in):
    model, made, make = model.clone(), [], module.embedding_of
    stand_in(module, "embedding_of", lambda given: made.append(1) or make(given))
    index = Index(model)
    index.add(range(400), ITEMS)
    for start in range(0, 1500, 10):
        model.learn_many(
            (LEFT[start : start + 10], RIGHT[start : start + 10]), LABELS[start : start + 10]
        )
        (name, similarity, probability), *_ = found = index.search(query := LEFT[start], 3)
    assert [name for name, *_ in found] == brute_force(model, query, ITEMS, 3)
    assert similarity == model.similarity(query, ITEMS[name])
    assert probability == model.predict_proba_one((query, ITEMS[name]))[True]
    assert len(made) < 30


@given(
    st.lists(
        st.tuples(st.booleans(), st.lists(st.integers(0, 40), unique=True, max_size=20)),
        max_size=12,
    )
)
def test_adding_replacing_and_removing_leave_what_a_dict_would(steps):
    model, fresh, held = GCosLA(), iter(ITEMS), {}
    index = Index(model)
    for adds, ids in steps:
        if adds:
            held |= (new := dict(zip(ids, fresh, strict=False)))
            index.add(new, list(new.values()))
        else:
            index.remove(gone := [name for name in ids if name in index])
            held = {name: item for name, item in held.items() if name not in gone}
        expected = brute_force(model, LEFT[0], list(held.values()), 5) if held else []
        assert [name for name, *_ in index.search(LEFT[0], 5)] == [list(held)[i] for i in expected]
        assert len(index) == len(held)


@pytest.mark.parametrize("model", [TextGCosLA(), RSWindow(Matcher())], ids=str)
def test_text_is_found_and_scored_by_the_whole_model(model):
    model, records = taught(model.clone(), make_products(300)), make_products(300, seed=1)
    index = Index(model)
    index.add(range(290), [record["right"] for record in records[:290]])
    for i in range(290, 300):
        index.add([i], [records[i]["right"]])
    index, matches = (
        pickle.loads(pickle.dumps(index)),
        [i for i, r in enumerate(records) if r["label"]],
    )
    found = [index.search(records[i]["left"], 1)[0] for i in matches]
    assert np.mean([name == i for (name, *_), i in zip(found, matches, strict=True)]) > 0.9
    name, similarity, _ = found[0]
    assert similarity == model.score_one((records[matches[0]]["left"], records[name]["right"]))
    assert index.search("zzzz") == []


def test_features_that_the_model_gains_later():
    model = GCosLA()
    index = Index(model)
    index.add(["ab"], [{"x": 1, "y": 0}])
    index.add(["c"], [{"y": 1, "z": 0.1}])
    model.learn_one(({"z": 1, "w": 1}, {"y": 1}), True)
    assert [name for name, *_ in index.search({"y": 1})] == ["c", "ab"]


def test_a_learner_of_items_and_bad_calls():
    model, (rows, classes) = KNNClassifier(), make_blobs(90)
    for x, y in zip(rows, classes, strict=True):
        model.learn_one(x, y)
    index = Index(model)
    index.add(np.arange(90), rows)
    assert {(name % 3, probability) for name, _, probability in index.search(rows[1])} == {
        (1, None)
    }
    for ids, items, cause in (
        ([1, 1], rows[:2], "given twice"),
        ([1], rows[:2], "1 ids"),
        ("a", rows[:1], "a list"),
        ([1], [[1]], "length"),
    ):
        with pytest.raises(ValueError, match=cause):
            index.add(ids, items)
    with pytest.raises(KeyError, match="no item 99"):
        index.remove([1, 99])
    assert len(index) == 90


@given(st.lists(st.tuples(st.integers(0, 12), st.none() | st.integers(0, 59)), max_size=40))
def test_changed_text_is_found_as_in_a_new_index(steps):
    model, held, items = TextGCosLA(), {}, [record["right"] for record in make_products(60)]
    index = Index(model)
    for name, number in steps:
        if number is None:
            index.remove([name] * (name in held))
            held.pop(name, None)
        else:
            index.add([name], [held.setdefault(name, items[number])])
        (fresh := Index(model)).add(held, list(held.values()))
        assert sorted(index.search(items[0], 20)) == sorted(fresh.search(items[0], 20))


@pytest.mark.parametrize("kind", ["numbers", "text"])
def test_it_is_saved_and_takes_a_newer_model(kind, tmp_path):
    if kind == "text":
        newer, items = (
            taught(Matcher(), make_products(200)),
            [r["right"] for r in make_products(50)],
        )
    else:
        newer, items = taught(GCosLA(), (LEFT, RIGHT), LABELS), ITEMS[:50]
    ids, old, fresh = [("shop", n) for n in range(50)], Index(newer.clone()), Index(newer)
    for index in old, fresh:
        index.add(ids, items)
    assert old.search(items[0]) != fresh.search(items[0])
    old.model = newer
    save(old, tmp_path / "index.npz")
    for index in old, load(tmp_path / "index.npz"):
        assert index.search(items[0]) == fresh.search(items[0])
    with pytest.raises(ValueError, match="only one of the two models reads text"):
        old.model = GCosLA() if kind == "text" else Matcher()


@given(st.lists(st.integers(0, 29), unique=True, max_size=29))
def test_after_removals_a_search_is_as_in_a_new_index(gone):
    texts = {n: f"acme {'kettle' if n % 2 else 'toaster'} model{n % 7} part{n}" for n in range(30)}
    (index := Index(Matcher())).add(list(texts), list(texts.values()))
    index.search("acme")
    index.remove(gone)
    for name in gone:
        del texts[name]
    (new := Index(Matcher())).add(list(texts), list(texts.values()))
    for query in "acme", "kettle", "model3", "part11":
        found, expected = ({n for n, *_ in own.search(query, 30)} for own in (index, new))
        assert found == expected
