"""The times at which a rule fires.

`cron` reads the cron line. Closed days and clock changes are worked out here, because a tick that moves to another
day must meet that day's clock, and because `business_day` follows the same rules.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta
from functools import lru_cache
from heapq import merge
from itertools import groupby, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jobnet.model import cron
from jobnet.model.business_days import is_business_day, public_holidays, why_closed
from jobnet.model.schedule import Rule
from jobnet.text import quoted

HORIZON_YEARS = 40
"""A rule that is silent for this long is taken never to fire again. A leap day's weekday can take as long."""
_LONGEST_SHIFT_DAYS = 366
_FEW_TICKS = 4
_LONG_AGO = -(2**62)


class Tick(NamedTuple):
    """One time at which a rule fires."""

    at: int
    """In milliseconds."""
    date: date
    """The business date: the local date before any shift."""
    moved: str | None = None
    """Why it is not at the time that the rule names."""


class _Times(NamedTuple):
    seconds: tuple[int, ...]
    """After midnight on the wall clock, in order."""
    is_interval: bool


def require_known(rule: Rule) -> None:
    """The machine that checked the rule may know zones and countries which this one does not."""
    try:
        ZoneInfo(rule.timezone)
    except ZoneInfoNotFoundError:
        raise ValueError(f"{quoted(rule.timezone)} is not a known time zone.") from None
    if rule.calendar.holidays:
        public_holidays(rule.calendar.holidays)


@lru_cache(maxsize=4096)
def fires_once_a_day(rule: Rule) -> bool:
    """Whether each business date has at most one tick."""
    return not rule.on_file and cron.names_one_time_a_day(rule.cron_lines)


def earliest_minute(rule: Rule) -> int:
    """The earliest clock time that the rule names."""
    return min((_times(rule, line).seconds[0] for line in _lines(rule)), default=0) // 60


