import pytest

from tests.web.server import Web


@pytest.fixture
def web(cluster):
    with Web(cluster).api as client:
        yield client
