"""The manager's own writes to the record of dates. Runs and their states reach it through `runs.py`."""

from collections.abc import Mapping

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.dates import expectation
from jobnet.model.awaiting import Verdict, Wait
from jobnet.model.dates import DateRecord


def expect(commit: Commit, name: str, date: str, record: DateRecord) -> None:
    """Make the whole commit fail if an operator has taken the date's tick or changed its orders since this was read."""
    commit.add_first("expect_date", name, date, *expectation(record))


def expect_verdicts(commit: Commit, verdicts: Mapping[Wait, Verdict]) -> None:
    """Make the whole commit fail if a date on which a wait has ended has since had a new run, or lost its skip."""
    dates = {
        (wait.name, date.isoformat(), record.run or "", int(record.skipped))
        for wait, verdict in verdicts.items()
        for date, record in verdict.records.items()
        if verdict.is_undone_by_a_new_run(date)
    }
    for date in dates:
        commit.add_first("expect_newest", *date)


def store_miss(commit: Commit, name: str, date: str, record: DateRecord) -> None:
    commit.add("miss_date", name, date, record.tick or "", int(record.skipped))


def forget_dates(commit: Commit, stopwatch: int) -> None:
    """Delete some of what was last written at this reading of the stopwatch, or earlier."""
    commit.add("forget_dates", stopwatch)
