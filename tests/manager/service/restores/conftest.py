from dataclasses import replace

import pytest

from jobnet.broker.stores import heartbeats, host_groups
from jobnet.files.manager_file import ManagerFile
from jobnet_manager.service.notices.supervisor import Supervisor
from jobnet_manager.service.restores import watch
from tests.manager.service import stepping
from tests.manager.service.bench import CONFIG
from tests.manager.service.restores.night import Night


@pytest.fixture
def night(cluster, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_MS", 600_000)
    monkeypatch.setattr(host_groups, "_SILENT_MS", 600_000)  # The hosts beat only when the test says so.
    monkeypatch.setattr(heartbeats, "ONLINE_MS", 600_000)
    monkeypatch.setattr(Supervisor, "keep_running", lambda *_: None)  # Notices stay in the broker.
    config = ManagerFile.model_validate(CONFIG | {"groups": {"app": ["h", "g"]}, "resources": {"db": 1}})
    monkeypatch.setattr(stepping, "OPTIONS", replace(stepping.OPTIONS, config=config))
    return Night(cluster)