def ticks(rule: Rule, after: int) -> Iterator[Tick]:
    """The ticks after a time, in order. Which ticks there are does not depend on where the search begins."""
    # Two days back, because `at` reaches to 47:59.
    day = datetime.fromtimestamp(after // 1000, ZoneInfo(rule.timezone)).date() - timedelta(2)
    give_up = day.year + HORIZON_YEARS
    while day.year <= give_up and not rule.on_file:
        few = _few_ticks_of(rule, day)
        for tick in _ticks_of_day(rule, day, _due_on(rule, day), after) if few is None else few:
            give_up = day.year + HORIZON_YEARS
            if tick.at > after:
                after = tick.at
                yield tick
        day += timedelta(1)


def local_time(rule: Rule, tick: Tick) -> str:
    """The tick's time in the rule's zone, for a message."""
    return f"{datetime.fromtimestamp(tick.at / 1000, ZoneInfo(rule.timezone)):%Y-%m-%d %H:%M %Z}"


def tick_on(rule: Rule, business_date: date) -> Tick | None:
    """The first tick that has this business date, on whichever day it falls."""
    if not MINYEAR + 2 < business_date.year < MAXYEAR - 2:  # A shift must stay among the dates that Python has.
        return None
    day = business_date
    if why_closed(rule.calendar, day):
        closed = list(_closed_days_beside(rule, day, -_toward_source(rule)))
        day -= timedelta(_toward_source(rule) * (len(closed) + 1))
    if business_date not in (due := _due_on(rule, day)).values():
        return None
    return next((tick for tick in _ticks_of_day(rule, day, due, _LONG_AGO) if tick.date == business_date), None)


def dates_of(rule: Rule, first: date, last: date) -> list[date]:
    """The business dates that have a tick, oldest first. Both ends are included."""
    days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    return [day for day in days if tick_on(rule, day)]


def previous_date(rule: Rule, business_date: date) -> date | None:
    """The last business date before this one that has a tick."""
    start = business_date.toordinal() - 1
    days = map(date.fromordinal, range(start, max(0, start - HORIZON_YEARS * 366), -1))
    return next((day for day in days if tick_on(rule, day)), None)


def clock_instant(timezone: str, business_date: date, minute: int) -> int:
    """When a clock time of a business date comes, in milliseconds. A clock change moves it as it does a tick."""
    second, _ = next(_instants(_Times((minute * 60,), False), ZoneInfo(timezone), business_date, _LONG_AGO))
    return second * 1000


@lru_cache(maxsize=4096)
def _few_ticks_of(rule: Rule, day: date) -> tuple[Tick, ...] | None:
    """All of a day's ticks, or None if it has many. Schedules that are due together mostly share their rules."""
    due = _due_on(rule, day)
    if sum(len(_times(rule, line).seconds) for line in due) > _FEW_TICKS:
        return None
    return tuple(_ticks_of_day(rule, day, due, _LONG_AGO)) if due else ()


def _lines(rule: Rule) -> tuple[str, ...]:
    """The rule's cron lines. An empty one stands for its `business_day`."""
    return () if rule.on_file else rule.cron_lines or ("",)


def _due_on(rule: Rule, day: date) -> dict[str, date]:
    """The lines that fire on a day, each with its business date: the day's own if it can be, else the nearest."""
    due: dict[str, date] = {}
    if not why_closed(rule.calendar, day):
        for source in (day, *_closed_days_beside(rule, day, _toward_source(rule))):
            due |= {line: source for line in _lines(rule) if line not in due and _names(rule, line, source)}
    return due


def _ticks_of_day(rule: Rule, day: date, due: dict[str, date], after: int) -> Iterator[Tick]:
    """Lines that meet at one instant make one tick, with the business date of the first in `due`."""

    def of_line(line: str, business_date: date) -> Iterator[Tick]:
        shift = None if day == business_date else f"{business_date} is {why_closed(rule.calendar, business_date)}"
        for second, change in _instants(_times(rule, line), ZoneInfo(rule.timezone), day, after // 1000):
            yield Tick(second * 1000, business_date, "; ".join(filter(None, [shift, change])) or None)

    in_order = merge(*map(of_line, due, due.values()), key=lambda tick: tick.at)
    return (next(same) for _, same in groupby(in_order, lambda tick: tick.at))


def _toward_source(rule: Rule) -> int:
    """On which side of an open day the closed days lie whose ticks move to it."""
    return {"skip": 0, "before": 1, "after": -1}[rule.on_closed_day]


def _closed_days_beside(rule: Rule, day: date, step: int) -> Iterator[date]:
    neighbours = (day + timedelta(step * distance) for distance in range(1, _LONGEST_SHIFT_DAYS * abs(step) + 1))
    return takewhile(lambda other: why_closed(rule.calendar, other), neighbours)


def _names(rule: Rule, line: str, day: date) -> bool:
    return cron.names_day(line, day) if line else is_business_day(rule.calendar, day, rule.business_day)


def _times(rule: Rule, line: str) -> _Times:
    if line:
        return _Times(cron.seconds_of_day(line), cron.is_interval(line))
    return _Times((rule.at_minute * 60,), False)


def _instants(times: _Times, zone: ZoneInfo, day: date, after: int) -> Iterator[tuple[int, str | None]]:
    """The day's ticks in seconds, each with what a change of the clocks did to it."""
    midnight = datetime.combine(day, time(), zone)
    if midnight.utcoffset() == (midnight + timedelta(2)).replace(fold=1).utcoffset():
        base, seconds = int(midnight.timestamp()), times.seconds
        return ((base + seconds[at], None) for at in range(bisect_right(seconds, after - base), len(seconds)))
    found = _across_a_change(times, midnight.replace(tzinfo=None), zone)
    return (found[at] for at in range(bisect_right(found, after, key=lambda entry: entry[0]), len(found)))


@lru_cache(maxsize=64)
def _across_a_change(times: _Times, midnight: datetime, zone: ZoneInfo) -> Sequence[tuple[int, str | None]]:
    found: dict[int, str | None] = {}
    for second in times.seconds:
        wall = midnight + timedelta(seconds=second)
        first, again = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
        if first == again or (times.is_interval and first < again):
            found[first] = found[again] = None
        elif first < again:
            found[first] = f"{wall:%H:%M} comes twice as the clocks go back, and this is the first"
        elif not times.is_interval:
            found.setdefault(_end_of_gap(zone, again, first), f"the clocks skip {wall:%H:%M}")
    return sorted(found.items())


def _end_of_gap(zone: ZoneInfo, before: int, after: int) -> int:
    def offset(second: int) -> timedelta:
        return datetime.fromtimestamp(second, zone).utcoffset() or timedelta()

    return before + bisect_left(range(before, after), offset(after), key=offset)
