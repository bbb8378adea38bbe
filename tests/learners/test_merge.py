import numpy as np
import pytest
from helpers import NAMES, cli, error, make_pairs, make_records, summary, write
from sklearn.metrics import roc_auc_score

from streamsim import FactoredGCosLA, GCosLA, KNNClassifier, load, merge


def shard(model, names=NAMES, seed=0, shift=0.0, stretch=1.0, n=1500):
    left, right, y = make_pairs(n, len(names), seed, decisive=names.index("a"))
    for name in names:  # Features are met one by one, in this shard's own order.
        model.learn_one(({name: shift}, {name: shift}), True)
    model.learn_many(
        tuple(
            [dict(zip(names, row, strict=True)) for row in side * stretch + shift]
            for side in (left, right)
        ),
        y,
    )
    return model


def held_out(names=NAMES):
    left, right, y = make_pairs(1000, len(names), seed=99)
    return tuple([dict(zip(names, row, strict=True)) for row in side] for side in (left, right)), y


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_merging_a_model_with_itself_changes_no_score(scale):
    model, (pairs, _) = shard(GCosLA(scale=scale), shift=2, stretch=3), held_out()
    before = model._model.fingerprint()
    merged = merge([model, model, model.clone()])
    np.testing.assert_allclose(merged.score_many(pairs), model.score_many(pairs), atol=1e-9)
    assert merged.predict_proba_one(([1] * 4, [2] * 4)) == pytest.approx(
        model.predict_proba_one(([1] * 4, [2] * 4))
    )
    assert model._model.fingerprint() == before


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_a_shard_keeps_its_similarity_in_the_merged_coordinates(scale):
    """The second shard moves the pooled scaler far away, but is given no weight."""
    model = shard(GCosLA(scale=scale), NAMES[::-1], shift=1, stretch=2)
    other = shard(GCosLA(scale="standard"), seed=1, shift=50, stretch=np.array([1, 30, 0.1, 5]))
    model._model.set(seen=10**18)
    pairs = held_out()[0]
    np.testing.assert_allclose(
        merge([other, model]).score_many(pairs), model.score_many(pairs), atol=1e-5
    )


def test_shards_with_other_features_merge_and_go_on_learning():
    shards = [
        shard(GCosLA(scale="standard"), ["b", "a", "c"]),
        shard(FactoredGCosLA(scale="standard"), ["e", "d", "a"], 1),
    ]
    merged, (pairs, y) = merge(shards), held_out([*NAMES, "e"])
    assert merged.features == ("b", "a", "c", "d", "e")
    assert merged._model.scaler[0].tolist() == [3002, 6004, 3002, 3002, 3002]
    assert roc_auc_score(y, merged.score_many(pairs)) > 0.95
    merged.learn_many(pairs, y)
    assert np.linalg.eigvalsh(merged.current_matrix)[0] > -1e-9


def test_what_cannot_be_merged_is_named():
    short, long = GCosLA(), GCosLA()
    short.learn_one(([1, 2], [2, 1]), True)
    long.learn_one(([1, 2, 3], [2, 1, 0]), True)
    for models, cause in (
        ([], "no models"),
        ([FactoredGCosLA(rank=2)], "low-rank"),
        ([KNNClassifier()], "KNN"),
        ([short, long], "lengths"),
    ):
        with pytest.raises(ValueError, match=cause):
            merge(models)


def test_merged_folders_serve_every_command(tmp_path, state):
    files = [write(tmp_path / f"{i}.jsonl", make_records(600 + i, seed=i)) for i in range(3)]
    folders = [file.with_suffix("") for file in files]
    for file, folder in zip(files, folders, strict=True):
        cli("replay", file, "--state", folder)
    assert summary("merge", *folders[:2], "--state", state)["learned"] == 1201
    merged = summary("merge", *folders, "--state", state)
    assert (merged["learned"], merged["snapshots"], len(merged["shards"])) == (1803, 2, 3)
    assert merged["roc_auc"] > merged["cosine_roc_auc"]
    pairs, y = held_out()
    assert roc_auc_score(y, load(state).score_many(pairs)) > 0.95
    assert len(cli("score", files[0], "--state", state).stdout.splitlines()) == 600
    cli("export", state, "-o", tmp_path / "map.npz")
    cli("report", state, "-o", tmp_path / "report.html")
    assert summary("replay", *files, "--state", state)["learned"] == 1803
    assert "a state of its own" in error("merge", folders[0], "--state", folders[1])
    cli("replay", files[0], "--state", tmp_path / "low", "--rank", 2)
    assert "low-rank" in error("merge", folders[0], tmp_path / "low", "--state", tmp_path / "new")
    assert not (tmp_path / "new").exists()
