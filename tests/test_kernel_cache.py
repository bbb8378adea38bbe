"""Whatever is wrong with the cache of kernels costs only time."""

import pytest
from helpers import cli, make_products, make_records, people, write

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


def test_nothing_compiles_after_warm_up(tmp_path, state, start):
    cli("warm-up")
    pairs, rows = write(tmp_path / "pairs", make_products(50)), write(tmp_path / "rows", people(50))
    for command in [
        ("replay", write(tmp_path / "numbers", make_records(50))),
        ("replay", pairs, "--learner", "matcher", "--state", state),
        ("dedupe", rows),
        ("resolve", rows),
    ]:
        process = start(*command)
        assert ("compiling" in process.communicate()[1], process.returncode) == (False, 0)
