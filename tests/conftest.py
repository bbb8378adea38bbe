import gc
import os
from contextlib import closing

import helpers
import pytest
from broker import Broker, MockBroker, Unavailable
from hypothesis import HealthCheck, settings

gc.set_threshold(50_000)  # Numba leaves a large heap, which each collection would scan.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "broker" in item.fixturenames:  # One test worker, and so one broker, serves them all.
            item.add_marker(pytest.mark.xdist_group("kafka"))


def pytest_runtest_setup(item):
    """The worker with the Kafka tests would end long after the others, so they give way to it."""
    if "PYTEST_XDIST_WORKER" in os.environ and "broker" not in item.fixturenames:
        os.nice(max(0, 5 - os.nice(0)))


@pytest.fixture(scope="session")
def any_broker(tmp_path_factory):
    try:
        started = Broker(tmp_path_factory.mktemp("kafka")).start()
    except Unavailable as reason:
        if os.environ.get("STREAMSIM_TEST_EVERYTHING"):
            raise
        started = MockBroker()
        started.reason = reason
    with closing(started):
        yield started


@pytest.fixture
def broker(any_broker, request):
    if request.node.get_closest_marker("real_broker") and not any_broker.real:
        pytest.skip(f"{request.node.name} needs Apache Kafka, but {any_broker.reason}")
    return any_broker


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start():
    """Start streamsim commands, none of which outlives the test."""
    processes = []

    def started(*arguments, **options):
        processes.append(helpers.start(*arguments, **options))
        return processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.wait()
        if process.stderr and not process.stderr.closed:
            print(process.stderr.read())  # Shown if the test failed.


@pytest.fixture
def stand_in(monkeypatch):
    """Replace functions, and fail the test if a replacement is never called."""
    unused = set()

    def replace(owner, name, function):
        def called(*arguments):
            unused.discard(name)
            return function(*arguments)

        unused.add(name)
        monkeypatch.setattr(owner, name, called)

    yield replace
    assert not unused
