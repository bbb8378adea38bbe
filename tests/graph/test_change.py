"""Snapshots say whether a stream has changed, what has, and when."""

import html
import pickle

import numpy as np
import pytest
from helpers import cli, error, summary, write

from streamsim import FactoredGCosLA, GCosLA, KNNClassifier, Matcher, RSWindow, load, save
from streamsim._engine.engine import Engine
from streamsim._inputs.records import Record
from streamsim.connectors import iter_file

CENTRES = 4 * np.random.default_rng(0).normal(size=(5, 6))
JANUARY = 1_767_225_600


def item(random, kind, shift=0):
    values = CENTRES[kind] + random.normal(size=6)
    return dict(zip("abcdef", values.tolist(), strict=True)) | {"g": random.normal() + shift}


def pairs(count, seed, kinds=(0, 1, 2, 3), shift=0):
    random = np.random.default_rng(seed)
    for _ in range(count):
        a, b = random.choice(kinds, 2)
        b = a if random.random() < 0.5 else b
        yield (item(random, a, shift), item(random, b, shift)), bool(a == b)


def snapshots(window, stream):
    found = {}
    for x, y in stream:
        window.learn_one(x, y)
        found |= {window.snapshot.number: window.snapshot} if window.snapshot else {}
    return list(found.values())


