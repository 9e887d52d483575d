"""The manager's own writes to the record of dates. Runs and their states reach it through `runs.py`."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.dates import expectation
from jobnet.model.dates import DateRecord


def expect(commit: Commit, name: str, date: str, record: DateRecord) -> None:
    """Make the whole commit fail if an operator has taken the date's tick or changed its orders since this was read."""
    commit.add_first("expect_date", name, date, *expectation(record))


def store_miss(commit: Commit, name: str, date: str, record: DateRecord) -> None:
    commit.add("miss_date", name, date, record.tick or "", int(record.skipped))


def forget_dates(commit: Commit, stopwatch: int) -> None:
    """Delete some of what was last written at this reading of the stopwatch, or earlier."""
    commit.add("forget_dates", stopwatch)
