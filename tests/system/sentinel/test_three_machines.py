"""Losing machines under load, with the shipped configuration, TLS and hosts' own logins.

The tests share three machines, and each leaves them healthy.
"""

import json
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import pytest

from jobnet import Client
from jobnet.errors import BrokerAway
from tests.support.machines import three_machines
from tests.support.network import needs_root
from tests.support.processes import BIN, clean_environment
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.web_server import http
from tests.support.witness import Witness

pytestmark = needs_root


@pytest.fixture(scope="module")
def shared_machines():
    with tempfile.TemporaryDirectory(prefix="jn-") as folder, three_machines(Path(folder)) as machines:
        yield machines


@pytest.fixture
def machines(shared_machines):
    yield shared_machines
    for server in shared_machines:
        server.come_back()
        server.show_logs()
        assert not any("Traceback" in service.log for service in server.services.values())
    shared_machines.await_health()


class Load:
    """Submits held runs and releases them, and remembers what was acknowledged. A run ends only if both were kept."""

    def __init__(self, machines, folder):
        self.witness, self.submitted, self.released = Witness(folder / "witness"), {}, set()
        self._machines, self._stop = machines, threading.Event()
        jobs = {"job": {"hold": True, "command": self.witness.command(then="echo $JOBNET_HOST")}}
        self._files = {server.name: folder / f"{server.name}.json" for server in machines}
        for host, file in self._files.items():
            file.write_text(json.dumps({"exec_agent": host, "jobs": jobs}))

    @contextmanager
    def running(self):
        (thread := threading.Thread(target=self._submit)).start()
        try:
            self.await_starts(self._machines)
            yield
            assert thread.is_alive()
        finally:
            self._stop.set()
            thread.join()

    def await_starts(self, servers):
        """Until each has started a job that was submitted after now."""
        before, hosts = set(self.submitted), {server.name for server in servers}
        eventually(lambda: hosts <= {start.host for start in self.witness.starts if start.run not in before})

    def starts_on(self, server):
        return [start for start in self.witness.starts if start.host == server.name]

    def check(self, crashed=None):
        client = self._machines.client
        for run in self.submitted.keys() - self.released:
            client.release(run, "job")
        for run, host in self.submitted.items():
            job = client.wait(run, timeout=PATIENCE_S).job("job")
            assert job.state == "succeeded" or (host, job.state) == (crashed, "lost"), job
            assert job.state == "lost" or run in {start.run for start in self.witness.starts}
        assert not self.witness.started_twice()
        for host, run in {host: run for run, host in self.submitted.items()}.items():
            assert client.logs(run, "job") == f"{host}\n".encode() or host == crashed

    def _submit(self):
        with Client(self._machines.url) as client:
            for host in cycle(self._files):
                if self._stop.wait(0.03):
                    return
                with suppress(BrokerAway):
                    run = client.submit(self._files[host])
                    self.submitted[run] = host
                    client.release(run, "job")
                    self.released.add(run)


@pytest.fixture
def load(machines, folder):
    return Load(machines, folder)


@pytest.mark.parametrize(
    ("harm", "has_primary", "leads"),
    [("crash", True, True), ("cut_off", True, True), ("crash", False, True), ("cut_off", False, False)],
)
def test_losing_a_machine_forgets_nothing_and_jobs_start_again(machines, load, harm, has_primary, leads):
    primary, victim = machines.primary, machines.cast(has_primary=has_primary, leads=leads)
    survivors = [server for server in machines if server is not victim]
    with load.running():
        getattr(victim, harm)()
        load.await_starts(survivors)
        assert (machines.primary is primary) != has_primary
        address = victim.machine.address
        told = {f"node_away:{address}:6379", f"sentinel_away:{address}:26379"}
        eventually(lambda: told <= {problem.id for problem in machines.client.health().problems})
        started = load.starts_on(victim)
        load.await_starts(survivors)
        assert load.starts_on(victim) == started
        victim.come_back()
        load.await_starts(machines)
    load.check(victim.name if harm == "crash" else None)
    assert not machines.client.health().paused


def test_a_planned_switchover_under_load_loses_nothing(machines, load):
    old = machines.primary
    replica = next(server for server in machines if server is not old)
    assert "Nothing was changed" in replica.shell("sh deploy/sentinel/switch-over.sh")
    with load.running():
        old.switch_over()
        load.await_starts(machines)
    assert machines.primary is not old
    load.check()
    assert not machines.client.health().paused


def test_with_two_machines_gone_nothing_starts_and_everything_says_why(machines, folder):
    last, witness = machines.cast(has_primary=True, leads=True), Witness(folder / "witness")
    jobs = {"first": {"command": witness.command("gate")}, "then": {"after": "first", "command": witness.command()}}
    (file := folder / "two.json").write_text(json.dumps({"exec_agent": last.name, "jobs": jobs}))
    run, logs = machines.client.submit(file), [last.services[unit] for unit in ("jobnet-manager", "jobnet-agent")]
    witness.await_starts(1)
    told = [service.log.count("lost its majority") for service in logs]

    one, other = (server for server in machines if server is not last)
    one.cut_off()
    other.crash()
    witness.open()
    eventually(lambda: all(service.log.count("lost its majority") > n for service, n in zip(logs, told, strict=True)))
    for command in (["submit", file], ["health"]):
        env = clean_environment(JOBNET_BROKER=machines.url)
        done = subprocess.run([BIN / "jobnet", *command], env=env, capture_output=True, text=True)
        assert (done.returncode, "has lost its majority: only 1 of its 3" in done.stderr) == (3, True), done.stderr
    last.systemctl("start", "jobnet-web")
    eventually(lambda: "is at" in last.services["jobnet-web"].log)
    token = last.shell("cut -d= -f2 /etc/jobnet/web.env").strip()
    with last.machine.entered(), http("http://127.0.0.1:8080", token) as browser:
        browser.post("/sign-in", data={"token": token})
        for path in ("/", "/api/runs"):
            page = browser.get(path, follow_redirects=True)
            assert (page.status_code, "has lost its majority" in page.text) == (503, True)
    last.systemctl("stop", "jobnet-web")
    assert (witness.started, witness.ended) == (["first"], ["first"])

    one.come_back()
    eventually(lambda: machines.client.summary(run).state == "succeeded")
    assert witness.started == ["first", "then"]
