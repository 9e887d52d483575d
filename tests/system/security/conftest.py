import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cluster import Cluster
from tests.support.endpoints import Webhook
from tests.support.web_server import Web
from tests.system.security.estate import Estate


@pytest.fixture
def web(cluster):
    with Web(cluster).api as client:
        yield client


@pytest.fixture(scope="module")
def estate():
    with (
        tempfile.TemporaryDirectory(prefix="jn-", ignore_cleanup_errors=True) as folder,
        closing(Webhook()) as hook,
        closing(Cluster(Path(folder))) as cluster,
    ):
        estate = Estate(cluster, hook)
        with estate.web.api:
            yield estate
        assert "Traceback" not in estate.web.log, estate.web.log
        cluster.check()
