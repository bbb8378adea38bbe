"""Late labels, clicks and triplets, and unlabelled records in the window."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from helpers import cli, error, late_labels, make_products, make_records, summary, taught, write
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, GCosLA, KernelGCosLA, Matcher, TextGCosLA, load, save
from streamsim._feeding import ranking

RECORDS = make_records(300)
PAIRS, LABELS = late_labels(RECORDS, delay=5)
JOIN = "--join-on", "pair_id"
SHA = taught(GCosLA(), RECORDS)._model.fingerprint()


def test_two_files_are_read_in_time_order_and_resume(tmp_path, state):
    labels = tmp_path / "labels.csv"
    for count in 100, 300:
        pd.DataFrame(LABELS[: count - 6 * (count < 300)]).to_csv(labels, index=False)
        files = labels, write(tmp_path / "pairs", PAIRS[:count])
        result = summary("replay", *files, *JOIN, "--join-size", 10, "--state", state)
    assert (result["model_sha256"], result["scored"], result["waiting"], result["expired"]) == (
        SHA,
        300,
        0,
        0,
    )
    assert "give --join-on pair_id" in error("replay", labels)


def test_a_label_may_come_first_or_twice_and_teaches_once(tmp_path):
    orders = (0, 1), (1, 0), (0, 1, 1), (1, 1, 0), (0, 0, 1, 0, 1)  # 0 is the pair, 1 its label.
    records = [
        own[k] for i, own in enumerate(zip(PAIRS, LABELS, strict=True)) for k in orders[i % 5]
    ]
    result = summary("replay", write(tmp_path / "data", records), *JOIN)
    assert (result["model_sha256"], result["repeated_labels"], result["waiting"]) == (SHA, 180, 0)


def test_the_figures_are_of_the_scores_on_arrival(tmp_path):
    result = summary("replay", write(tmp_path / "data", [*PAIRS, *LABELS]), *JOIN)
    untrained = [GCosLA().score_one((pair["left"], pair["right"])) for pair in PAIRS]
    expected = roc_auc_score([label["label"] for label in LABELS], untrained)
    assert (result["model_sha256"], result["roc_auc"]) == (SHA, pytest.approx(expected, abs=0.005))


@pytest.mark.parametrize("bound", [("--join-size", 20), ("--join-wait", 19)])
def test_pairs_expire_and_may_be_learned_as_dissimilar(bound, tmp_path, state):
    records = sorted(
        [*PAIRS, *(y for y in LABELS if y["label"])], key=lambda record: record["time"]
    )
    records[40] = records[40] | {"time": 4e9}
    path, matches = write(tmp_path / "data", records), sum(y["label"] for y in LABELS)
    result = summary("replay", path, *JOIN, *bound)
    assert 0 < result["waiting"] <= 20
    assert (result["learned"], result["expired"] + result["waiting"]) == (matches, 300 - matches)
    whole = summary("replay", path, *JOIN, *bound, "--learn-expired")
    assert whole["learned"] == matches + whole["expired"]
    for stop in 41, 200, len(records):
        parts = summary(
            "replay",
            write(path, records[:stop]),
            *JOIN,
            *bound,
            "--learn-expired",
            "--state",
            state,
        )
    assert parts | {"snapshots": 1} == whole
    assert f"{whole['expired']} expired" in cli("inspect", state).stdout


def test_pairs_that_get_no_label_do_not_grow_the_state(tmp_path, state):
    sizes = []
    for part in range(3):
        pairs = [pair | {"pair_id": f"{part}-{i:04}"} for i, pair in enumerate(PAIRS * 3)]
        cli(
            "replay",
            write(tmp_path / str(part), pairs),
            *JOIN,
            "--join-size",
            100,
            "--state",
            state,
        )
        sizes.append((state / "checkpoint.npz").stat().st_size)
    assert max(sizes) < 1.01 * min(sizes)


def test_kept_fields_reach_the_scores(tmp_path, state):
    cli("replay", write(tmp_path / "train", RECORDS), "--state", state)
    path = write(tmp_path / "data", [PAIRS[0] | {"user": {"name": "=x"}, "similarity": 9}])
    score = json.loads(
        cli("score", path, "--state", state, "--keep", "pair_id,user.name,similarity").stdout
    )
    assert (score["pair_id"], score["user.name"], score["similarity"] <= 1) == ("p0", "=x", True)


def test_unlabelled_records_enter_the_window_by_a_flag(tmp_path, state):
    named = make_records(60, ids=True)
    path = write(
        tmp_path / "data", named[:20] + [record | {"label": None} for record in named[20:]]
    )
    plain = summary("replay", path, "--snapshot-every", 25)
    watched = summary(
        "replay", path, "--snapshot-every", 25, "--window-unlabelled", "--state", state
    )
    assert watched == plain | {"snapshots": 3}
    assert summary("neighbors", state, "r59")["neighbors"]


def clicks(count, seed, skips):
    """Only the first two of eight features tell whether an item answers a query."""
    random = np.random.default_rng(seed)
    queries, clicked, *others = random.normal(size=(5, count, 8)).round(4)
    clicked[:, :2] = queries[:, :2]
    skipped = np.stack(others, axis=1)[:, :skips].tolist()
    return [
        dict(zip(("query", "clicked", "skipped"), own, strict=True))
        for own in zip(queries.tolist(), clicked.tolist(), skipped, strict=True)
    ]


def text_clicks(count, seed, skips):
    matches = [record for record in make_products(4 * count, seed) if record["label"]][:count]
    rivals = [[r["left"] | {"title": r["left"]["title"][:-4] + "0000"}][:skips] for r in matches]
    return [
        {"query": r["left"], "clicked": r["right"], "skipped": s}
        for r, s in zip(matches, rivals, strict=True)
    ]


def recall(model, records):
    return np.mean(
        [
            model.similarities(r["query"], [r["clicked"], *r["skipped"]]).argmax() == 0
            for r in records
        ]
    )


@pytest.mark.parametrize("skips", [0, 3])
@pytest.mark.parametrize(
    ("model", "make"),
    [
        (FactoredGCosLA(), clicks),
        (KernelGCosLA(16), clicks),
        (Matcher(), clicks),
        (TextGCosLA(), text_clicks),
        (Matcher(), text_clicks),
    ],
)
def test_rankings_teach_and_probabilities_stay_honest(model, make, skips, tmp_path):
    test, resumed, model = make(200, 1, 3), model.clone(), model.clone()
    before = recall(model, test)
    for i, record in enumerate(make(200, 0, skips)):
        model.learn_ranking(**record)
        resumed.learn_ranking(**record)
        if i == 50:
            save(resumed, tmp_path / "model")
            resumed = load(tmp_path / "model")
    assert resumed._model.fingerprint() == model._model.fingerprint()
    assert recall(model, test) > before + 0.15
    strangers = [(a["query"], b["clicked"]) for a, b in itertools.pairwise(test)]
    assert model.predict_many(strangers).mean() < 0.3


def test_a_known_match_is_never_a_negative():
    model = FactoredGCosLA()._trainer
    for query, clicked in ([1, 0], [2, 1]), ([0, 1], [1, 3]):
        ranking.learn_ranking(model, [query, clicked], 0)
    pairs = ranking.learn_ranking(model, [[1, 0], [3, 1]], 0).pairs
    assert pairs.values[:, 1].tolist() == [[3, 1], [1, 3]]


def test_files_of_clicks_and_of_triplets_give_the_model_that_python_does(tmp_path):
    records, model = clicks(300, 0, 1), FactoredGCosLA()
    for record in records:
        model.learn_ranking(**record)
    triplets = [
        {"anchor": r["query"], "positive": r["clicked"], "negative": r["skipped"][0]}
        for r in records
    ]
    for content in (
        records,
        triplets,
        pd.DataFrame(triplets).to_csv(index=False),
        pd.DataFrame(records).to_csv(index=False),
    ):
        result = summary("replay", write(tmp_path / "data", content))
        assert (result["model_sha256"], result["learned"]) == (model._model.fingerprint(), 300)
    assert result["recall_at_1"] > result["cosine_recall_at_1"] + 0.05
    assert result["mrr"] > result["cosine_mrr"]


def test_matches_by_id_take_negatives_from_the_table_and_are_evaluated(tmp_path, state):
    records = clicks(400, 0, 0)
    items = [
        {"id": f"{name}{i}", "vector": r[name]}
        for i, r in enumerate(records)
        for name in ("query", "clicked")
    ]
    matches = write(
        tmp_path / "matches", [{"query": f"query{i}", "clicked": f"clicked{i}"} for i in range(400)]
    )
    flags = "--items", write(tmp_path / "items", items)
    assert "recall@1" in cli("replay", matches, *flags, "--state", state).stdout
    for more in (), ("--state", state):
        result = summary("evaluate", matches, *flags, *more)
        assert result["mrr"] > result["cosine_mrr"] + 0.03
    assert "mean reciprocal rank" in cli("evaluate", write(matches, text_clicks(40, 0, 1))).stdout
