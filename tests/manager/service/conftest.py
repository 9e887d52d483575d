import pytest

from tests.manager.service.bench import Bench


@pytest.fixture
def bench(cluster):
    return Bench(cluster)
