"""No single record can ruin a model."""

import io
import json
import pickle
import resource
import stat
import subprocess
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from helpers import (
    COMMAND,
    NAMES,
    auc,
    cli,
    error,
    make_blobs,
    make_products,
    make_records,
    read_lines,
    summary,
    taught,
    uuid_of,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsim import (
    FactoredGCosLA,
    GCosLA,
    KernelGCosLA,
    KNNClassifier,
    Matcher,
    RSWindow,
    load,
    save,
)
from streamsim._base.errors import DataWarning
from streamsim.connectors import iter_file

pytestmark = pytest.mark.filterwarnings("ignore::streamsim._base.errors.DataWarning")

CLEAN, HELD_OUT = make_records(3000), make_records(2000, seed=1)
MODELS = [GCosLA(scale="standard"), FactoredGCosLA(scale="standard"), KernelGCosLA(32), Matcher()]
STRAYS = dict.fromkeys((f"k{j}" for j in range(1000)), 1.0)


def pair(left, right=None, **more):
    return {"left": left, "right": left if right is None else right, "label": 1, **more}


def mapped(records, change):
    return [r | {side: change(r[side]) for side in ("left", "right")} for r in records]


def vectors(records):
    return mapped(records, lambda item: list(item.values()))


def one_by_one(model, records):
    for record in records:
        with suppress(ValueError):
            model.learn_one(record, record["label"])
    return model


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("value", [1e12, -9999])
@pytest.mark.parametrize("place", [0, 200, 2900])
def test_one_wild_item_costs_nothing(model, value, place):
    dirty = [*CLEAN[:place], pair(dict.fromkeys(NAMES, value), CLEAN[0]["left"]), *CLEAN[place:]]
    assert (
        auc(taught(model.clone(), dirty), HELD_OUT)
        > auc(taught(model.clone(), CLEAN), HELD_OUT) - 0.005
    )


def test_wild_values_are_counted_and_named(tmp_path):
    dirty = [
        r | {"left": r["left"] | {"c": -9999}} if i % 100 == 99 else r for i, r in enumerate(CLEAN)
    ]
    result = cli("replay", write(tmp_path / "data", dirty), "--json")
    assert "left out 30 wild values: c (30, last -9999)" in result.stderr
    assert json.loads(result.stdout)["roc_auc"] > 0.95
    with pytest.warns(DataWarning, match="scaling of c"):
        taught(GCosLA(scale="standard"), dirty)


def test_a_wild_item_spoils_no_neighbours():
    rows, classes = make_blobs(900)
    rows[300] = 1e12
    model = KNNClassifier(scale="standard")
    for x, y in zip(rows[:800], classes, strict=False):
        model.learn_one(x, y)
    assert list(map(model.predict_one, rows[800:])) == classes[800:].tolist()


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(
    "change",
    [lambda x: 1000 * x, lambda x: x / 1000, lambda x: x + 50],
    ids=["up", "down", "shift"],
)
def test_a_change_of_units_is_followed(model, change):
    later, test = (
        mapped(r, lambda item: item | {"a": change(item["a"])}) for r in (CLEAN * 3, HELD_OUT)
    )
    old = taught(taught(model.clone(), CLEAN * 5), later)
    assert auc(old, test) > auc(taught(model.clone(), later), test) - 0.02


def with_uuids(records):
    return mapped(records, lambda item: item | {uuid_of(item): 1})


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_names_that_never_recur_stop_entering(model):
    with pytest.warns(DataWarning, match="names that don't recur"):
        model = taught(model.clone(), with_uuids(CLEAN))
    assert model.features == tuple(NAMES)
    assert auc(model, HELD_OUT) > 0.95
    assert "late" in taught(model, mapped(CLEAN[:3], lambda item: item | {"late": 1})).features


def test_strays_that_start_late_cost_no_learning():
    model = taught(MODELS[0].clone(), CLEAN[:500] + with_uuids(CLEAN[500:1000]))
    assert (len(model.features), model._model.seen) == (len(NAMES) + 2 * 16, 1000)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_stray_changes_no_score(model):
    model = taught(model.clone(), CLEAN[:300])
    strayed = [r | {"left": r["left"] | {uuid_of(r): 1}} for r in HELD_OUT[:20]]
    assert list(map(model.score_one, strayed)) == list(map(model.score_one, HELD_OUT[:20]))


def test_the_names_that_wait_are_bounded():
    floods = [pair(CLEAN[0]["left"] | {f"{i}/{k}": 1.0 for k in STRAYS}) for i in range(10)]
    model = taught(GCosLA(), CLEAN[:30] + floods)
    assert model.features == tuple(NAMES)
    assert 4096 <= len(model._trainer.guard.waiting) <= 8192


@pytest.mark.parametrize("place", [0, 500])
def test_a_flood_of_names_does_not_stay(place, tmp_path, state):
    records = [*CLEAN[:place], pair(CLEAN[0]["left"] | STRAYS), *CLEAN[place:]]
    said = cli("replay", write(tmp_path / "data", records), "--state", state).stderr
    assert "recur" in said
    assert load(state).features == tuple(NAMES)


def test_sparse_words_all_enter():
    random = np.random.default_rng(0)
    bags = [dict.fromkeys((f"w{w}" for w in random.zipf(1.3, 12) % 600), 1.0) for _ in range(600)]
    with warnings.catch_warnings(action="error"):
        model = taught(
            FactoredGCosLA(rank=4), [pair(x, z) for x, z in zip(bags[::2], bags[1::2], strict=True)]
        )
    assert set(model.features) == set().union(*bags)


@pytest.mark.parametrize("first", [[1, 2, 3], {"ping": 1}])
def test_the_streams_real_shape_wins(first, tmp_path):
    path = write(tmp_path / "data", records := [pair(first), *vectors(CLEAN[:500])])
    result = cli(
        "replay", path, "--json", "--snapshot-every", 1 + 99 * (first != [1, 2, 3]), "--window", 12
    )
    assert "and the rest 4, so learning started again" in result.stderr
    assert json.loads(result.stdout)["rejected"] == 6
    model = one_by_one(RSWindow(GCosLA()), records).learner
    assert json.loads(result.stdout)["model_sha256"] == model._model.fingerprint()
    assert len(list(iter_file(path))) == 495
    left, right = np.random.default_rng(0).normal(size=(2, 50, 5))
    assert (
        len(taught(one_by_one(Matcher(), records[:1]), (left, right), left[:, 0] > 0).features) == 5
    )


def test_labelled_items_outvote_a_first_one_too(tmp_path):
    rows, classes = make_blobs(300)
    records = [
        {"features": x, "label": y}
        for x, y in zip([[1.0], *rows.tolist()], [0, *classes.tolist()], strict=True)
    ]
    assert summary("replay", write(tmp_path / "data", records))["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("before", "after", "alarm"),
    [
        (
            vectors(CLEAN[:300]),
            mapped(CLEAN[:50], lambda item: [1, 2]),
            "changed length from 4 to 2",
        ),
        (
            CLEAN[:300],
            mapped(CLEAN[:50], lambda i: {"a": i["a"], "b": 1, "c": 1, "e": i["d"]}),
            "d went, as e came",
        ),
    ],
)
def test_a_change_of_shape_raises_an_alarm(before, after, alarm, tmp_path, state):
    assert alarm in cli("replay", write(tmp_path / "data", before + after), "--state", state).stderr
    assert alarm in " ".join(summary("inspect", state)["warnings"])


def timed(wrong, gap=0):
    records = [
        r | {"time": 1_700_000_000 + i + gap * (i >= 600)} for i, r in enumerate(CLEAN[:700])
    ]
    for place in wrong:
        records[place]["time"] = "2099-01-01"
    return records


@pytest.mark.parametrize("wrong", [0, 99, 450])
def test_one_date_in_2099_stops_neither_the_window_nor_rollback(wrong, tmp_path, state):
    flags = "--state", state, "--window-time", 300, "--checkpoint-every", 100
    cli("replay", write(tmp_path / "data", timed([wrong])), *flags)
    assert sum(summary("inspect", state)["clusters"].values()) == 2 * 301
    assert "2099" not in str(summary("inspect", state)["checkpoints"])
    assert summary("rollback", state, "--to", "@1700000520")["learned"] == 500


def test_a_real_gap_in_time_is_followed(tmp_path, state):
    cli(
        "replay",
        write(tmp_path / "data", timed([], gap=10**7)),
        "--state",
        state,
        "--window-time",
        300,
    )
    assert sum(summary("inspect", state)["clusters"].values()) == 2 * 100


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("item", [{}, {"other": 1}])
def test_blank_items_are_no_match_in_python(model, item):
    model = taught(model.clone(), CLEAN[:300])
    with pytest.warns(DataWarning, match="no feature that the model knows"):
        assert (model.predict_one((item, item)), model.score_many([(item, item)])[0]) == (False, 0)


def test_the_command_line_rejects_blank_items_and_takes_respelled_ones(tmp_path, state):
    def spelled(mark):
        return mapped(
            CLEAN[:50], lambda item: {f"x{mark}{n}" if n != "d" else n: v for n, v in item.items()}
        )

    cli("replay", write(tmp_path / "train", spelled("-")), "--state", state)
    result = cli(
        "score",
        write(tmp_path / "test", [*spelled("_"), pair({}), pair({"q": 1})]),
        "--state",
        state,
    )
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert ["rejected" in line for line in lines[-3:]] == [False, True, True]


def test_a_rejected_record_brings_no_category(tmp_path):
    good = [
        r | {"time": i}
        for i, r in enumerate(mapped(CLEAN[:40], lambda item: item | {"hue": "red"}))
    ]
    bad, flags = pair({"a": 1, "hue": "blue"}), ("--categorical", "hue", "--window-time", 99)
    clean = summary("replay", write(tmp_path / "clean", good), *flags)
    dirty = summary("replay", write(tmp_path / "dirty", [*good[:20], bad, *good[20:]]), *flags)
    assert dirty == clean | {"rejected": 1}


ODD = st.sampled_from([0, 1, -9999, 1e12, -1e150, 1e-300, 250.0])
ODD_ITEMS = st.one_of(
    st.dictionaries(st.sampled_from([*NAMES, "ping"]), ODD | st.just("a word")),
    st.lists(ODD, min_size=1, max_size=6),
    st.just(dict(list(STRAYS.items())[:200])),
)
CLEAN_AREAS = {}


@settings(max_examples=60)
@given(
    st.sampled_from(MODELS),
    st.integers(0, 20) | st.integers(0, len(CLEAN)),
    st.builds(pair, ODD_ITEMS, st.none() | ODD_ITEMS, label=st.booleans()),
)
def test_any_one_record_anywhere_leaves_the_auc(model, place, record):
    if str(model) not in CLEAN_AREAS:
        CLEAN_AREAS[str(model)] = auc(taught(model.clone(), CLEAN), HELD_OUT)
    dirty = one_by_one(taught(model.clone(), CLEAN[:place]), [record, *CLEAN[place : place + 30]])
    assert abs(auc(taught(dirty, CLEAN[place + 30 :]), HELD_OUT) - CLEAN_AREAS[str(model)]) < 0.01


@pytest.mark.parametrize("learner", ["gcosla", "matcher"])
def test_the_guards_go_on_with_the_same_bits(learner, tmp_path, state):
    records = [pair([1, 2], time=0), *vectors(timed([12, 40]))[:60]]
    records[30]["left"][1] = 1e12
    records += with_uuids(timed([])[60:130]) + mapped(
        timed([])[130:200], lambda item: item | {"late": 2}
    )
    flags = "--learner", learner, "--window-time", 50, "--snapshot-every", 50
    whole = summary(
        "replay", write(tmp_path / "whole", records), "--state", tmp_path / "unbroken", *flags
    )
    for stop in 4, 14, 31, 42, 70, 100, 132, len(records):
        resumed = summary(
            "replay",
            write(tmp_path / "data", records[:stop]),
            "--state",
            state,
            *flags,
            "--max-rejected",
            1,
        )
    assert resumed | {"snapshots": 0} == whole | {"snapshots": 0}
    assert pickle.dumps(load(state)) == pickle.dumps(load(tmp_path / "unbroken"))


def test_stray_fields_of_text_get_no_view():
    model = taught(
        Matcher(),
        [
            r | {s: r[s] | {f"k{i}": "x"} for s in ("left", "right")}
            for i, r in enumerate(make_products(300))
        ],
    )
    assert list(model._model.text.fields) == ["price", "title"]


def test_the_log_of_rejections_is_bounded_and_cut_back(tmp_path, state):
    records, flags = (
        [r if i % 3 else {"left": i} for i, r in enumerate(CLEAN[:900])],
        ("--rejected-bytes", 8000),
    )
    cli("replay", write(tmp_path / "data", records[:890]), "--state", state, *flags)
    checkpoint = (state / "checkpoint.npz").read_bytes()
    for _ in range(2):  # As if it had been killed before its checkpoint.
        (state / "checkpoint.npz").write_bytes(checkpoint)
        cli("replay", write(tmp_path / "data", records + records[:21]), "--state", state, *flags)
    files = list(state.glob("rejected*"))
    lines = sorted(entry["position"]["line"] for file in files for entry in read_lines(file))
    assert lines == list(range(lines[0], 921, 3))
    assert (len(files), sum(file.stat().st_size for file in files) <= 8000) == (4, True)


def wide_npz(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (4, 4_000_000)}
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for side in "left", "right":
            file.writestr(f"{side}.npy", header.getvalue() + bytes(32_000_000))


def wide_csv(path, width=50_000):
    names = [f"{side}_f{j}" for side in ("left", "right") for j in range(width)]
    write(path, ",".join([*names, "label"]) + "\n" + ("1," * 2 * width + "1\n") * 3)


@pytest.mark.parametrize(
    ("make", "flags", "cause"),
    [
        (
            lambda p: pd.DataFrame([pair(np.zeros(200_000))] * 20).to_parquet(p),
            [],
            "32,768 features",
        ),
        (wide_npz, [], "32,768 features"),
        (wide_csv, [], "32,768 features"),
        (lambda p: wide_csv(p, 20_000), [], "limit of 4,096"),
        (lambda p: write(p, [pair([1] * 4096)] * 3), ["--window", "1000000"], "lower window_size"),
        (
            lambda p: write(p, [{"features": [1] * 4096, "label": 1}] * 3),
            ["--knn-window", "1000000"],
            "--knn-window",
        ),
    ],
)
def test_past_a_limit_it_refuses_before_allocating(make, flags, cause, tmp_path):
    make(path := tmp_path / "data")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    result = subprocess.run(
        [COMMAND, "replay", path, *flags], capture_output=True, text=True, preexec_fn=cap
    )
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_saving_keeps_a_files_mode(tmp_path):
    (path := tmp_path / "model").touch(0o600)
    save(GCosLA(), path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_merging_again_with_fewer_features(tmp_path):
    for name, records in (
        ("wide", CLEAN[:60]),
        ("narrow", mapped(CLEAN[:60], lambda i: {"b": i["b"]})),
    ):
        cli("replay", write(tmp_path / f"{name}.jsonl", records), "--state", tmp_path / name)
        merged = summary("merge", tmp_path / name, "--state", tmp_path / "merged")
    assert (merged["snapshots"], load(tmp_path / "merged").features) == (2, ("b",))


def test_a_window_keeps_the_ids_of_a_batch():
    records = make_records(5, ids=True)
    for batch in records, pd.json_normalize(records).drop(columns="label"):
        window = taught(RSWindow(GCosLA()), batch, [r["label"] for r in records])
        assert window.take_snapshot().ids.tolist()[:3] == ["l0", "r0", "l1"]


def test_a_model_that_has_settled_does_not_start_again(tmp_path):
    records = vectors(CLEAN[:30]) + [pair([1, 2])] * 2000
    assert "wrong length" in error("replay", write(tmp_path / "data", records))
