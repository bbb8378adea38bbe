"""A resolver's store and output stay right through backups, kills, interrupts and mistakes."""

import json
import os
import pickle
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from helpers import cli, error, people, read_lines, start, summary, wait_until, write

from streamsim import Resolver, load, save
from streamsim._resolving.resolution import Resolution

ROWS = people(120)


class Follower:
    """`resolve --follow`, in a process of its own."""

    def __init__(self, folder, state):
        self.file, self.out = write(folder / "in.jsonl", ROWS[:1]), write(folder / "out.jsonl", "")
        self.process = start("resolve", self.file, "--follow", "--state", state, "-o", self.out)

    def feed(self, *rows):
        """Return once the last has been told."""
        before = self.out.stat().st_size
        with self.file.open("a") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))
        wait_until(lambda: f'"id": {json.dumps(rows[-1]["id"])},' in self.out.read_text()[before:])

    def close(self):
        self.process.kill()
        self.process.communicate()


def gone(name):
    return {"id": name, "__deleted": "true"}


def test_a_running_store_forgets_is_backed_up_and_is_restored_after_a_kill(tmp_path, state):
    def holders(word):
        return [file.name for file in state.iterdir() if word in file.read_bytes()]

    with closing(Follower(tmp_path, state)) as daemon:
        daemon.feed(*ROWS[1:20], {"id": "x", "name": "Xanthippe"}, {"id": "y", "name": "Yevgenia"})
        daemon.feed(gone("x"), ROWS[20])
        assert (holders(b"Xanthippe"), bool(holders(b"Yevgenia"))) == ([], True)
        with closing(sqlite3.connect(state / "resolver.sqlite")) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM records").fetchone()
            daemon.feed(gone("y"))
        wait_until(lambda: not holders(b"Yevgenia"))
        daemon.feed(ROWS[21])
        cli("resolve", "--state", state, "--backup", backup := tmp_path / "backup.sqlite")
        daemon.feed(*ROWS[22:60], gone(ROWS[0]["id"]))
        daemon.feed(*ROWS[60:])
    assert (state / "resolver.sqlite-wal").stat().st_size
    shutil.copytree(state, other := tmp_path / "other")
    shutil.copy(backup, state / "resolver.sqlite")
    save(load(backup), other / "resolver.sqlite")
    assert (len(load(state)), len(load(other))) == (22, 22)
    assert summary("resolve", daemon.file, "--state", state)["records"] == len(ROWS) - 1
    assert "is there already" in error("resolve", "--state", state, "--backup", backup)


def test_a_store_that_was_cut_to_nothing_is_refused(tmp_path, state):
    cli("resolve", rows := write(tmp_path / "rows", ROWS[:3]), "--state", state)
    (state / "resolver.sqlite").write_bytes(b"")
    assert "it was cut short" in error("resolve", rows, "--state", state)


def test_a_state_that_cannot_be_written_is_read(tmp_path, state, monkeypatch):
    cli("resolve", write(tmp_path / "rows", ROWS[:3]), "--state", state)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    os.utime(state, (0, 0))
    assert (len(load(state)), state.stat().st_mtime) == (3, 0)


def test_what_changed_with_no_output_is_told_later_and_all_can_be_told_again(tmp_path, state):
    rows = [{"id": "a", "name": "Ada Whitlock"}, {"id": "b", "name": "Benedict Osei"}]
    output = "--state", state, "-o", (out := tmp_path / "out.jsonl")
    cli("resolve", write(tmp_path / "rows", rows), *output)
    cli("resolve", write(tmp_path / "l.csv", "left_id,right_id,label\na,b,yes\n"), *output[:2])
    for flags in [], [], ["--republish"]:
        cli("resolve", *output, *flags)
    told = [(line["id"], line["entity"]) for line in read_lines(out)]
    assert told == [("a", 1), ("b", 2), ("b", 1), ("a", 1), ("b", 1)]


def test_lines_that_another_run_wrote_stay(tmp_path):
    out = tmp_path / "out.jsonl"
    for number, state in enumerate(["one", "two", "one"]):
        rows = write(tmp_path / str(number), [ROWS[number]])
        cli("resolve", rows, "--state", tmp_path / state, "-o", out)
    assert [line["id"] for line in read_lines(out)] == [row["id"] for row in ROWS[:3]]


def test_a_mistyped_ignore_is_noticed_and_corrected(tmp_path, state, caplog):
    rows = write(tmp_path / "rows", [row | {"secret": "Xanthippe"} for row in ROWS[:9]])
    result = cli("resolve", rows, "--state", state, "--ignore", "secert")
    assert "matches no field" in result.stderr + caplog.text
    cli("resolve", rows, "--state", state, "--ignore", "secret")
    assert not any(b"Xanthippe" in file.read_bytes() for file in state.iterdir())


def test_a_run_that_is_stopped_writes_no_partial_table(tmp_path, state):
    rows, table = write(tmp_path / "rows", people(30_000)), tmp_path / "entities.csv"
    run = start("resolve", rows, "--state", state, "--entities", table, "-o", tmp_path / "o.jsonl")
    wait_until((tmp_path / "o.jsonl").exists)
    run.terminate()
    assert "stopped before the end" in run.communicate()[1]
    assert (bool(run.returncode), table.exists()) == (True, False)


def test_a_column_that_comes_late_is_soon_compared():
    """The next study was 500 records away."""
    resolver, rows = Resolver(), people(1060)
    for number, row in enumerate(rows):
        resolver.add(row["id"], row | ({"card": f"QX{row['id'][1:-2]}Z"} if number > 1000 else {}))
    assert "card" in {own.name for own in resolver._resolution.scorer.model.stats.texts}
    assert resolver._resolution.schedule.next_changes < 1100  # That study saw only 21 cards.


def test_an_interrupted_call_takes_effect_and_is_told_by_the_next(monkeypatch):
    resolver, finished = Resolver(), Resolution._finished

    def interrupted(*arguments):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGINT)
        return finished(*arguments)

    monkeypatch.setattr(Resolution, "_finished", interrupted)
    with pytest.raises(KeyboardInterrupt):
        resolver.add("a", "Ada Whitlock")
    assert pickle.loads(pickle.dumps(resolver)).entity("a") == 1
    assert resolver.add("b", "Benedict Osei") == [("a", 1), ("b", 2)]
