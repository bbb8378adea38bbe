"""dedupe, link and suggest, and tables for each side."""

import csv
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import PEOPLE, ROOT, cli, error, make_products, read_lines, summary, write


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def table(path, rows):
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.fixture
def products(tmp_path, state):
    cli(
        "replay",
        write(tmp_path / "train", make_products(300)),
        "--learner",
        "matcher",
        "--state",
        state,
    )
    records = make_products(60, seed=1)
    files = [
        table(tmp_path / f"{side}.csv", [r[side] for r in records]) for side in ("left", "right")
    ]
    return files, {(str(i), str(i)) for i, r in enumerate(records, 1) if r["label"]}


def test_the_walk_through_runs_as_it_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = "".join(
        re.findall(r"```console\n(.*?)```", (ROOT / "docs/walk-through.md").read_text(), re.S)
    )
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
        program, *arguments = shlex.split(command)
        if program == "streamsim":
            said = cli(*arguments).output
        elif program == "head":
            said = "".join(
                (tmp_path / arguments[1]).read_text().splitlines(True)[: -int(arguments[0])]
            )
        else:
            PEOPLE["main"](*arguments[1:])
            said = capsys.readouterr().out
        # The last digits, and so which pairs are suggested, depend on the processor.
        lines = [re.sub(r"\b[0-9a-f]{64}|\d[\d.,]*", "#", out) for out in (said, shown)]
        assert (
            lines[0].replace("compiling kernels; later runs will start at once\n", "") == lines[1]
        ), command
    entities = pd.read_csv("entities.csv")
    assert PEOPLE["pairwise_f1"](entities.id, entities.entity) > 0.98


def test_link_finds_the_matches_by_row_number(products, state, tmp_path):
    (files, matches), out = products, tmp_path / "links.csv"
    cli("link", *files, "--state", state, "-o", out, "--one-to-one")
    assert {(row["left_id"], row["right_id"]) for row in rows_of(out)} >= matches
    assert len({row["right_id"] for row in rows_of(out)}) == len(rows_of(out)) < 1.5 * len(matches)
    cli("link", *files, "--state", state, "-o", tmp_path / "top.jsonl", "--top", 3)
    top = read_lines(tmp_path / "top.jsonl")
    assert [line["left_id"] for line in top] == np.arange(1, 61).repeat(3).astype(str).tolist()
    assert top[0]["similarity"] >= top[1]["similarity"] >= top[2]["similarity"]


def test_one_wrong_link_joins_no_two_groups(tmp_path):
    names = ["alpha bravo charlie", "xray yankee zulu"]
    rows = [
        {"id": f"{g}-{i}", "name": name, "copy": f"n{i}"}
        for g, name in enumerate(names)
        for i in range(30)
    ]
    rows += [{"id": "bridge", "name": " ".join(names)}, {"id": "blank"}, {"id": "blank too"}]
    cli("dedupe", table(tmp_path / "t.csv", rows), "-o", tmp_path / "out.csv", "--threshold", 0.2)
    entity = [row["entity"] for row in rows_of(tmp_path / "out.csv")]
    assert entity[:60] == ["1"] * 30 + ["2"] * 30
    assert (entity[60] in "12", entity[61:]) == (True, ["3", "4"])


def test_numbers_are_deduplicated_too(tmp_path):
    random, classes = np.random.default_rng(0), np.arange(90) % 30
    rows = random.normal(size=(30, 3))[classes] + random.normal(0, 0.003, (90, 3))
    result = cli(
        "dedupe", table(tmp_path / "t.csv", [dict(zip("abc", row, strict=False)) for row in rows])
    )
    assert [int(line.split(",")[1]) for line in result.stdout.splitlines()[1:]] == (
        classes + 1
    ).tolist()


def test_suggestions_are_new_inert_and_can_be_replayed(tmp_path, state):
    rows = [
        row | {"id": "=" + row["id"], "name": "@" + row["name"]} for row in PEOPLE["people"](40)
    ]
    people, asked = table(tmp_path / "people.csv", rows), set()
    for n in range(3):
        cli("suggest", people, "-n", 30, "-o", review := tmp_path / f"{n}.csv", "--state", state)
        pairs = rows_of(review)
        assert not any(cell.startswith(("=", "@")) for row in pairs for cell in row.values())
        new = [frozenset([row["left_id"], row["right_id"]]) for row in pairs]
        assert asked.isdisjoint(new)
        asked |= set(new[:20])
        PEOPLE["main"]("label", review)
        PEOPLE["write"](review, rows_of(review)[:20] + pairs[20:])
        assert summary("replay", review, "--state", state)["learned"] == len(asked) == 20 * (n + 1)


def test_what_cannot_be_searched_is_named(products, state, tmp_path):
    (left, _), _ = products
    assert "is empty" in error("dedupe", write(tmp_path / "e.csv", "id,title\n"))
    assert "line 3: id 'a' is repeated" in error(
        "dedupe", write(tmp_path / "r.csv", "id,title\na,x y\na,y z\n")
    )
    other = write(tmp_path / "o.csv", "id,name\na,x y\nb,y z\n")
    assert "none of the columns" in error("link", left, other, "--state", state)
    assert "no column sku" in error("dedupe", left, "--id", "sku")
    assert ".csv or .jsonl" in error("dedupe", left, "-o", tmp_path / "out.ods")
    assert "would be overwritten" in error("dedupe", left, "-o", left)
    more = table(tmp_path / "m.csv", [{"title": "red pan", "colour": "red"}] * 2)
    assert (
        "leaving out colour, which the model never saw"
        in cli("dedupe", more, "--state", state).stderr
    )


def test_each_side_has_its_own_table(tmp_path, state):
    random = np.random.default_rng(0)
    values, pairs = random.normal(size=(2, 6, 2)).round(3), random.integers(6, size=(200, 2))
    a, b = (
        table(
            tmp_path / f"table{n}.csv", [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(own)]
        )
        for n, own in zip("AB", values, strict=True)
    )
    records = [{"left_id": i, "right_id": j, "label": int(i == j)} for i, j in pairs.tolist()]
    joined = [
        r | {"left": values[0, r["left_id"]].tolist(), "right": values[1, r["right_id"]].tolist()}
        for r in records
    ]
    ids = write(tmp_path / "ids", records)
    result = summary("replay", ids, "--left-items", a, "--right-items", b, "--state", state)
    assert result == summary("replay", write(tmp_path / "joined", joined))
    assert sum(summary("inspect", state)["clusters"].values()) == 12
    assert summary("neighbors", state, "left:3")["neighbors"]
    for flags in (
        ("--items", a, "--items", b),
        ("--items", tmp_path / "table*.csv"),
        ("--left-items", a),
    ):
        assert "--left-items and --right-items" in error("replay", ids, *flags)


def test_the_report_shows_thresholds_mistakes_and_views(tmp_path, state):
    records = make_products(300)
    records[-1] = {
        "left": {"title": "<b>same</b> x1"},
        "right": {"title": "<b>same</b> x1"},
        "label": 0,
    }
    cli("replay", write(tmp_path / "data", records), "--learner", "matcher", "--state", state)
    cli("report", state, "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    for part in (
        "Of the similar, found",
        "Labelled dissimilar, but",
        "&lt;b&gt;same",
        "text of title",
        "TF-IDF",
    ):
        assert part in html
    assert "came to matter" not in html
