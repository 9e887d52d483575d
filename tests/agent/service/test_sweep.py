import time
from contextlib import closing
from pathlib import Path

from jobnet.model.messages import Ended
from jobnet_agent.service.retention import sweep
from jobnet_agent.state.folder import StateFolder
from jobnet_agent.state.journal import EndRecord, Journal
from jobnet_agent.state.output_files import OutputWriter


def test_what_a_service_prints_after_its_run_has_expired_is_deleted_too(folder):
    state, now = StateFolder(folder), time.time()
    outputs = {run: OutputWriter(state, f"{run}/job#1", None) for run in ("old", "recent", "unknown")}
    with closing(Journal(state.journal)) as journal:
        journal.create("agent1")
        journal.write({}, {}, [EndRecord(Ended("old/job#1"), 0, "", 0), EndRecord(Ended("recent/job#1"), now, "", 0)])
        for expired in (["old"], []):
            for output in outputs.values():
                output.write(b"still here\n")

            assert sweep(journal, state, kept=(), cutoff=now - 60) == expired
            assert {run for run in outputs if Path(state.run_output(run)).exists()} == {"recent", "unknown"}
