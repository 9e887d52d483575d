"""A night that begins on release 0.1.0 goes on, whole, through the upgrade that docs/install.md describes.

Both machines are upgraded in place, so the old agent and the old keeper lose their files while they run.
"""

import json
import os
import subprocess

import psutil
import pytest

from tests.support.processes import CHECKOUT, clean_environment
from tests.support.waiting import PATIENCE_S, eventually
from tests.system.install.environments import borrowing_environment, install, start_service
from tests.system.upgrades.releases import unpack_release

OUTPUT = "It went on."


class Machine:
    """A machine's /opt/jobnet. It starts with release 0.1.0, installed as that release's own page says."""

    def __init__(self, cluster, name, old_clone):
        self.cluster = cluster
        self.programs = borrowing_environment(cluster.folder / f"{name}-venv")
        self._install(old_clone, "1. Every machine", "runtime.txt")

    def upgrade(self, requirements):
        self._install(CHECKOUT, "Upgrade", requirements)

    def _install(self, clone, heading, requirements):
        install(self.programs, heading, requirements, "--no-build-isolation", clone=clone)
        [installed] = self.programs.parent.glob("lib/*/site-packages/jobnet")
        assert sources(installed) == sources(clone / "core/jobnet")

    def jobnet(self, *arguments, status=0):
        """What the command prints with --json."""
        command, env = [self.programs / "jobnet", *arguments, "--json"], clean_environment(**self.cluster.env)
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=2 * PATIENCE_S)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    def start_manager(self, name):
        return start_service(self.cluster, name, [self.programs / "jobnet", "manager", "--host", "host1"], "Leading")

    def start_agent(self, name):
        config = self.cluster.write({"max_running": 8, "classes": {"load": {"max_running": 1, "max_waiting": 10}}})
        options = ["--host", "host1", "--config", config, "--state-dir", self.cluster.folder / "host1"]
        return start_service(self.cluster, name, [self.programs / "jobnet-agent", *options], "Serving host")


def sources(package):
    return {file.relative_to(package): file.read_bytes() for file in package.rglob("*.py")}


