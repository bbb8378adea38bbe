"""Exports, neighbours, the report, `evaluate` and `demo`."""

import csv
import os
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import NAMES, cli, error, make_blobs, make_records, missing, summary, write
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score

from streamsim import load, save
from streamsim._metrics.splits import sample_pairs
from streamsim._models.matrices.affine_map import unit_rows

HOSTILE = [
    '<script>document.title="run"</script>',
    '"><img src=x onerror=alert(1)>',
    "=HYPERLINK(1)",
    "a&b\x1b[31m",
]


def trained(tmp_path, records, *flags):
    cli("replay", write(tmp_path / "pairs.jsonl", records), "--state", tmp_path / "state", *flags)
    return tmp_path / "state"


def exported(state, name, *flags):
    cli("export", state, "-o", state.with_name(name), *flags)
    return state.with_name(name)


@pytest.mark.parametrize(
    "flags", [[], ["--scale", "none"], ["--rank", 2], ["--rank", 2, "--scale", "none"]], ids=str
)
def test_the_plain_cosine_of_an_export_is_the_learned_similarity(tmp_path, flags):
    records = make_records(300)
    for record in records:
        for side in "left", "right":
            record[side] |= {"b": 50 + 9 * record[side]["b"], "constant": 3}
    state = trained(tmp_path, records, *flags)
    model, file = load(state), np.load(exported(state, "map.npz"))
    items = [{"a": 1, "b": 40, "c": 2, "d": 0, "constant": 4}, {"b": 55, "a": -1}]
    rows = np.array(
        [
            [item.get(n, fill) for n, fill in zip(file["features"], file["fill"], strict=True)]
            for item in items
        ]
    )
    x, z = unit_rows(rows @ file["weight"].T + file["bias"])
    assert x @ z == pytest.approx(model.similarity(*items), abs=1e-12)
    assert 1 / (1 + np.exp(-file["slope"] * (x @ z) - file["intercept"])) == pytest.approx(
        model.predict_proba_one(items)[True]
    )
    assert file["model_sha256"] == model._model.fingerprint()
    if "--rank" in flags:
        file = np.load(exported(state, "factors.npz", "--factors"))
        scaled = np.hstack(
            [(rows - file["fill"]) * file["gain"], np.tile(file["constant"], (2, 1))]
        )
        x, z = unit_rows(scaled + scaled @ file["V"].T @ file["U"])
        assert x @ z == pytest.approx(model.similarity(*items), abs=1e-12)


def test_a_model_saved_from_python_exports_as_its_state_does(tmp_path):
    state = trained(tmp_path, make_records(100))
    save(load(state), tmp_path / "model")
    assert (
        exported(tmp_path / "model", "a.npz").read_bytes() == exported(state, "b.npz").read_bytes()
    )


def test_dims_keeps_the_directions_that_matter(tmp_path):
    records = make_records(1000)
    state = trained(tmp_path, records)
    file = np.load(exported(state, "map.npz", "--dims", 1))
    assert file["weight"].shape == (1, 4)
    assert abs(file["weight"][0, 0]) > 0.9 * np.linalg.norm(file["weight"])
    assert "more than the 5" in error("export", state, "-o", tmp_path / "map.npz", "--dims", 9)
    assert "only a model with a rank" in error(
        "export", state, "-o", tmp_path / "map.npz", "--factors"
    )
    assert "export writes" in error("export", state, "-o", tmp_path / "map.txt")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    records = make_records(600, ids=True)
    for record in records:
        for side in "left", "right":
            record[side] = dict(zip(HOSTILE, record[side].values(), strict=True))
    for record, name in zip(records[-4:], HOSTILE, strict=True):
        record["left_id"] = name
    return trained(
        tmp_path_factory.mktemp("hostile"), records, "--snapshot-every", 200, "--window", 200
    )


