"""A kill that arrives just as an earlier agent's keeper dies. The window is too short to hit with real keepers."""

import os
import signal
import subprocess

from jobnet.model.states import Reason
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.journal_writer import JournalWriter
from jobnet_agent.keeper.processes import RunningProcesses
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import Journal, ProcessId, StartRecord
from tests.support.waiting import eventually


def test_a_kill_that_is_not_yet_in_the_journal_reaches_the_orphan(folder):
    journal, dead_keeper = Journal(folder / "journal"), ProcessId(os.getpid(), start=0)
    journal.create("agent1")
    job = subprocess.Popen(["sleep", "600"], start_new_session=True)
    try:
        start = StartRecord("", procfs.boot_id(), dead_keeper, procfs.uptime_ms(), shell=procfs.identify(job.pid))
        journal.write({"run/job#1": start}, {}, [])
        writer = JournalWriter(journal, send=None)
        processes = RunningProcesses(None, Relay(StateFolder(folder)), writer)
        takeover = Takeover(writer, processes)

        writer.note_kill("run/job#1", Reason.REQUESTED)
        assert not list(takeover.poll())
        [ended] = eventually(lambda: list(processes.enforce(procfs.uptime_ms())))

        assert (ended.state, job.wait()) == ("killed", -signal.SIGTERM)
    finally:
        job.kill()
