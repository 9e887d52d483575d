import pytest

from tests.support.web_server import Web


@pytest.fixture
def web(cluster):
    with Web(cluster).api as client:
        yield client
