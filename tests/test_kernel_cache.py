"""Whatever is wrong with the cache of kernels costs only time."""

import os
import subprocess
import sys

import pytest
from helpers import cli, make_products, make_records, people, write

from streamsim._kernels import cache as kernel_cache
from streamsim._kernels.jit import kernel


def doubled(x):
    return 2 * x


def is_compiled():
    """Whether a new process would compile it, to give the right answer."""
    fresh = kernel(doubled)
    assert fresh(2) == 4
    return bool(fresh.stats.cache_misses)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda d: b"", lambda d: d[:200], lambda d: d[:-1] + b"?"])
def test_a_damaged_file_is_replaced(damage, cache):
    assert [is_compiled(), is_compiled()] == [True, False]
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [is_compiled(), is_compiled()] == [True, False]


def test_with_nowhere_to_write_it_compiles_each_time(cache):
    cache.touch()
    assert [is_compiled(), is_compiled()] == [True, True]
    assert "nowhere to keep kernels" in cli("warm-up", status=1).stderr


def test_a_folder_that_cannot_be_written_is_still_read(cache, tmp_path, monkeypatch):
    assert is_compiled()
    monkeypatch.setattr(kernel_cache, "folders", lambda: [cache, tmp_path / "other"])
    monkeypatch.setattr(kernel_cache.tempfile, "TemporaryFile", read_only)  # Even root is refused.
    assert (kernel_cache.folder_for_writing(), is_compiled()) == (None, False)


def read_only(**options):
    raise PermissionError


def test_processes_may_fill_it_at_once(cache):
    code = "import test_kernel_cache; test_kernel_cache.is_compiled()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    processes = [subprocess.Popen([sys.executable, "-c", code], env=environment) for _ in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert (len(list(cache.iterdir())), is_compiled()) == (1, False)


# It prints the kernels that other code imports, and that `warm-up` never ran.
MISSED = """
import importlib, pkgutil, streamsim
from streamsim._kernels.linking import Kernel
from streamsim.connectors._cli import main
main(["warm-up"], standalone_mode=False)
for found in pkgutil.walk_packages(streamsim.__path__, "streamsim."):
    if "_kernels" not in found.name and "__main__" not in found.name:
        for name, own in vars(importlib.import_module(found.name)).items():
            if isinstance(own, Kernel) and not own.signatures:
                print("missed", name)
"""


def test_nothing_compiles_after_warm_up(tmp_path, state, start):
    said = subprocess.check_output([sys.executable, "-c", MISSED], text=True)
    assert ("the kernels are in" in said, "missed" in said) == (True, False), said
    pairs, rows = write(tmp_path / "pairs", make_products(50)), write(tmp_path / "rows", people(50))
    for command in [
        ("replay", write(tmp_path / "numbers", make_records(50))),
        ("replay", pairs, "--learner", "matcher", "--state", state),
        ("dedupe", rows),
        ("resolve", rows),
    ]:
        process = start(*command)
        assert ("compiling" in process.communicate()[1], process.returncode) == (False, 0)
