"""Reading the agent's file again never holds up the agent's loop."""

import os
from functools import partial

from jobnet_agent.service import config_process
from jobnet_agent.service.config_process import Rereading, read_config
from jobnet_agent.state.folder import try_lock
from tests.support.waiting import eventually


def test_a_reading_that_hangs_holds_no_lock_and_the_next_follows_it(folder, monkeypatch, caplog):
    monkeypatch.setattr(config_process, "_MOST_S", 1)
    os.mkfifo(hangs := folder / "hangs")
    (good := folder / "agent.yaml").write_text("users: [batch]\n")
    readings = [hangs.read_text]
    rereading, lock = Rereading(lambda: readings[-1]()), try_lock(folder / "lock")

    rereading.is_wanted = True
    assert rereading.take() is None
    os.close(lock)
    os.close(eventually(lambda: try_lock(folder / "lock")))
    monkeypatch.setattr(config_process, "_MOST_S", 60)
    readings.append(partial(read_config, "agent1", good, None))
    rereading.is_wanted = True

    assert eventually(rereading.take).users == ["batch"]
    assert "stays as it was. The process that reads the configuration took too long." in caplog.text
    assert not rereading.descriptors
