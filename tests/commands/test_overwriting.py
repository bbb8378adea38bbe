"""A command replaces an earlier result, and nothing else that a user has."""

import csv
import io
import os
import resource
import stat
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import filelock
import pandas as pd
import pytest
from helpers import COMMAND, cli, contents, error, make_records, people, taught, write

from streamsim import GCosLA, Resolver, load, save
from streamsim.connectors._cli import main

ROWS, PAIRS = people(40), make_records(200, ids=True)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    pd.DataFrame(ROWS).to_csv("data/a.csv", index=False)
    write(Path("pairs.jsonl"), PAIRS)


def run(line):
    return cli(*line.split())


def refusal(line):
    before = contents(Path())
    said = error(*line.split())
    assert contents(Path()) == before
    return said


def fill_in(name, label):
    is_csv = name.endswith(".csv")
    frame = (pd.read_csv if is_csv else pd.read_excel)(name, dtype=str)
    frame.loc[len(frame) - 1, "label"] = label
    (frame.to_csv if is_csv else frame.to_excel)(name, index=False)


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx"])
def test_a_review_file_is_replaced_only_once_its_labels_are_learned(name):
    run(again := f"suggest data -n 9 -o {name} --state s")
    run(again)
    fill_in(name, "yes")
    for line in again, f"dedupe data -o {name}", f"resolve data --entities {name}":
        assert "holds labels" in refusal(line)
    run(f"replay {name} --state s")
    assert "holds labels" in refusal(f"suggest data -o {name} --state other")
    run(again)
    fill_in(name, "no")
    assert "holds labels" in refusal(again)


@pytest.mark.parametrize(
    "line",
    [
        "dedupe data -o data/a.csv",
        "dedupe data/*.csv -o data/a.csv",
        "dedupe data --links data/../data/a.csv",
        "dedupe data -o hard.csv",
        "link soft.csv soft.csv -o data/a.csv",
        "resolve data --entities data/a.csv",
        "resolve data --entities data/a.csv --state new",
    ],
)
def test_an_input_is_known_by_any_name(line):
    os.link("data/a.csv", "hard.csv")
    Path("soft.csv").symlink_to("data/a.csv")
    assert "is an input" in refusal(line)


def test_standard_input_is_an_input():
    with Path("data/a.csv").open() as table:
        line = COMMAND, "dedupe", "-", "-o", "data/a.csv"
        done = subprocess.run(line, stdin=table, capture_output=True, text=True, check=False)
    assert (done.returncode, "is an input" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("export model.npz -o model.npz", "is an input"),
        ("export s -o model.npz", "is no earlier result"),
        ("report s -o model.npz", "is no earlier result"),
        ("report s -o pairs.jsonl", "holds labels"),
        ("export s -o s/checkpoint.npz", "belongs to a state"),
        ("export s -o s/snapshots/00000009.npz", "belongs to a state"),
        ("resolve data -o s/rejected.jsonl", "belongs to a state"),
        ("resolve --state live --entities data/a.csv", "is an input of the state"),
        ("demo --recording pairs.jsonl", "holds other records"),
        ("demo -o pairs.jsonl", "holds labels"),
    ],
)
def test_models_and_recordings_are_not_replaced(line, reason):
    save(taught(GCosLA(), PAIRS), "model.npz")
    run("replay pairs.jsonl --state s")
    run("resolve data --state live")
    assert reason in refusal(line)


@pytest.mark.parametrize(
    "line",
    [
        "export s -o map.npz",
        "export s -o nodes.csv --nodes",
        "export s -o graph.graphml",
        "report s -o page",
        "dedupe labelled.csv --full -o out.csv",
        "link labelled.csv labelled.csv --full -o out.parquet",
        "resolve data -o changes.jsonl --entities out.xlsx",
    ],
)
def test_an_earlier_result_is_replaced(line):
    run("replay pairs.jsonl --state s")
    pd.DataFrame(ROWS).assign(label="customer").to_csv("labelled.csv", index=False)
    run(line)
    names = contents(Path()).keys()
    run(line)
    assert contents(Path()).keys() == names


def test_a_failed_run_leaves_the_earlier_changes():
    run("resolve data -o changes.jsonl")
    write(Path("nameless.jsonl"), [{"name": "a"}, {"name": "b"}])
    assert "id" in refusal("resolve nameless.jsonl -o changes.jsonl")


