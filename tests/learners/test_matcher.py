"""The kernel and text learners, and the matcher."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import auc, labels_of, make_products, make_rings, taught
from reference import matcher as reference

from streamsim import FactoredGCosLA, KernelGCosLA, Matcher, RSWindow, TextGCosLA, load, merge, save
from streamsim._base import archive
from streamsim._kernels.text import pair_loop
from streamsim._models.matching import token_weights
from streamsim._models.matching.blend import Blend

PRODUCTS, NEW_PRODUCTS = make_products(600), make_products(300, seed=1)
RINGS, NEW_RINGS = make_rings(1500), make_rings(1000, seed=1)


def as_text(record):
    return [
        {name: str(value) for name, value in record[side].items()} for side in ("left", "right")
    ]


def by_view(model, pair):
    inner = model._model
    return dict(
        zip(
            inner.blend.shares(),
            inner.similarities_by_view(model._trainer.encode(pair).rows(2))[0],
            strict=True,
        )
    )


def test_the_steps_on_text_are_those_of_the_reference():
    diagonal = reference.Diagonal()
    lone = reference.LoneWords(diagonal)
    for record in PRODUCTS[:160]:
        diagonal.observe(*as_text(record))
        lone.step(*as_text(record), record["label"])
        diagonal.step(*as_text(record), record["label"])
    text, matcher = taught(TextGCosLA(), PRODUCTS[:160]), taught(Matcher(), PRODUCTS[:160])
    pairs = list(map(as_text, NEW_PRODUCTS[:30]))
    # Now and then two tokens share a slot, so the medians are held closer than the worst cases.
    for gaps in (
        [text.similarity(*pair) - diagonal.similarity(*pair) for pair in pairs],
        [by_view(matcher, p)["lone words"] - np.clip(lone.similarity(*p), -1, 1) for p in pairs],
    ):
        assert np.median(np.abs(gaps)) < 1e-3
        assert np.abs(gaps).max() < 0.02


def test_the_blend_is_that_of_the_reference():
    random = np.random.default_rng(0)
    views = random.uniform(-1, 1, (600, 4))
    labels, blend = views[:, 1] - views[:, 3] + random.normal(0, 0.3, 600) > 0, Blend("a")
    blend.add("bcd")
    assert blend.run(views, labels)[:, 0] == pytest.approx(list(reference.blended(views, labels)))
    assert blend.shares()["b"] > 0.8
    assert blend.shares()["d"] < 0.01


def test_the_kernel_is_that_of_the_reference():
    pairs, labels = RINGS[0][:400], RINGS[1][:400]
    expected = reference.kernel_similarities(pairs, labels, 256, 24, NEW_RINGS[0][:30])
    scores = taught(KernelGCosLA(24, margin=0.3, scale="standard"), pairs, labels).score_many(
        NEW_RINGS[0][:30]
    )
    assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", [TextGCosLA, Matcher])
def test_text_learns_that_an_unseen_part_number_matters(kind):
    assert auc(kind(), NEW_PRODUCTS) < 0.6 < 0.99 < auc(taught(kind(), PRODUCTS), NEW_PRODUCTS)


@pytest.mark.parametrize("model", [KernelGCosLA(32), Matcher()], ids=str)
def test_numbers_learn_a_curve(model):
    assert auc(taught(FactoredGCosLA(scale="standard"), *RINGS), *NEW_RINGS) < 0.85
    assert auc(taught(model.clone(), *RINGS), *NEW_RINGS) > 0.97


def test_labels_that_say_nothing_leave_the_untrained_view_in_charge():
    model = taught(Matcher(), PRODUCTS, np.random.default_rng(5).random(600) < 0.4)
    assert model._model.blend.shares()["untrained"] == 1


@pytest.mark.parametrize("change", [lambda x: 50 * x + 200, lambda x: x / 1000], ids=["up", "down"])
def test_the_kernel_follows_a_change_of_units(change):
    pairs, labels = make_rings(6000, seed=2)
    model = taught(KernelGCosLA(32), pairs[:3000], labels[:3000])
    assert (
        auc(taught(model, change(pairs[3000:]), labels[3000:]), change(NEW_RINGS[0]), NEW_RINGS[1])
        > 0.97
    )


def dirty(records):
    """Fields go missing, change their kind, and arrive late."""
    changes = [
        {"price": None},
        {"price": "call us"},
        {"title": ""},
        {"title": 2001, "price": float("nan")},
        {"size": [1.0, None, 3.0], "maker": {"city": "Zürich"}, "tags": ["new", "sale"]},
        {"day": datetime.date(2026, 3, 1)},
    ]
    for i, record in enumerate(records):
        change = changes[i % 9] if i % 9 < len(changes) and i > 20 else {}
        sides = ["left", "right"][: 1 + i % 2]
        yield record | {side: record[side] | change for side in sides}


STREAMS = [
    (Matcher(), list(dirty(PRODUCTS[:300]))),
    (TextGCosLA(), list(dirty(PRODUCTS[:300]))),
    *(
        (
            model,
            [
                {"left": x, "right": z, "label": y}
                for (x, z), y in zip(*make_rings(300), strict=True)
            ],
        )
        for model in (Matcher(), KernelGCosLA(16))
    ),
]


@pytest.mark.parametrize(("model", "records"), STREAMS)
def test_bits_depend_on_neither_batches_nor_saving(model, records, tmp_path):
    whole, model = taught(model.clone(), records), model.clone()
    for i, record in enumerate(records):
        model.predict_one(record)
        model.learn_one(record, record["label"])
        if i in (0, 15, 16, 70, 255):
            save(model, tmp_path / "model")
            model = pickle.loads(pickle.dumps(load(tmp_path / "model")))
    assert model._model.fingerprint() == whole._model.fingerprint()
    assert whole.score_many(records).tolist() == list(map(model.score_one, records))


@pytest.mark.parametrize(("model", "records"), STREAMS)
def test_a_similarity_is_symmetric_and_one_for_a_copy(model, records):
    model = taught(model.clone(), records)
    left, right = ([record[side] for record in records[:20]] for side in ("left", "right"))
    assert model.score_many((left, right)) == pytest.approx(
        model.score_many((right, left)), abs=1e-6
    )
    assert model.score_many((left, left)) == pytest.approx(1, abs=1e-6)
    expected = [model.similarity(left[0], item) for item in right]
    assert model.similarities(left[0], right) == pytest.approx(expected, abs=1e-5)


def test_a_frame_and_the_order_of_fields_change_nothing():
    frame = pd.json_normalize(PRODUCTS).drop(columns="label")
    models = (
        taught(Matcher(), PRODUCTS),
        taught(Matcher(), frame.iloc[:, ::-1], labels_of(PRODUCTS)),
    )
    assert len({model._model.fingerprint() for model in models}) == 1


@pytest.mark.parametrize(
    ("x", "z"),
    [
        ("Jérôme STRASSE", "jero\u0302me straße"),
        ("ＡＢＣ－２００™", "abc200"),
        ("model\u00a0٢٠٠ “pro”", "MODEL 200 pro"),
        ({"a": "x", "year": 2002.0}, {"a": "x", "year": "2002"}),
        ({"a": "x", "price": np.float32(19.99)}, {"a": "x", "price": 19.99}),
        ("lone \ud800", "lone"),
    ],
)
def test_spellings_that_are_one_text(x, z):
    assert Matcher().similarity(x, z) == pytest.approx(1)


def test_scripts_without_spaces_match_by_their_parts():
    close, far = TextGCosLA().similarities(
        "東京都渋谷区神南一丁目", ["渋谷区神南一丁目", "大阪府北区梅田"]
    )
    assert close > 0.6 > 0.05 > far


@pytest.mark.filterwarnings("ignore::streamsim._base.errors.DataWarning")
@pytest.mark.parametrize("nothing", ["", "  ", "?!", {}, None, {"title": None}, {"price": 3}])
def test_nothing_matches_nothing(nothing):
    model = taught(Matcher(), PRODUCTS)
    assert model.predict_proba_one((nothing, nothing))[True] < 0.1


def test_too_many_fields_of_text_are_refused():
    with pytest.raises(ValueError, match="300 fields of text"):
        Matcher().learn_one((dict.fromkeys(map(str, range(300)), "x"), "x"), True)


def test_rare_tokens_are_forgotten(monkeypatch):
    model = taught(Matcher(), PRODUCTS)
    full = len(archive.to_bytes(model._model.state()))
    monkeypatch.setattr(token_weights, "_KEPT", 0.01)
    before = model.score_many(NEW_PRODUCTS)
    model._model.text.pairs = pair_loop.SWEEP_EVERY - 1
    taught(model, PRODUCTS[:2])
    assert len(archive.to_bytes(model._model.state())) < 0.6 * full
    assert np.corrcoef(before, model.score_many(NEW_PRODUCTS))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("model", "train", "test"),
    [
        *(
            (kind(), (PRODUCTS[:80], labels_of(PRODUCTS[:80])), (NEW_PRODUCTS,))
            for kind in (TextGCosLA, Matcher)
        ),
        *((model, RINGS, NEW_RINGS) for model in (KernelGCosLA(32), Matcher())),
    ],
)
def test_merged_shards_are_as_good_as_the_best_and_go_on(model, train, test):
    shards = [taught(model.clone(), train[0][i::4], train[1][i::4]) for i in range(4)]
    merged = pickle.loads(pickle.dumps(merge([*shards, model.clone()])))
    assert auc(merged, *test) >= max(auc(shard, *test) for shard in shards)
    assert auc(taught(merged, *train), *test) > 0.95


def test_wide_vectors_beside_text():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(120, 2, 1100))
    labels = random.random(120) < 0.5
    vectors[labels, 1] += vectors[labels, 0]
    pairs = [tuple({"note": "the same", "vector": v} for v in pair) for pair in vectors]
    model = merge([taught(Matcher(), pairs[i:100:2], labels[i:100:2]) for i in (0, 1)])
    assert auc(pickle.loads(pickle.dumps(model)), pairs[100:], labels[100:]) == 1


def test_only_numbers_have_vectors():
    model = taught(Matcher(), *RINGS)
    points = model.embed(NEW_RINGS[0][0])
    assert points[0] @ points[1] == pytest.approx(model.score_one(NEW_RINGS[0][0]), abs=1e-5)
    with pytest.raises(ValueError, match="no dense vector"):
        taught(Matcher(), PRODUCTS).embed(["kettle"])


def test_debug_one_names_the_views_and_the_words():
    pair = {"title": "red pan x4711", "price": 5}, {"title": "lamp X-4711", "price": 7}
    head, views, effects = taught(Matcher(), PRODUCTS).debug_one(pair).split("\n\n")
    assert "probability 0.9" in head or "probability 1.0" in head
    assert "text of title" in views
    assert effects.splitlines()[1].startswith("+0.")
    assert effects.splitlines()[1].endswith("'x4711' (both)")
    numeric = taught(KernelGCosLA(16), *RINGS).debug_one(([3, 0], [0, 0.1]))
    assert numeric.splitlines()[3].endswith("0 (3 and 0)")


def test_a_snapshot_of_text_has_exact_similarities_best_first():
    records = [r | {"left_id": f"l{i}", "right_id": f"r{i}"} for i, r in enumerate(PRODUCTS)]
    window = taught(RSWindow(Matcher(), 200, 600), records)
    snapshot, ids = window.snapshot, window.snapshot.ids.tolist()
    matches = [i for i in range(500, 600) if records[i]["label"]]
    assert [ids[snapshot.neighbors[ids.index(f"l{i}"), 0]] for i in matches] == [
        f"r{i}" for i in matches
    ]
    best = snapshot.neighbor_similarities[ids.index(f"l{matches[0]}"), 0]
    assert best == pytest.approx(window.score_one(records[matches[0]]))
    assert pickle.loads(pickle.dumps(window)).cluster_one("red pan") == window.cluster_one(
        "red pan"
    )


def test_gaps_in_arrays_and_lists_of_words():
    pairs, labels = RINGS[0][:100].copy(), RINGS[1][:100]
    pairs[::7, :, 1] = np.nan
    named = [tuple({j: v for j, v in enumerate(item) if v == v} for item in pair) for pair in pairs]
    expected = taught(Matcher(), named[1:], labels[1:]).score_many(named)
    assert taught(Matcher(), pairs[1:], labels[1:]).score_many(pairs).tolist() == expected.tolist()
    assert taught(Matcher(), pairs, labels).features == (0, 1)
    assert Matcher().score_many(([["red", "pan"], ["a"]], ["red pan", "b"])) == pytest.approx(
        [1, 0]
    )
