"""Both ways to make a job's process give the same process."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

import hatch_build
from jobnet.model.messages import Attempt
from jobnet_agent.keeper import marks, procfs, programs, spawn_calls
from jobnet_agent.keeper.launcher import NOT_STARTED
from jobnet_agent.keeper.programs import Programs
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.running_process import RunningProcess
from jobnet_agent.keeper.spawning import Spawner
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import ProcessId, StartRecord


@pytest.fixture(scope="module", params=["quick_spawn", "posix_spawn"])
def call(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    call = spawn_calls.best(hatch_build.compile_into(folder) if request.param == "quick_spawn" else folder / "absent")
    assert call.__name__ == request.param
    return call


@pytest.fixture
def run(call, folder):
    """Spawns all the attempts before it waits for any. Gives each one's process, and its output or why it has none."""
    relay = Relay(StateFolder(folder))
    spawner = Spawner(Programs(folder / "scratch", "agent1"), relay, call)

    def outcome(process, error):
        if error:
            return process, error
        process.exit_code = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
        why = spawner.take_report(process.pid) if process.exit_code == NOT_STARTED else ""
        return process, why or relay.finish(process.attempt).decode()

    def run_all(*jobs):
        for number, job in enumerate(jobs):
            attempt = Attempt(f"run/job[{number}]#1", **job)
            spawner.add(attempt, RunningProcess(attempt.id, StartRecord("", procfs.boot_id(), ProcessId(1, 1), 0)))
        spawned = []
        while spawner.has_more:
            spawned += spawner.advance()
        return [outcome(*each) for each in spawned]

    return run_all


def test_each_of_many_jobs_gets_its_own_command_variables_and_pipe(run):
    jobs = [{"command": f'echo {n} "$V" >&2; exit {n}', "env": {"V": "é" * n}} for n in range(100)]
    assert [(job.exit_code, said) for job, said in run(*jobs)] == [(n, f"{n} {'é' * n}\n") for n in range(100)]


def test_a_job_leads_a_session_has_its_marks_and_inherits_no_signal_settings_or_descriptors(run):
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    try:
        (job, stat), (_, signals), (marked, own_marks), (_, descriptors) = run(
            {"command": "cut -d' ' -f6 /proc/$$/stat"},
            {"command": "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"},
            {"command": "cat /proc/self/timerslack_ns; grep locks /proc/self/limits"},
            {"command": "ls /proc/$$/fd; true"},
        )
        assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == blocked | {signal.SIGUSR1}
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    assert int(stat) == job.pid
    assert signals.split()[1::2] == ["0" * 16] * 2
    assert own_marks.split()[:5:4] == [str(marked.slack_mark), str(marked.limit_mark)]
    assert marks.limit_of(os.getpid()) != marked.limit_mark
    given_to_pytest = subprocess.check_output("ls /proc/$$/fd; true", shell=True, close_fds=False, text=True)
    assert set(descriptors.split()) <= set(given_to_pytest.split())


def test_a_workdir_and_the_launcher_work_and_say_why_not(run, folder):
    said = [
        said
        for _, said in run(
            {"command": "pwd", "workdir": str(folder)},
            {"command": "pwd", "workdir": str(folder / "absent")},
            {"command": "echo $BASH", "shell": ("/bin/bash",)},
            {"command": "true", "shell": ("/no/shell",)},
        )
    ]
    assert (Path(said[0].strip()), said[2]) == (folder.resolve(), "/bin/bash\n")
    assert said[1].startswith("Cannot enter its workdir") and said[3].startswith("Cannot run its shell /no/shell")


def test_a_failed_exec_says_why(run, monkeypatch):
    [(_, why)] = run({"command": "true " + "x" * 2**22})
    assert why == "Cannot start its process: Argument list too long."
    monkeypatch.setattr(programs, "_SH", "/no/sh")
    [(_, why)] = run({"command": "true"})
    assert why == "Cannot start its process: No such file or directory."


def test_a_nul_cannot_add_an_argument_or_a_variable(run):
    [(_, why)] = run({"command": "true", "env": {"A\0B": "1"}})
    assert "holds a NUL character" in why