def assert_kept(old, new, where="it"):
    """Every value of the old JSON is in the new, which may have more fields."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_kept(value, new[name], f"{where}.{name}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert new == old, where


def outcomes(status):
    return {job["path"]: (job["state"], job["exit_code"], job["attempt"]) for job in status["jobs"]}


class Night:
    """The runs and the schedule that 0.1.0's own commands store, and the checks that they go on as they began."""

    def __init__(self, cluster, control):
        self.cluster, self.witness, self.jobnet = cluster, cluster.witness, control.jobnet
        self.mended = cluster.folder / "mended"

    def job(self, gate=None, then="true", **keys):
        return {"command": self.witness.command(gate, then), **keys}

    def lines(self, gate=None, then=f"echo {OUTPUT}", **keys):
        """A job of several lines. In 0.1.0 the first one's failure does not stop it, and so it never may."""
        return {"command": f"false\n{self.witness.command(gate, then)}\n", **keys}

    def file(self, name, jobs, **root):
        return self.cluster.write({"name": name, "jobs": jobs, **root})

    def begin(self):
        self.jobnet("limit", "host1", "--class", "load", "--max-running", "2")
        self.ended = self.jobnet("submit", self.file("ended", {"lines": self.lines()}), "--key", "once", "--wait")["id"]
        jobs = {
            "good": self.job(),
            "bad": self.lines(then=f"test -e {self.mended} || exit 3", after="good"),
            "next": self.lines(after="bad"),
        }
        self.failed = self.jobnet("submit", self.file("failed", jobs), "--wait", status=1)["id"]
        scheduled = self.file(
            "scheduled",
            {"lines": self.lines(then="echo $REGION")},
            vars={"REGION": "east"},
            schedule={"cron": "0 0 29 2 *", "timezone": "Asia/Tokyo"},
        )
        self.jobnet("schedule", "add", scheduled, "--set", "REGION=west")
        jobs = {
            "under-old-agent": self.job("under-old-agent", "exit 4"),
            "under-no-agent": self.job("under-no-agent", "exit 5"),
            "under-new-agent": self.job("under-new-agent", f"echo {OUTPUT}; exit 6"),
            "count": self.job("under-new-agent", 'echo ROWS=12 >> "$JOBNET_OUTPUT"', outputs="ROWS"),
            "load": self.lines("under-new-agent", for_each="1..4", exec_agent="host1!load"),
            "report": self.lines(then="echo $ROWS rows", after=["count", "load"]),
        }
        self.live = self.jobnet("submit", self.file("live", jobs))["id"]
        eventually(lambda: self.jobnet("status", self.live)["counts"] == {"running": 6, "waiting": 2, "pending": 1})
        eventually(lambda: len(self.starts(self.live)) == 6)

    def stored(self):
        """What users can read, less the fields that tell of the agent's present process."""
        [host] = self.jobnet("hosts")
        statuses = [self.jobnet("status", run) for run in (self.ended, self.failed, self.live)]
        for job in statuses[-1]["jobs"]:
            if job["state"] == "waiting":
                del job["message"]  # It comes to say that the agent needs its upgrade.
        return {
            "runs": self.jobnet("runs"),
            "statuses": statuses,
            "history": self.jobnet("history", self.failed),
            "schedules": self.jobnet("schedule", "list"),
            "limits": {name: host[name] for name in ("max_running", "max_waiting", "classes", "overridden")},
        }

    def starts(self, run):
        return sorted((start.path, start.attempt) for start in self.witness.starts if start.run == run)

    def process(self, path):
        [start] = (start for start in self.witness.starts if start.path == path)
        return psutil.Process(start.pid)

    def end_job(self, path):
        process = self.process(path)
        self.witness.open(path)
        eventually(lambda: not process.is_running())

    def output(self, run, path):
        return self.cluster.client.logs(run, path).decode().strip()

    def check_the_live_run(self):
        expected = {
            "under-old-agent": ("failed", 4, 1),
            "under-no-agent": ("failed", 5, 1),
            "under-new-agent": ("failed", 6, 1),
            **dict.fromkeys(["count", "report", *(f"load[{n}]" for n in range(1, 5))], ("succeeded", 0, 1)),
        }
        assert outcomes(self.jobnet("wait", self.live, status=1)) == expected
        assert self.starts(self.live) == sorted((path, 1) for path in expected)
        assert self.witness.peak(lambda sighting: sighting.class_name == "load") == 2
        assert self.output(self.live, "under-new-agent") == OUTPUT
        assert self.output(self.live, "report") == "12 rows"
        [host] = self.jobnet("hosts")
        assert host["classes"]["load"]["max_running"] == 2

    def check_the_ended_run_and_its_key(self):
        assert self.jobnet("submit", self.file("ended", {"job": self.job()}), "--key", "once")["id"] == self.ended
        assert self.starts(self.ended) == [("lines", 1)]
        assert self.output(self.ended, "lines") == OUTPUT

    def check_a_rerun(self):
        self.mended.touch()
        assert outcomes(self.jobnet("rerun", self.failed, "--wait")) == {
            "good": ("succeeded", 0, 1),
            "bad": ("succeeded", 0, 2),
            "next": ("succeeded", 0, 1),
        }
        assert self.starts(self.failed) == [("bad", 1), ("bad", 2), ("good", 1), ("next", 1)]

    def check_the_schedule(self):
        run = self.jobnet("schedule", "run", "scheduled", "--wait")["id"]
        assert self.starts(run) == [("lines", 1)]
        assert self.output(run, "lines") == "west"


def can_run_the_first_release():
    """0.1.0 starts no job on a Python built without this, such as conda-forge's."""
    try:
        os.waitpid(os.posix_spawn("/bin/true", ["true"], {}, setsid=True), 0)
    except NotImplementedError:
        return False
    return True


@pytest.mark.skipif(not can_run_the_first_release(), reason="Release 0.1.0 cannot start jobs on this Python.")
@pytest.mark.timeout(400)  # Four installations, which fetch packages once the pins have moved on.
def test_a_night_begun_on_the_first_release_goes_on_through_the_upgrade(cluster, folder):
    old_clone = unpack_release(1, folder / "0.1.0")
    control, host = Machine(cluster, "control", old_clone), Machine(cluster, "host1", old_clone)
    old_manager, old_agent = control.start_manager("old-manager"), host.start_agent("old-agent")
    night = Night(cluster, control)
    night.begin()
    before = night.stored()

    control.upgrade("runtime.txt")
    old_manager.stop()
    control.start_manager("new-manager")
    assert_kept(before, night.stored())
    assert "upgrade its agent" in control.jobnet("hosts")[0]["trouble"]

    night.end_job("under-old-agent")
    between = control.jobnet("submit", night.file("between", {"job": night.job()}))["id"]

    old_keeper = night.process("under-new-agent").parent()
    host.upgrade("agent.txt")
    old_agent.stop()
    assert not night.starts(between)  # A host gets no new job until it is upgraded.
    night.end_job("under-no-agent")
    host.start_agent("new-agent")
    control.jobnet("wait", between)
    assert night.starts(between) == [("job", 1)]
    assert night.process("under-new-agent").parent() == old_keeper
    cluster.witness.open()

    night.check_the_live_run()
    night.check_the_ended_run_and_its_key()
    night.check_a_rerun()
    night.check_the_schedule()
