import pytest

from tests.manager.service.bench import Bench
from tests.manager.service.stepping import SteppedTerm


@pytest.fixture
def bench(cluster):
    return Bench(cluster)


@pytest.fixture
def term(cluster):
    return SteppedTerm(cluster)
