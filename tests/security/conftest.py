import re

import httpx
import pytest

from tests.support.processes import BIN, Service
from tests.support.waiting import eventually


@pytest.fixture
def web(cluster):
    """An HTTP client that is signed in to the cluster's web page."""
    command = [BIN / "jobnet", "web", "--listen", "127.0.0.1:0"]
    service = Service(command, cluster.folder / "web.log", cluster.env).start()
    cluster.services.append(service)
    url, token = eventually(lambda: re.search(r"(http://\S+)\n.* token (\S+)\n", service.log)).groups()
    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
    ) as client:
        yield client
