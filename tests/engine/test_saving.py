import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import make_pairs, make_records, summary, write
from hypothesis import given
from hypothesis import strategies as st
from river import linear_model, preprocessing
from scipy import sparse

from streamsim import (
    BothSides,
    Embedder,
    FactoredGCosLA,
    GCosLA,
    KNNClassifier,
    RSWindow,
    load,
    save,
)
from streamsim._base import archive, upgrade
from streamsim._window.snapshot import snapshot_bytes

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = [
    GCosLA(scale="standard"),
    GCosLA(rule="published", margin=0.1),
    FactoredGCosLA(average="uniform"),
    FactoredGCosLA(rank=2),
    KNNClassifier(window_size=50, scale="standard"),
    Embedder(),
    RSWindow(GCosLA(), 31, 40),
    RSWindow(KNNClassifier(), 31, 40, window_time=20),
]


def learn(model, start, stop):
    for i, (x, z, y) in list(enumerate(zip(*make_pairs(150), strict=True)))[start:stop]:
        x = dict(zip(["a", 2, ("b", 1), "late"][: 3 + (i > 70)], x, strict=False))
        extras = {"t": i} if isinstance(model, RSWindow) else {}
        model.learn_one(
            x
            if getattr(model, "learner", model)._trainer.sides == 1
            else (x, dict(zip(x, z, strict=False))),
            bool(y),
            **extras,
        )
    return model


def saved(model, path):
    save(model, path)
    return path.read_bytes()


@pytest.mark.parametrize("template", MODELS, ids=str)
@pytest.mark.parametrize("cut", [0, 1, 45, 110])
def test_save_load_and_go_on_equals_an_unbroken_run(template, cut, tmp_path):
    path = tmp_path / "model"
    save(learn(template.clone(), 0, cut), path)
    resumed, unbroken = learn(load(path), cut, 150), learn(template.clone(), 0, 150)
    if isinstance(template, RSWindow):
        assert resumed.cluster_one({"a": 1}) == unbroken.cluster_one({"a": 1})
        resumed, unbroken = (window.take_snapshot() for window in (resumed, unbroken))
        assert snapshot_bytes(resumed) == snapshot_bytes(unbroken)
    else:
        assert repr(resumed) == repr(unbroken)
        assert saved(resumed, path) == saved(unbroken, path)


@pytest.mark.parametrize(
    ("model", "step"),
    [
        (BothSides(preprocessing.StandardScaler()) | GCosLA(), "BothSides"),
        (linear_model.Perceptron(), "Perceptron"),
    ],
)
def test_other_estimators_are_pointed_to_pickle(model, step, tmp_path):
    with pytest.raises(TypeError, match=rf"{step}.*pickle"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_reported_or_harmless(place, cut, tmp_path):
    model = learn(GCosLA(), 0, 20)
    data = bytearray(saved(model, tmp_path / "model"))
    data[int(place * len(data))] ^= 0x10
    write(tmp_path / "model", bytes(data[: int(place * len(data))] if cut else data))
    try:
        assert load(tmp_path / "model")._model.fingerprint() == model._model.fingerprint()
    except ValueError as error:
        assert "is damaged" in str(error)


def rewritten(path, change):
    arrays = dict(np.load(path))
    change(arrays)
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return write(path, buffer.getvalue())


def newer(arrays):
    header = json.loads(arrays["header"].tobytes()) | {"format": upgrade.VERSION + 1}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_altered_files_are_refused_and_run_nothing(tmp_path):
    path, sprung = tmp_path / "model", tmp_path / "sprung"
    for change, cause in [
        (newer, "newer than"),
        (lambda arrays: arrays["learner/matrices"].fill(2), "checksum"),
        (lambda arrays: arrays.update(header=np.array([Trap(sprung)])), "damaged"),
    ]:
        save(learn(GCosLA(), 0, 5), path)
        with pytest.raises(ValueError, match=cause):
            load(rewritten(path, change))
    assert not sprung.exists()


def test_shapes_are_checked_even_under_a_good_checksum(tmp_path):
    state = archive.from_bytes(saved(learn(GCosLA(), 0, 5), tmp_path / "model"), "")
    state["learner"]["matrices"] = np.zeros((3, 1, 1))
    with pytest.raises(ValueError, match="an array is"):
        load(write(tmp_path / "model", archive.to_bytes(state)))


RELEASED = sorted(FIXTURES.glob("format-*/expected.json"))


@pytest.mark.parametrize("expected", RELEASED, ids=lambda path: path.parent.name)
def test_what_a_release_stored_still_opens(expected, tmp_path):
    folder = Path(shutil.copytree(expected.parent, tmp_path / "copy"))
    figures = json.loads(expected.read_text())
    for name, similarity in figures["similarities"].items():
        model = load(folder / name)
        learner = getattr(model, "learner", model)
        assert learner.similarities(figures["x"], [figures["z"]])[0] == pytest.approx(
            similarity, abs=1e-9
        )
    for name, before in figures["states"].items():
        assert summary("inspect", folder / name).items() >= before.items()
        assert sparse.load_npz(folder / name / "snapshots/00000001.npz").nnz
        assert summary("neighbors", folder / name, "l1", "--snapshot", 1)["neighbors"]
    more = write(tmp_path / "more.jsonl", make_records(10, seed=9))
    assert (
        summary("replay", more, "--state", folder / "pairs")["learned"]
        == figures["states"]["pairs"]["learned"] + 10
    )
    assert (
        summary("replay", folder / "daemon/journal")["learned"]
        == figures["states"]["daemon"]["learned"]
    )
    assert summary("rollback", folder / "pairs", "--to", 0)["learned"] == 0


def test_a_released_bookmark_in_a_parquet_file_still_holds(tmp_path, state):
    left, right = np.random.default_rng(0).normal(size=(2, 80, 3)).round(3)
    columns = {
        "left": left.tolist(),
        "right": right.tolist(),
        "label": left[:, 0] * right[:, 0] > 0,
    }
    pd.DataFrame(columns).to_parquet(grown := tmp_path / "moved and grown")
    state.mkdir()
    shutil.copy(FIXTURES / "format-1/parquet-checkpoint.npz", state / "checkpoint.npz")
    assert summary("replay", grown, "--state", state)["learned"] == 80


def test_the_current_format_has_a_fixture():
    assert RELEASED[-1].parent.name == f"format-{upgrade.VERSION}"
