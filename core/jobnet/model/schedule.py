"""When a jobnet starts by itself, and what the broker keeps of that. `ticks` turns a rule into times."""

from typing import Literal

from msgspec import Struct

from jobnet.model.times import format_clock_time

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKEND = "weekend"
"""In `Calendar.closed`: the weekend of its `holidays`, less the days that are worked to make up for a holiday."""
OnClosedDay = Literal["skip", "before", "after"]
CatchUp = Literal["latest", "none", "all"]
BusinessDays = int | tuple[int, ...] | Literal["every"]
MissReason = Literal["manager_away", "paused", "overlap", "cluster_paused", "moved"]


class Calendar(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """A day is written `Saturday`, `weekend`, `12-31` for that day of every year, or `2027-12-31`."""

    holidays: str = ""
    closed: tuple[str, ...] = ()
    open: tuple[str, ...] = ()


class Rule(Struct, frozen=True, omit_defaults=True):
    """When a schedule fires. A rule has either `cron` or `business_day`."""

    timezone: str
    cron: str | tuple[str, ...] = ""
    business_day: BusinessDays = 0
    """In these two a tuple is sorted and has several items, so that equal rules are stored alike."""
    at_minute: int = 0
    """With `business_day`: minutes after that day's midnight, on the wall clock."""
    calendar: Calendar = Calendar()
    on_closed_day: OnClosedDay = "skip"
    catch_up: CatchUp = "latest"

    @property
    def cron_lines(self) -> tuple[str, ...]:
        return tuple(self.cron.splitlines()) if isinstance(self.cron, str) else self.cron

    def __str__(self) -> str:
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


class Miss(Struct):
    """A tick that started no run."""

    at: int
    date: str
    reason: MissReason
    message: str
