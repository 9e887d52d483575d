import pytest

pytest.register_assert_rewrite("tests.manager.engine.bench", "tests.manager.engine.checks")


@pytest.fixture
def bench():
    from tests.manager.engine.bench import Bench

    return Bench({"db": 2})