def in_runs(count):
    """Each left item meets five others, one after another."""
    random = np.random.default_rng(0)
    for (left, _), _ in pairs(count // 5, 0):
        for _ in range(5):
            yield (left, {n: v + random.normal() for n, v in left.items()}), random.random() < 0.5


def resent(count):
    stream = list(pairs(count // 2, 0))
    return [own for start in range(0, count // 2, 50) for own in 2 * stream[start : start + 50]]


def few_items(count):
    known = list(pairs(40, 0))
    return [known[i] for i in np.random.default_rng(0).integers(40, size=count)]


@pytest.mark.parametrize(
    ("stream", "every"),
    [
        (pairs(2000, 0), 250),
        (pairs(1000, 1), 50),
        (in_runs(2000), 250),
        (resent(2400), 300),
        (few_items(2000), 250),
    ],
    ids=["apart", "overlapping", "runs", "resent", "few items"],
)
def test_a_steady_stream_has_no_change_and_keeps_its_clusters(stream, every):
    taken = snapshots(RSWindow(FactoredGCosLA(), 500, every), stream)
    assert not any(own.changed or own.change or own.events or own.differences for own in taken)
    assert len({frozenset(own.clusters.tolist()) for own in taken[4:]}) == 1


def test_a_new_kind_of_item_is_found_and_described():
    stream = [*pairs(1000, 0), *pairs(500, 1, kinds=(0, 1, 2, 4))]
    _, steady, last = snapshots(RSWindow(FactoredGCosLA(), snapshot_every=500), stream)
    assert (steady.changed, last.changed) == (False, True)
    assert last.change == pytest.approx(0.25, abs=0.07)
    assert sorted(event["kind"] for event in last.events) == ["birth", "death"]
    trends = {own["trend"]: own for own in last.cluster_summaries}
    assert trends.keys() == {None, "came", "went"}
    assert trends["went"]["description"]
    typical = [last.ids.tolist().index(own["id"]) for own in trends["came"]["typical"]]
    assert last.clusters[typical].tolist() == 3 * [trends["came"]["id"]]


def test_a_feature_that_the_model_ignores_is_named_when_it_shifts():
    stream = [*pairs(1000, 0), *pairs(500, 1, shift=1)]
    last = snapshots(RSWindow(GCosLA(), snapshot_every=500), stream)[-1]
    (named,) = (own for own in last.differences if own["kind"] == "feature")
    assert named["name"] == "g"
    assert last.change == pytest.approx(0.38, abs=0.07)


def test_a_new_class_is_named_and_clusters_have_their_mix():
    random = np.random.default_rng(0)
    kinds = [*random.choice(4, 1000), *random.choice(5, 500, p=[0.225] * 4 + [0.1])]
    stream = ((item(random, kind), f"kind {kind}") for kind in kinds)
    last = snapshots(RSWindow(KNNClassifier(), 500, 500), stream)[-1]
    assert last.differences[0]["description"].startswith("class kind 4: from 0% of the items to ")
    (new,) = (own for own in last.cluster_summaries if own["trend"] == "came")
    assert new["classes"]["kind 4"] > 0.75


def test_words_say_what_changed_in_text():
    random = np.random.default_rng(0)

    def stream(things):
        for a, b in random.choice(things, (300, 2)):
            yield (f"{a} n{random.integers(9999)}", f"{b} n{random.integers(9999)}"), bool(a == b)

    both = [*stream(["red kettle", "desk lamp"]), *stream(["red kettle", "desk lamp", "tent"])]
    last = snapshots(RSWindow(Matcher(), 600, 300), both)[-1]
    assert next(own["name"] for own in last.differences if own["kind"] == "word") == "tent"
    assert "“tent”" in [own["description"] for own in last.cluster_summaries]


def signs(count, decides, start=0):
    rows = np.random.default_rng(decides).normal(size=(count, 2, 6)).round(3).tolist()
    for n, (x, z) in enumerate(rows, start):
        left, right = (dict(zip("abcdef", own, strict=True)) for own in (x, z))
        label = x[decides] * z[decides] > 0
        yield {"left": left, "right": right, "label": label, "time": JANUARY + 60 * n}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    file = write(folder / "pairs", [*signs(3000, 0), *signs(3000, 4, 3000)])
    cli("replay", file, "--state", folder / "state", "--snapshot-every", 1500)
    return folder / "state"


def test_alarms_and_takeovers_are_kept_with_their_times(changed, tmp_path):
    found = summary("inspect", changed)
    kinds = {own["kind"]: own for own in found["incidents"]}
    assert 3000 < kinds["takeover"]["record"] <= 3400
    assert kinds["log_loss"]["time"] == JANUARY + 60 * (kinds["log_loss"]["record"] - 1)
    cli("report", changed, "-o", tmp_path / "report.html")
    for text in cli("inspect", changed).stdout, (tmp_path / "report.html").read_text():
        assert "2026-01-03" in text
        assert "log-loss rose from" in text
        assert "took over" in text


def test_a_report_as_of_a_snapshot_shows_nothing_later(changed, tmp_path):
    for number in 2, 3:
        cli("report", changed, "--snapshot", number, "-o", tmp_path / f"{number}.html")
    before, after = ((tmp_path / f"{number}.html").read_text() for number in (2, 3))
    assert "The clusters of snapshot 2" in before
    assert ("took over" in before, "took over" in after) == (False, True)
    assert "weigh features differently: " in after
    assert "no snapshot 9" in error("report", changed, "--snapshot", 9, "-o", tmp_path / "x.html")


def test_labelled_items_get_an_alarm(tmp_path):
    random = np.random.default_rng(0)
    kinds = random.choice(4, 2500).tolist()
    rows = [
        item(random, kind) | {"label": (kind + (n >= 2000)) % 4} for n, kind in enumerate(kinds)
    ]
    assert "by record 2,250, the accuracy fell" in cli("replay", write(tmp_path / "a", rows)).stderr


def test_a_window_from_python_takes_times_and_has_a_report(tmp_path):
    window = RSWindow(GCosLA(), window_time=3600, snapshot_seconds=7200)
    times = [
        own.time for own in snapshots(window, iter_file(write(tmp_path / "a", list(signs(500, 0)))))
    ]
    assert times == [JANUARY + 7200 * n for n in (1, 2, 3, 4)]
    assert len(window.snapshot.ids) == 2 * 61
    save(window, tmp_path / "window.npz")
    cli("report", tmp_path / "window.npz", "-o", tmp_path / "report.html")
    cli("export", tmp_path / "window.npz", "-o", tmp_path / "edges.csv")
    copies = load(tmp_path / "window.npz"), pickle.loads(pickle.dumps(window))
    for page in (tmp_path / "report.html").read_text(), *(own._repr_html_() for own in copies):
        assert "2026-01-01 0" in page
        assert "The clusters of snapshot 4" in page
        assert "<polyline" in html.unescape(page)


@pytest.mark.parametrize("step", [1, 7, 1000])
def test_snapshots_by_time_depend_on_no_batch_or_restart_or_wrong_time(step):
    times = [JANUARY + 60 * n for n in range(100)]
    times[45] = 4e9
    records = [Record(x, y, time=t) for (x, y), t in zip(pairs(100, 0), times, strict=True)]
    engine, taken = Engine({"snapshot_seconds": 1800}), []
    with pytest.warns(UserWarning, match="far ahead"):
        for start in range(0, 100, step):
            taken += engine.apply(records[start : start + step]).snapshots
            engine = Engine.from_state(engine.state())
    assert [own.learned for own in taken + engine.finish()] == [31, 61, 91, 100]


def test_a_date_of_fractions_is_no_time(tmp_path, state):
    rows = "date,a,label\n" + "".join(f"{n / 400},{n % 7},{n % 2}\n" for n in range(300))
    cli("replay", write(tmp_path / "a.csv", rows), "--state", state)
    assert summary("inspect", state)["history"][0]["time"] is None
