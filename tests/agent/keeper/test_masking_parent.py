"""A job with secrets ends as it would without them, though another process stands between it and the keeper."""

import os
import resource
import signal

import psutil
import pytest

from jobnet.model.messages import Attempt
from jobnet_agent.keeper import procfs, spawn_calls
from jobnet_agent.keeper.programs import Programs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.keeper.spawning import Spawner
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import ProcessId, StartRecord
from tests.support.harm import await_exit, is_running
from tests.support.network import needs_root
from tests.support.waiting import eventually


class Jobs:
    def __init__(self, folder):
        (folder / "pw").write_text("hunter-22")
        programs = Programs(folder / "scratch", "agent1")
        programs.secret_files = {"PW": str(folder / "pw")}
        self.relay = Relay(StateFolder(folder))
        self._spawner, self._count = Spawner(programs, self.relay, spawn_calls.best()), 0

    def start(self, command, **more):
        self._count += 1
        attempt = Attempt(f"run/job#{self._count}", command=command, **{"secrets": ("PW",), **more})
        start = StartRecord("", procfs.boot_id(), ProcessId(1, 1), 0)
        self._spawner.add(attempt, RunningProcess(attempt.id, start))
        [(process, error)] = self._spawner.advance()
        assert not error
        return process

    def end(self, process):
        """Its exit code, as the keeper counts it, and the tail of its output."""
        while is_running(process.pid):
            self.relay.pump()
        code = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
        process.files.remove()
        if process.secrets_file is not None:
            os.close(process.secrets_file)
        return code if code >= 0 else 128 - code, self.relay.finish(process.attempt)


@pytest.mark.parametrize(
    "command",
    [
        "echo bye; exit 127",
        "echo bye; kill -KILL $$",
        "trap 'echo caught; exit 5' INT; kill -INT 0",
        "yes | head -1; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd",
    ],
)
def test_its_code_output_signals_and_descriptors_are_those_of_a_job_without_secrets(folder, command):
    jobs = Jobs(folder)
    assert jobs.end(jobs.start(command)) == jobs.end(jobs.start(command, secrets=()))


def test_a_flood_arrives_whole_and_masked(folder):
    jobs = Jobs(folder)
    assert jobs.end(jobs.start('yes "$(seq -s- 300) $PW" | head -6000'))[0] == 0
    [output] = folder.rglob("*.log")
    assert output.read_text() == f"{'-'.join(map(str, range(1, 301)))} ***\n" * 6000


@pytest.mark.parametrize("user", ["", pytest.param("nobody", marks=needs_root)])
def test_the_shell_does_not_outlive_a_parent_that_is_killed(folder, user):
    jobs = Jobs(folder)
    process = jobs.start("exec sleep 100", user=user)
    [shell] = eventually(lambda: [one for one in psutil.Process(process.pid).children() if one.name() == "sleep"])
    os.kill(process.pid, signal.SIGKILL)
    assert jobs.end(process)[0] == 137
    await_exit(shell.pid)


def test_many_jobs_with_secrets_and_outputs_leave_the_keeper_its_descriptors(folder):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft = 2 * max(map(int, os.listdir("/proc/self/fd"))) + 64  # noqa: PTH208
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, limits[1]))
    try:
        jobs = Jobs(folder)
        for number in range(soft // 8):
            os.close(jobs.relay.open_pipe(f"run/other#{number}"))
        process = jobs.start("true", outputs=("N",))
        assert process.secrets_file >= soft
        assert jobs.end(process)[0] == 0
        for number in range(soft // 8):
            jobs.relay.release(f"run/other#{number}")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
