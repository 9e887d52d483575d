from contextlib import closing

import pytest

from tests.support.endpoints import Webhook


@pytest.fixture
def other_hook():
    with closing(Webhook()) as server:
        yield server
