"""What a keeper makes of a dead keeper's jobs, in windows that are too short or too rare to hit with real keepers."""

import os
import signal
import subprocess
from contextlib import closing

import pytest

from jobnet.model.states import Reason
from jobnet_agent.keeper import marks, procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.processes import RunningProcesses
from jobnet_agent.keeper.programs import identifying_variables
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import Journal, ProcessId, StartRecord
from tests.support.waiting import eventually

ATTEMPT = f"run-{os.getpid()}/job#1"
DEAD_KEEPER = ProcessId(os.getpid(), start=0)


@pytest.fixture
def start_job():
    jobs = []

    def start(keeper=None, env=None):
        """With no `keeper` it has no mark, like a job of release 0.1.0."""
        mark = ["prlimit", f"--locks={marks.limit_for(ATTEMPT, keeper)}:"] if keeper else []
        command = [*mark, "sh", "-c", "echo; read line"]
        jobs.append(job := subprocess.Popen(command, stdin=-1, stdout=-1, env=env, start_new_session=True))
        job.stdout.readline()
        return job

    yield start
    for job in jobs:
        with job:
            job.kill()


@pytest.fixture
def take_over(folder):
    with closing(Journal(folder / "journal")) as journal:
        journal.create("agent1")

        def until_it_ends(boot=None, unwritten_kill=None, **recorded):
            journal.write({ATTEMPT: StartRecord("", boot or procfs.boot_id(), DEAD_KEEPER, 0, **recorded)}, {}, [])
            writer = JournalWriter(journal, send=None)
            processes = RunningProcesses(None, Relay(StateFolder(folder)), writer)
            takeover = Takeover(writer, processes)
            if unwritten_kill:
                writer.note_kill(ATTEMPT, unwritten_kill)
            assert not list(takeover.poll())
            [ended] = eventually(lambda: list(processes.enforce(procfs.uptime_ms())))
            return ended.state, ended.reason

        yield until_it_ends


def test_a_kill_that_is_not_yet_in_the_journal_reaches_the_orphan(start_job, take_over):
    job = start_job()

    assert take_over(shell=procfs.identify(job.pid), unwritten_kill=Reason.REQUESTED) == ("killed", "requested")
    assert job.wait() == -signal.SIGTERM


@pytest.mark.parametrize("boot", [None, "an earlier boot"])
def test_a_job_that_was_gone_before_anyone_timed_it_out_is_lost(start_job, take_over, boot):
    shell = procfs.identify((job := start_job()).pid)
    job.communicate()

    assert take_over(boot, shell=shell, timeout_ms=1) == ("lost", "process_gone")


@pytest.mark.parametrize("known_by", [{"keeper": DEAD_KEEPER}, {"env": identifying_variables(ATTEMPT)}])
def test_a_shell_whose_pid_was_never_recorded_is_found(start_job, take_over, known_by):
    job = start_job(**known_by)

    assert take_over(timeout_ms=1) == ("killed", "timeout")
    assert job.poll() == -signal.SIGTERM


def test_another_clusters_job_with_the_same_id_is_not_taken_for_the_orphan(start_job, take_over):
    stranger = start_job(ProcessId(os.getpid(), start=1), identifying_variables(ATTEMPT))

    outcome = take_over(timeout_ms=1)

    assert (stranger.poll(), outcome) == (None, ("lost", "process_gone"))
