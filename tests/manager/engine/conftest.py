import pytest

pytest.register_assert_rewrite("tests.manager.engine.bench")


@pytest.fixture
def bench():
    from tests.manager.engine.bench import Bench

    return Bench({"db": 2})
