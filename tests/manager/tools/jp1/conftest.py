from functools import partial

import pytest

from tests.support.jp1 import Imported


@pytest.fixture
def imported(tmp_path):
    return partial(Imported, tmp_path)