@pytest.mark.parametrize("command", ["replay pairs.jsonl", "resolve data"])
@pytest.mark.parametrize(
    "name", ["rejected.jsonl", "rejected.2.jsonl", "snapshots/2024.npz", "journal-previous/a"]
)
def test_a_folder_with_files_that_a_state_would_take_is_refused(command, name):
    Path("data", name).parent.mkdir(exist_ok=True)
    write(Path("data", name), "{}\n")
    assert "is not a state folder" in refusal(f"{command} --state data")


def test_a_state_leaves_other_files_alone():
    theirs = [write(Path("data/.notes.tmp"), "mine")]
    run("replay pairs.jsonl --state data")
    theirs.append(write(Path("data/snapshots/2024.npz"), "mine"))
    run("replay pairs.jsonl --state data")
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


def test_what_holds_records_is_private():
    before = os.umask(0o022)
    try:
        write(Path("pairs.jsonl"), [*PAIRS, {"left": 1}])
        Path("shared").mkdir()
        for line in "replay pairs.jsonl --state s", "replay pairs.jsonl --state shared":
            run(line)
        run("resolve data --state live --entities out.csv")
        save(load("s"), "model.npz")
        save(Resolver(), "resolver")
    finally:
        os.umask(before)
    stored = [own for own in Path("shared").iterdir() if not own.name.startswith(".")]
    paths = [*stored, *map(Path, ["s", "live", "live/resolver.sqlite", "model.npz", "resolver"])]
    assert len(stored) == 4
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    assert stat.S_IMODE(Path("out.csv").stat().st_mode) == 0o644


def test_a_mode_that_the_owner_has_set_stays():
    save(GCosLA(), "model.npz")
    Path("model.npz").chmod(0o640)
    save(GCosLA(), "model.npz")
    assert stat.S_IMODE(Path("model.npz").stat().st_mode) == 0o640


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_standard_output_is_a_failure(unbuffered):
    run("dedupe data")  # It compiles the kernels, whose files would be over the limit.
    with Path("out.csv").open("w") as out:
        done = subprocess.run(
            [COMMAND, "dedupe", "data", "--full"],
            stdout=out,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
            check=False,
        )
    assert (done.returncode, b"File too large" in done.stderr.splitlines()[-1]) == (1, True)


KEPT = "-Nx0Kq", "+44 7810", "-5%", "-1,250.00", "@u1", "+1 (555) 010-0100", "- a note", "-$5"
RUN = "=1", " =A1", "-A1", "+$B$2*2", "-2+3", "@SUM(1)", "+cmd|' /C calc'!A0", "-x!A1", '+"a"&b'


def test_only_formulas_are_escaped_in_results_and_all_signs_in_review_files():
    cells = KEPT + RUN
    write(Path("t.jsonl"), [{"id": cell, "name": "Ann Lee", "note": cell} for cell in cells])
    rows = list(csv.DictReader(io.StringIO(run("dedupe t.jsonl --full").stdout)))
    assert [row["note"] for row in rows] == [*KEPT, *(f"'{cell}" for cell in RUN)]
    review = list(csv.DictReader(io.StringIO(run("suggest t.jsonl").stdout)))
    assert {row[side][0] for row in review for side in ("left_id", "right_id")} == {"'"}


def test_a_table_on_the_standard_output_of_windows_is_as_in_a_file():
    write(Path("t.jsonl"), [{"id": "Łukasz", "name": "Ann Lee"}, {"id": "b", "name": "ann lee"}])
    out = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    with redirect_stdout(out):
        main(["dedupe", "t.jsonl"], standalone_mode=False)
    assert out.buffer.getvalue().decode() == "id,entity\r\nŁukasz,1\r\nb,1\r\n"


def test_a_failed_start_cleans_up_where_an_open_file_cannot_be_deleted(stand_in):
    held, unlink, acquire = [], Path.unlink, filelock.FileLock._acquire

    def as_on_windows(path, **options):
        if path.name == ".lock" and held[0].is_locked:
            raise PermissionError(13, "The file is being used by another process")
        unlink(path, **options)

    stand_in(filelock.FileLock, "_acquire", lambda lock: (held.append(lock), acquire(lock)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "unlink", as_on_windows)
        assert "margin" in refusal("replay pairs.jsonl --state s --margin 7")
    assert not Path("s").exists()


def test_a_store_is_opened_by_its_path():
    """As a URI, a path on a Windows share names a host, which SQLite refuses."""
    run("resolve data --state live")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "as_uri", lambda _: "file://server/share/live/resolver.sqlite")
        assert len(load("live")) == len(ROWS)
