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
