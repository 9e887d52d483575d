"""What an attempt used."""

import sys

import pytest

from tests.support.waiting import eventually


@pytest.mark.parametrize("is_killed", [False, True], ids=["ended", "killed"])
def test_an_attempt_records_the_time_and_memory_of_its_children(cluster, is_killed):
    cluster.start()
    work = "import time\nheld = b'x' * 150_000_000\nwhile time.process_time() < 0.4: pass\nopen('worked', 'w')\n"
    (cluster.folder / "work.py").write_text(work + "time.sleep(600)" * is_killed)
    run = cluster.submit({"heavy": {"command": f"{sys.executable} work.py; true"}, "light": {"command": "true"}})
    if is_killed:
        eventually((cluster.folder / "worked").exists)
        cluster.client.kill(run, "heavy")

    heavy, light = cluster.wait(run).jobs

    assert light.cpu_seconds < 0.4 <= heavy.cpu_seconds < 5
    assert 0 < light.max_rss_bytes < 150_000_000 < heavy.max_rss_bytes < 300_000_000
