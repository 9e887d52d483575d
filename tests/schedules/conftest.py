from contextlib import closing

import pytest

from tests.schedules.endpoints import Webhook


@pytest.fixture
def hook():
    with closing(Webhook()) as server:
        yield server


@pytest.fixture
def other_hook():
    with closing(Webhook()) as server:
        yield server
