"""What the client says of schedules. `--json` prints these as they are, so users' scripts depend on every name."""

import datetime
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from jobnet.client.status import RunSummary
from jobnet.model.schedule import Existing, MissReason, Rule
from jobnet.model.ticks import ticks
from jobnet.model.watches import Delay


class NextRun(Struct):
    at: datetime.datetime
    """In UTC."""
    date: datetime.date
    """The business date."""
    moved: str | None
    """Why the run is not at the time that the rule names."""


class MissedTick(Struct):
    at: datetime.datetime | None
    date: str
    reason: MissReason
    message: str


class ScheduleDate(Struct):
    """How one business date of a schedule stands."""

    date: datetime.date
    state: str
    """That of its newest run. With none: `planned`, `missed`, or `bypassed` if it is skipped."""
    run: str | None
    """None unless that run is kept."""
    missed: MissReason | None
    """Why its tick started no run."""
    held: bool
    skipped: bool
    """These two are asked for ahead, of its next run or a unit in it."""


class FileStatus(Struct):
    """How one file stands with a schedule that starts on files."""

    path: str
    state: Delay | Literal["started", "ignored", "unmatched", "unseen"]
    run: str | None
    message: str


class WatchStatus(Struct):
    """A schedule's `on_file`, and what its host last said of it."""

    host: str
    glob: str
    existing: Existing
    settle_seconds: float
    trouble: str | None
    """Why a file that arrives may not be seen."""
    file_count: int
    waiting_count: int
    """How many of those files have yet to start their runs."""
    waiting: list[FileStatus]
    """The first of them."""


class ScheduleStatus(Struct):
    name: str
    rule: str
    """The cron line, or words like `business day -1 at 18:00`, `on file gw:/in/*.csv` or `on demand`."""
    timezone: str
    """The rule's. UTC if there is no rule."""
    paused: bool
    paused_by: str | None
    added_by: str
    next_runs: list[NextRun]
    """While the schedule is paused, the ticks that it will miss."""
    last_run: RunSummary | None
    """None if the schedule has had no run, or if its last has expired."""
    missed: int
    """How many ticks have started no run."""
    misses: list[MissedTick]
    """The latest of them, newest first."""
    on_demand: bool
    once_a_day: bool
    """Its rule has at most one tick a day, and so runs each date once."""
    project: str | None
    version: int
    """None and 0 for a schedule from before there were projects, until it is deployed."""
    on_file: WatchStatus | None


class ResumedSchedule(ScheduleStatus):
    missed_dates: list[str]
    """Of a once-a-day rule: the dates that the pause has left with no run and no skip, oldest first."""


def next_runs(rule: Rule, after: int) -> Iterator[NextRun]:
    """The rule's ticks after a time in milliseconds."""
    for tick in ticks(rule, after):
        yield NextRun(datetime.datetime.fromtimestamp(tick.at // 1000, datetime.UTC), tick.date, tick.moved)
