"""The files in deploy/, and the commands of docs/install.md as they are written there."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.support.containers import http_get, with_mounts
from tests.support.network import Network, needs_root
from tests.support.processes import BIN, CHECKOUT, Service, clean_environment
from tests.support.waiting import eventually
from tests.support.witness import Witness

UNITS = sorted((CHECKOUT / "deploy").glob("*.service"))
STAND_INS = f'set -eo pipefail; PATH={BIN}:$PATH; apt-get() {{ :; }}; ssh() {{ shift; "$@"; }}\n'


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


def settings(unit):
    found = {}
    for name, value in re.findall(r"^(\w+)=(.*)$", (CHECKOUT / f"deploy/{unit}.service").read_text(), re.MULTILINE):
        found.setdefault(name, []).append(value.replace("%d", "/etc/jobnet"))
    return found


class Debian:
    """One machine that is both `control` and `host1`, with its own network and its own view of system folders."""

    def __init__(self, machine, folder):
        self.folder, self.services = folder, {}
        (folder / "scratch").mkdir()
        empty = ["/etc/jobnet", "/var/lib/jobnet", "/var/lib/redis", "/run/redis"]
        mounts = [(sys.prefix, "/opt/jobnet", "ro"), *((mkdtemp(dir=folder), target, "rw") for target in empty)]
        own = with_mounts(folder / "scratch", mounts, private=("/etc", "/var", "/opt", "/home"))
        command = [*machine.prefix, *own, "unshare", "--uts", "sh", "-c", "hostname host1 && echo up && exec sleep 600"]
        self._holder = Service(command, folder / "holder.log").start()
        eventually(lambda: self._holder.log)
        assert self._holder.log == "up\n"
        self._enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--uts", f"--wdns={CHECKOUT}"]
        self.shell(f"sed -i /^jobnet:/d /etc/passwd /etc/group; echo {machine.address} control >> /etc/hosts")

    def shell(self, script):
        env = clean_environment(HOME=str(self.folder), JOBNET_BROKER_FILE="/etc/jobnet/admin.url")
        done = subprocess.run([*self._enter, "bash", "-c", STAND_INS + script], env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    def follow(self, heading):
        page = (CHECKOUT / "docs/install.md").read_text()
        section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
        assert script
        for piece in re.split(r"^(?:ssh host1 )?(systemctl .*)$", script, flags=re.MULTILINE):
            if piece.startswith("systemctl"):
                self.systemctl(*piece.replace("enable --now", "start").split()[1:])
            else:
                self.shell(piece)

    def systemctl(self, verb, *units):
        for unit in units:
            if verb == "start":
                self.services[unit] = self._service(unit).start()
            elif unit in self.services:
                self.services[unit].stop()
        if (verb, units) == ("start", ("redis-server",)):
            eventually(lambda: "NOAUTH" in self.shell("redis-cli -s /run/redis/redis.sock ping || true"))

    def reboot(self):
        for service in reversed(self.services.values()):
            service.stop()
        for unit in self.services:
            self.systemctl("start", unit)

    def _service(self, unit):
        command, variables = "redis-server /etc/redis/redis.conf", []
        if unit != "redis-server":
            [command], variables = settings(unit)["ExecStart"], settings(unit)["Environment"]
            variables += [self.shell(f"cat {file}").strip() for file in settings(unit).get("EnvironmentFile", [])]
        env = dict(variable.split("=") for variable in variables)
        return Service([*self._enter, *shlex.split(command)], self.folder / f"{unit}.log", env)

    def close(self):
        for service in [*self.services.values(), self._holder]:
            service.kill()
            print(f"--- {service.log_file.name}\n{service.log[-2000:]}")  # Shown only if the test fails.


@pytest.fixture
def debian(folder):
    with Network() as network:
        debian = Debian(network.add_machine(), folder)
        yield debian
        debian.close()


@needs_root
def test_the_install_page_gives_a_cluster_that_can_be_backed_up_and_restored(debian, folder):
    for step in ["2. The broker", "3. The manager and the web page", "4. The agents", "5. A first run"]:
        debian.follow(step)
    assert "rediss://jobnet-host1:" in debian.shell("cat /etc/jobnet/agent.url")
    token = debian.shell("cut -d= -f2 /etc/jobnet/web.env").strip()
    assert "host1" in eventually(lambda: debian.shell(shlex.join(http_get("http://127.0.0.1:8080/api/hosts", token))))
    assert token not in debian.services["jobnet-web"].log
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
    submit("later", {"job": {"command": "true"}})

    debian.follow("Restore")
    debian.shell(f"jobnet wait {run}")
    assert runs() == {"hello": "succeeded", "under-way": "succeeded"}
    assert witness.started == ["first", "then"]

    debian.reboot()
    debian.follow("5. A first run")
    assert debian.shell(f"jobnet status {run} --json").count('"exit_code":0') == 2
