"""A disk whose syncs take as long as a cloud volume's."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

SYNC_MS = 2


@contextmanager
def slow_disk():
    """For the processes that are started meanwhile. Gives a function that says how often they have synced."""
    with tempfile.TemporaryDirectory(prefix="jn-") as folder:
        library, count = Path(folder, "slow_sync.so"), Path(folder, "count")
        source = Path(__file__).with_name("slow_sync.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
        count.touch()
        with mock.patch.dict(os.environ, LD_PRELOAD=str(library), SYNC_US=str(SYNC_MS * 1000), SYNC_COUNT=str(count)):
            yield lambda: count.stat().st_size
