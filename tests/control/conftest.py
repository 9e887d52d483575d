import pytest

pytest.register_assert_rewrite("tests.control.bench")


@pytest.fixture
def bench():
    from tests.control.bench import Bench

    return Bench({"db": 2})
