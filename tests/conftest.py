import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
# Started in the background, a process ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--by-server", action="store_true", help="Send clusters' commands through `jobnet web`.")


def pytest_configure(config):
    if config.getoption("--by-server"):
        from tests.support import by_server

        by_server.is_on = True


@pytest.fixture(scope="session", autouse=True)
def no_login(tmp_path_factory):
    """A test's command must never reach the server that its developer is logged in to."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        for name in ("JOBNET_SERVER", "JOBNET_TOKEN", "JOBNET_CA_FILE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def folder():
    """Like `tmp_path`, but short enough to hold a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="jn-", ignore_cleanup_errors=True) as path:
        yield Path(path)


@pytest.fixture
def make_cluster(folder):
    """Makes clusters that have only their broker running. Takes the options of `RedisServer`."""
    from tests.support.cluster import Cluster

    made = []

    def make(**redis_options):
        (own := folder / str(len(made))).mkdir()
        made.append(Cluster(own, **redis_options))
        return made[-1]

    try:
        yield make
        for cluster in made:
            cluster.check()
    finally:
        for cluster in made:
            cluster.close()
            for service in cluster.services:
                print(f"--- {service.log_file.name}\n{service.log[-3000:]}")  # Shown only if the test fails.


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


@pytest.fixture
def hook():
    from tests.support.endpoints import Webhook

    with closing(Webhook()) as server:
        yield server
