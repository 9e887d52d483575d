from contextlib import closing

import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    with closing(Proxy(cluster.redis, cluster.folder / "proxy.sock")) as proxy:
        yield proxy
