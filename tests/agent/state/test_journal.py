"""The journal's checkpoints, which must never run beside another connection's commit."""

import sqlite3
from contextlib import closing

from jobnet.model.messages import Ended
from jobnet_agent.state.journal import EndRecord, Journal

PAGES_AT_WHICH_SQLITE_CHECKPOINTS = 1000


def test_no_one_can_write_during_a_checkpoint_and_the_log_never_calls_for_an_unguarded_one(folder):
    path, could_write, longest = folder / "journal", [], 0
    with closing(Journal(path)) as journal, closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as other:
        journal.create("agent1")

        def try_to_write(statement):
            if "wal_checkpoint" in statement:
                try:
                    other.executescript("BEGIN IMMEDIATE; ROLLBACK")
                    could_write.append(True)
                except sqlite3.OperationalError:
                    could_write.append(False)

        journal._db.set_trace_callback(try_to_write)
        for batch in range(60):
            ends = [EndRecord(Ended(f"run/{batch}[{n}]#1", tail=bytes(2000)), 0, "boot", 0) for n in range(50)]
            journal.write({}, {}, ends)
            longest = max(longest, (folder / "journal-wal").stat().st_size)
        journal.verify()

    assert len(could_write) >= 2 and not any(could_write)
    assert longest < PAGES_AT_WHICH_SQLITE_CHECKPOINTS * 4096
