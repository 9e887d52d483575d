from contextlib import closing

import pytest

from tests.support.proxy import Proxy

pytest.register_assert_rewrite("tests.faults.harm")


@pytest.fixture
def proxy(cluster):
    with closing(Proxy(cluster.redis, cluster.folder / "proxy.sock")) as proxy:
        yield proxy