def test_snapshots_export_whole_and_text_stays_text(hostile):
    S = sparse.load_npz(hostile / "snapshots/00000003.npz")
    with exported(hostile, "edges.csv").open(newline="") as file:
        edges = list(csv.DictReader(file))
    assert sum(float(edge["weight"]) for edge in edges) == pytest.approx(S.sum() / 2)
    with exported(hostile, "nodes.csv", "--nodes").open(newline="") as file:
        assert {"'=HYPERLINK(1)", HOSTILE[0]} < {node["id"] for node in csv.DictReader(file)}
    graph = ElementTree.parse(exported(hostile, "graph.graphml"))
    assert (len(graph.findall(".//{*}node")), len(graph.findall(".//{*}edge"))) == (200, S.nnz // 2)
    assert set(HOSTILE[:3]) < {data.text for data in graph.findall(".//{*}data[@key='label']")}
    assert "l100" in exported(hostile, "first.csv", "--snapshot", 1).read_text()
    assert (
        "\x1b" not in cli("inspect", hostile).stdout + cli("neighbors", hostile, HOSTILE[3]).stdout
    )


def test_neighbors_are_the_most_similar_items(tmp_path):
    records = make_records(100, ids=True)
    records[9]["right"] = records[5]["left"]
    state = trained(tmp_path, records)
    model = load(state)
    similarity = {
        r[f"{side}_id"]: model.similarity(records[5]["left"], r[side])
        for r in records
        for side in ("left", "right")
    }
    del similarity["l5"]
    found = summary("neighbors", state, "l5")["neighbors"]
    assert [n["id"] for n in found] == sorted(similarity, key=similarity.get, reverse=True)[:11]
    assert [n["similarity"] for n in found] == pytest.approx(
        [similarity[n["id"]] for n in found], abs=1e-5
    )
    assert "has no item 'l500'" in error("neighbors", state, "l500")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text.append(data)


def test_the_report_in_a_browser(hostile, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not browser:
        missing("the report test needs Chromium")
    cli("report", hostile, "-o", tmp_path / "report.html")
    quiet = "--disable-gpu --no-first-run --disable-background-networking --disable-sync"
    quiet += " --disable-component-update"
    command = [
        browser,
        "--headless",
        *quiet.split(),
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
    ]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [(tmp_path / "report.html").as_uri()]
    page = Page(
        subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout
    )
    assert (page.tags.count("svg"), page.tags.count("circle"), page.tags.count("polyline")) == (
        3,
        200,
        2,
    )
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes
    assert HOSTILE[0] in page.text
    assert any(text.startswith(HOSTILE[1] + " (cluster") for text in page.text)


@pytest.mark.parametrize(
    "content",
    [[], make_records(1), make_records(1) * 300, "a,b,label\n" + "1,2,x\n3,1,y\n" * 20],
    ids=["empty", "one", "copies", "items"],
)
def test_a_report_needs_little_data(tmp_path, content):
    cli("report", trained(tmp_path, content), "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    assert "came to matter" not in html  # Weights from so little would be noise.
    assert "</h2></section>" not in html
    assert ("The graph" in html) == bool(content)
    assert "nan" not in html


def test_the_demo_shows_a_gain_and_writes_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = summary("demo")
    assert result["roc_auc"] > result["cosine_roc_auc"] + 0.04
    assert [path.name for path in tmp_path.iterdir()] == ["streamsim-demo.html"]


def test_evaluate_says_that_learning_helps_whatever_the_order(tmp_path):
    records = make_records(1000)
    result = summary("evaluate", write(tmp_path / "pairs", records))
    assert (result["helps"], result["test_pairs_sharing_an_item"]) == (True, 0)
    low, high = result["learned"]["roc_auc_interval"]
    assert result["scaled_cosine"]["roc_auc"] < low < result["learned"]["roc_auc"] < high
    assert (
        summary("evaluate", write(tmp_path / "pairs", sorted(records, key=lambda r: r["label"])))
        == result
    )
    assert cli("evaluate", tmp_path / "pairs").stdout.splitlines()[-1].startswith("Learning helps")
    assert list(tmp_path.iterdir()) == [tmp_path / "pairs"]


@pytest.mark.parametrize("seed", range(5))
def test_evaluate_says_that_random_labels_teach_nothing(tmp_path, seed):
    labels = np.random.default_rng(seed).integers(2, size=1000).tolist()
    records = [record | {"label": y} for record, y in zip(make_records(1000), labels, strict=True)]
    assert not summary("evaluate", write(tmp_path / "pairs", records))["helps"]


def test_evaluate_measures_as_scikit_learn_does_and_chooses_without_the_test_rows(tmp_path):
    train, test = write(tmp_path / "train", make_records(800)), make_records(300, seed=1)
    grid = "--grid", "max-step=0.000001,0.1", "--grid", "learner=gcosla,factored"
    result = summary("evaluate", train, "--test", write(tmp_path / "test", test), *grid)
    left, right = (
        unit_rows(np.array([[r[side][n] for n in NAMES] for r in test]))
        for side in ("left", "right")
    )
    scores, y = (left * right).sum(axis=1), [record["label"] for record in test]
    assert result["raw_cosine"]["roc_auc"] == pytest.approx(roc_auc_score(y, scores))
    assert result["raw_cosine"]["average_precision"] == pytest.approx(
        average_precision_score(y, scores)
    )
    assert (len(result["grid"]), result["grid"][0]["settings"]["max_step"]) == (4, 0.1)
    flipped = write(tmp_path / "test", [record | {"label": 1 - record["label"]} for record in test])
    assert summary("evaluate", train, "--test", flipped, *grid)["grid"] == result["grid"]


@pytest.mark.parametrize(("items", "shares"), [(300, False), (6, True)])
def test_evaluate_holds_items_out_where_it_can_and_says_where_not(tmp_path, items, shares):
    rows, classes = make_blobs(items, spread=2)
    pairs = sample_pairs(
        np.arange(items), classes, 100 if shares else 2000, np.random.default_rng(0)
    )
    file = write(
        tmp_path / "pairs", [[rows[i].tolist(), rows[j].tolist(), y] for i, j, y in pairs.tolist()]
    )
    assert bool(summary("evaluate", file)["test_pairs_sharing_an_item"]) == shares
    assert ("test pairs share an item" in cli("evaluate", file).stdout) == shares


def test_evaluate_takes_labelled_items_and_refuses_one_class(tmp_path):
    rows, classes = make_blobs(200, p=20, spread=0.6)
    rows[:, 3:] *= 6
    items = [
        {"features": x, "label": y} for x, y in zip(rows.tolist(), classes.tolist(), strict=True)
    ]
    assert summary("evaluate", write(tmp_path / "items", items))["helps"]
    assert "two different labels" in error("evaluate", write(tmp_path / "items", items[::3]))
