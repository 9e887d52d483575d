"""The files in deploy/, and the commands of docs/install.md as they are written there."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.containers import http_get
from tests.support.debian import Debian, settings
from tests.support.network import Network, needs_root
from tests.support.processes import BIN, CHECKOUT, clean_environment
from tests.support.waiting import eventually
from tests.support.witness import Witness

UNITS = sorted((CHECKOUT / "deploy").glob("*.service"))


def test_systemd_accepts_the_units(tmp_path):
    assert [unit.stem for unit in UNITS] == ["jobnet-agent", "jobnet-manager", "jobnet-web"]
    for unit in UNITS:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/jobnet/bin", str(BIN)))
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "jobnet" not in done.stderr  # A setting that it ignores is only a warning.


def test_systemd_never_gives_up_on_the_broker(tmp_path):
    unit = shutil.copy("/lib/systemd/system/redis-server.service", tmp_path)
    (tmp_path / "redis-server.service.d").mkdir()
    drop_in = shutil.copy(CHECKOUT / "deploy/redis-restart.conf", tmp_path / "redis-server.service.d")
    command, env = ["systemd-analyze", "verify", unit], clean_environment(SYSTEMD_LOG_LEVEL="debug")
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"{drop_in}:" not in done.stderr  # A setting that it ignores is only a warning.
    assert {"Restart: always", "RestartSec: 2s"} <= {line.strip() for line in done.stdout.splitlines()}
    assert "\nStartLimitIntervalSec=0\n" in Path(drop_in).read_text()


def test_stopping_the_agents_unit_spares_its_jobs():
    assert settings("jobnet-agent")["KillMode"] == ["process"]


@pytest.fixture
def debian(folder):
    """One machine that is both `control` and `host1`."""
    with Network() as network:
        debian = Debian(network.add_machine(), folder)
        debian.shell(f"echo {debian.machine.address} control >> /etc/hosts")
        yield debian
        debian.close()
        debian.show_logs()


@needs_root
def test_the_install_page_gives_a_cluster_that_can_be_backed_up_and_restored(debian, folder):
    for step in ["2. The broker", "3. The manager and the web page", "4. The agents", "5. A first run"]:
        debian.follow(step)
    assert "rediss://jobnet-host1:" in debian.shell("cat /etc/jobnet/agent.url")
    token = debian.shell("cut -d= -f2 /etc/jobnet/web.env").strip()
    assert "host1" in eventually(lambda: debian.shell(shlex.join(http_get("http://127.0.0.1:8080/api/hosts", token))))
    assert token not in debian.services["jobnet-web"].log
    debian.follow("6. People and CI")
    assert [one["name"] for one in json.loads(debian.shell("jobnet token list --json"))] == ["ci", "ops1"]
    witness = Witness(folder / "witness")

    def submit(name, jobs):
        file = folder / f"{name}.json"
        file.write_text(json.dumps({"exec_agent": "host1", "jobs": jobs}))
        return debian.shell(f"jobnet submit {file}").strip()

    def runs():
        return {run["name"]: run["state"] for run in json.loads(debian.shell("jobnet runs --json"))}

    jobs = {"first": {"command": witness.command("gate")}, "then": {"after": "first", "command": witness.command()}}
    run = submit("under-way", jobs)
    witness.await_starts(1)
    debian.follow("Backup")
    witness.open()
    debian.shell(f"jobnet wait {run}")
    debian.shell(f"jobnet wait {submit('later', {'job': {'command': 'true'}})}")

    debian.follow("Restore")
    eventually(lambda: runs() == {"hello": "succeeded", "under-way": "succeeded", "later": "lost"})
    assert "goes on" in debian.shell("jobnet resume")
    assert witness.started == ["first", "then"]

    debian.reboot()
    debian.follow("5. A first run")
    assert debian.shell(f"jobnet status {run} --json").count('"exit_code":0') == 2
