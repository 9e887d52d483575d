"""A kill that arrives just as an earlier agent's keeper dies. The window is too short to hit with real keepers."""

import os
import signal
import subprocess

from jobnet_agent.journal import Journal, Process, ProcessId
from jobnet_agent.keeper import procfs
from jobnet_agent.keeper.charges import Charges
from jobnet_agent.keeper.ledger import Ledger
from jobnet_agent.keeper.relay import Relay
from jobnet_agent.keeper.takeover import Takeover
from jobnet_agent.state_folder import StateFolder
from tests.support.waiting import eventually


def test_a_kill_that_is_not_yet_in_the_journal_reaches_the_orphan(folder):
    journal, dead_keeper = Journal(folder / "journal"), ProcessId(os.getpid(), start=0)
    journal.create("agent1")
    job = subprocess.Popen(["sleep", "600"], start_new_session=True)
    try:
        process = Process("", procfs.boot_id(), dead_keeper, procfs.uptime_ms(), shell=procfs.identify(job.pid))
        journal.write({"run/job#1": process}, {}, [])
        charges = Charges(Relay(StateFolder(folder)), Ledger(journal, link=None))
        takeover = Takeover(journal, charges)

        takeover.to_kill.add("run/job#1")
        assert not list(takeover.poll())
        [ended] = eventually(lambda: list(charges.enforce(procfs.uptime_ms())))

        assert (ended.state, job.wait()) == ("killed", -signal.SIGTERM)
    finally:
        job.kill()
