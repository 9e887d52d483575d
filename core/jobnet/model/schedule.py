"""When a jobnet starts by itself, and what the broker keeps of that. `ticks` turns a rule into times."""

from typing import Literal

from msgspec import Struct

from jobnet.model.times import format_clock_time

FILE_VARIABLE = "JOBNET_FILE"
"""Holds the path of the file that started a run. A plan with `on_file` has it among its `vars`, with no value."""
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKEND = "weekend"
"""In `Calendar.closed`: the weekend of its `holidays`, less the days that are worked to make up for a holiday."""
OnClosedDay = Literal["skip", "before", "after"]
CatchUp = Literal["latest", "none", "all"]
Existing = Literal["run", "ignore"]
BusinessDays = int | tuple[int, ...] | Literal["every"]
MissReason = Literal["manager_away", "paused", "overlap", "cluster_paused", "moved"]


class Calendar(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """A day is written `Saturday`, `weekend`, `12-31` for that day of every year, or `2027-12-31`."""

    holidays: str = ""
    closed: tuple[str, ...] = ()
    open: tuple[str, ...] = ()


class OnFile(Struct, frozen=True):
    """The files that each start a run."""

    host: str
    glob: str
    existing: Existing
    """What becomes of the files that are there when the watch begins."""
    settle_ms: int


class Rule(Struct, frozen=True, omit_defaults=True):
    """When a schedule fires. A rule has one of `cron`, `business_day` and `on_file`, which has no ticks."""

    timezone: str
    cron: str | tuple[str, ...] = ""
    business_day: BusinessDays = 0
    """In these two a tuple is sorted and has several items, so that equal rules are stored alike."""
    at_minute: int = 0
    """With `business_day`: minutes after that day's midnight, on the wall clock."""
    calendar: Calendar = Calendar()
    on_closed_day: OnClosedDay = "skip"
    catch_up: CatchUp = "latest"
    on_file: OnFile | None = None

    @property
    def cron_lines(self) -> tuple[str, ...]:
        return tuple(self.cron.splitlines()) if isinstance(self.cron, str) else self.cron

    def __str__(self) -> str:
        if self.on_file:
            return f"on file {self.on_file.host}:{self.on_file.glob}"
        if self.cron:
            return "; ".join(self.cron_lines)
        days, at = self.business_day, format_clock_time(self.at_minute)
        if isinstance(days, tuple):
            return f"business days {', '.join(map(str, days))} at {at}"
        return f"every business day at {at}" if days == "every" else f"business day {days} at {at}"


class Schedule(Struct):
    """A schedule as operators have asked for it. Only they change this."""

    name: str
    rule: Rule | None
    """None if it starts only on demand."""
    added_by: str
    created_at: int
    rule_since: int
    paused_by: str | None = None
    resumed_at: int = 0
    project: str = ""
    version: int = 0
    """These two are empty and 0 for a schedule that format 1 stored, until it is deployed."""


class Progress(Struct, omit_defaults=True):
    """How far the manager has come with a schedule. Only it changes this."""

    created_at: int
    """Of the schedule, so that one which is removed and added again inherits nothing."""
    rule: Rule | None
    """The schedule's earlier rule, for as long as ticks of that one are owed."""
    through: int
    """Every tick up to this time has started a run or is recorded as missed."""
    last_run: str | None = None
    missed: int = 0
    settled_rule_since: int = 0
    """The schedule's `rule_since`, once all that its earlier rules were owed is settled."""


class Miss(Struct):
    """A tick that started no run."""

    at: int
    date: str
    reason: MissReason
    message: str
