"""Text, and the learners that are more than one matrix, from the command line."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, cli, error, make_products, make_rings, summary, taught, write

from streamsim import Matcher, load

PRODUCTS = make_products(400)
FRAME = pd.json_normalize(PRODUCTS, sep="_")
TITLES = [
    {"left": r["left"]["title"], "right": r["right"]["title"], "label": r["label"]}
    for r in PRODUCTS
]
WRITERS = {
    "jsonl": lambda path: write(path, PRODUCTS),
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "european": lambda path: FRAME.astype({"left_price": float}).to_csv(
        path, sep=";", decimal=",", encoding="utf-16"
    ),
    "parquet": FRAME.to_parquet,
    "structs": pd.DataFrame(PRODUCTS).to_parquet,
    "npz": lambda path: np.savez(path, **{name: np.array(FRAME[name].tolist()) for name in FRAME}),
}


def sha(records):
    return taught(Matcher(), records)._model.fingerprint()


@pytest.fixture
def products(tmp_path):
    return write(tmp_path / "products.jsonl", PRODUCTS)


@pytest.fixture
def rings(tmp_path):
    pairs, labels = make_rings(1200)
    return write(
        tmp_path / "rings", [[*p, y] for p, y in zip(pairs.tolist(), labels.tolist(), strict=True)]
    )


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_gives_the_model_that_python_does(writer, tmp_path):
    WRITERS[writer](path := tmp_path / "data.npz")
    assert summary("replay", path, "--learner", "matcher")["model_sha256"] == sha(PRODUCTS)


def test_text_alone_gets_the_matcher_but_bare_ids_do_not(tmp_path):
    pd.DataFrame(TITLES).to_csv(path := tmp_path / "titles.csv", index=False)
    assert summary("replay", path)["model_sha256"] == sha(TITLES)
    assert "--items" in error(
        "replay", write(path, "left,right,label\na1,b1,1\na2,b2,0\na3,b3,0\n")
    )


def test_ids_find_their_text_in_a_table(tmp_path):
    table = [{"id": f"{s}{i}", **r[s]} for i, r in enumerate(PRODUCTS) for s in ("left", "right")]
    pairs = [
        {"left_id": f"left{i}", "right_id": f"right{i}", "label": r["label"]}
        for i, r in enumerate(PRODUCTS)
    ]
    pd.DataFrame(table).to_csv(tmp_path / "items.csv", index=False)
    flags = "--items", tmp_path / "items.csv", "--learner", "matcher"
    assert summary("replay", write(tmp_path / "pairs", pairs), *flags)["model_sha256"] == sha(
        PRODUCTS
    )


def test_the_text_flag_and_cells_that_change_their_kind(tmp_path):
    path = write(
        tmp_path / "a.csv",
        "left_n,right_n,left_p,right_p,label\n7,7,1,2,1\n8,9,3,ask,0\n1,2,,4,0\n",
    )
    records = [
        {"left": {"n": "7", "p": 1}, "right": {"n": "7", "p": 2}, "label": 1},
        {"left": {"n": "8", "p": 3}, "right": {"n": "9", "p": "ask"}, "label": 0},
        {"left": {"n": "1"}, "right": {"n": "2", "p": 4}, "label": 0},
    ]
    assert summary("replay", path, "--text", "n")["model_sha256"] == sha(records)
    assert "--text does not apply" in error("replay", path, "--text", "n", "--learner", "gcosla")


def test_resuming_rolling_back_scoring_and_merging(tmp_path, state, products):
    flags = "--learner", "matcher", "--snapshot-every", 100, "--checkpoint-every", 100
    cli("replay", write(products, PRODUCTS[:150]), "--state", state, *flags)
    assert summary("replay", write(products, PRODUCTS), "--state", state)["model_sha256"] == sha(
        PRODUCTS
    )
    scores = [
        json.loads(line)["similarity"]
        for line in cli("score", products, "--state", state).stdout.splitlines()
    ]
    assert scores == load(state).score_many(PRODUCTS).tolist()
    assert "lone words" in cli("inspect", state).stdout
    assert "no dense vector" in error("export", state, "-o", tmp_path / "map.npz")
    cli(
        "replay", write(tmp_path / "more", make_products(200, 1)), "--state", tmp_path / "b", *flags
    )
    merged = summary("merge", state, tmp_path / "b", "--state", tmp_path / "both")
    assert (merged["learned"], merged["snapshots"]) == (600, 1)
    assert summary("rollback", state, "--to", 100)["model_sha256"] == sha(PRODUCTS[:100])


@pytest.mark.parametrize("learner", ["kernel", "matcher"])
def test_the_documented_numpy_applies_an_export(learner, rings, state, tmp_path):
    cli("replay", rings, "--state", state, "--learner", learner)
    cli("export", state, "-o", tmp_path / "map.npz")
    names = {"np": np}
    exec(
        re.search(r"```py\n(def embed.*?)```", (ROOT / "docs/serving.md").read_text(), re.S)[1],
        names,
    )
    items = np.append(make_rings(20, seed=3)[0][:, 0], [[np.nan, 1]], axis=0)
    points = names[f"embed_{learner}"](dict(np.load(tmp_path / "map.npz")), items)
    known = [{j: v for j, v in enumerate(item) if v == v} for item in items]
    assert points @ points[0] == pytest.approx(load(state).similarities(known[0], known), abs=1e-4)


def test_evaluate_compares_the_learners_that_fit(products, rings):
    result = summary("evaluate", products)
    assert result["best"] in ("matcher", "text")
    assert result["learned"] == result["learners"]["matcher"]
    assert result["scaled_cosine"]["roc_auc"] < 0.7 < result["tf_idf"]["roc_auc"]
    assert result["learners"]["matcher"]["f1"] > 0.95
    assert (result["helps"], result["learners"]["gcosla"]["hurts"]) == (
        False,
        True,
    )  # TF-IDF is perfect.
    assert f"the best was --learner {result['best']}" in cli("evaluate", products).stdout
    curved = summary("evaluate", rings)
    assert (list(curved["learners"]), "tf_idf" in curved) == (
        ["gcosla", "factored", "kernel", "matcher"],
        False,
    )
    assert curved["best"] in ("kernel", "matcher")


def test_evaluate_tests_a_saved_model(products, state, tmp_path):
    cli("replay", products, "--state", state, "--learner", "text")
    flipped = [r | {"label": 1 - r["label"]} for r in make_products(200, seed=1)]
    result = summary("evaluate", write(tmp_path / "new", flipped), "--state", state)
    assert (result["train_pairs"], result["test_pairs"], result["hurts"]) == (400, 200, True)
    assert result["learned"]["roc_auc"] < 0.01


def test_evaluate_goes_by_ids_and_owns_up_to_its_split(tmp_path):
    random = np.random.default_rng(0)
    ids = [
        (i, i if r["label"] else random.integers(1500)) for i, r in enumerate(make_products(1500))
    ]
    records = [
        r | {"left_id": f"a{a}", "right_id": f"b{b}"}
        for r, (a, b) in zip(make_products(1500), ids, strict=True)
    ]
    train, test = (
        write(tmp_path / "train", records[:300]),
        write(tmp_path / "test", records[300:400]),
    )
    seen = {r["right_id"] for r in records[:300]}
    result = summary("evaluate", train, "--test", test, "--learner", "gcosla")
    assert result["test_pairs_sharing_an_item"] == sum(
        r["right_id"] in seen for r in records[300:400]
    )
    dense = [
        r | {"left_id": f"a{random.integers(1500)}"} if not r["label"] else r for r in records * 3
    ]
    assert (
        "The split changed that share"
        in cli("evaluate", write(train, dense), "--learner", "text").stdout
    )


def test_a_field_that_was_learned_as_text_is_scored_as_text(tmp_path, state):
    train = "left_code,right_code,label\n" + "ab 12,ab 12,1\nab 12,cd 34,0\n" * 3
    cli("replay", write(tmp_path / "train", train), "--state", state)
    said = cli("score", write(tmp_path / "test", "left_code,right_code\n77,77\n"), "--state", state)
    assert json.loads(said.stdout)["similarity"] == pytest.approx(1)
