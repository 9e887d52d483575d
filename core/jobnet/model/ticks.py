"""The times at which a rule fires.

`cron` reads the cron line. Closed days and clock changes are worked out here, because a tick that moves to another
day must meet that day's clock, and because `business_day` follows the same rules.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jobnet.model import cron
from jobnet.model.business_days import is_business_day, public_holidays, why_closed
from jobnet.model.schedule import Rule
from jobnet.text import quoted

HORIZON_YEARS = 40
"""A rule that is silent for this long is taken never to fire again. A leap day's weekday can take as long."""
_LONGEST_SHIFT_DAYS = 366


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


def fires_once_a_day(rule: Rule) -> bool:
    """Whether the rule names a single time of day, so that each business date has at most one tick."""
    return len(_times(rule).seconds) == 1


def ticks(rule: Rule, after: int) -> Iterator[Tick]:
    """The ticks after a time, in order. Which ticks there are does not depend on where the search begins."""
    zone = ZoneInfo(rule.timezone)
    times = _times(rule)
    # Two days back, because `at` reaches to 47:59.
    first = datetime.fromtimestamp(after // 1000, zone).date() - timedelta(2)
    for day, business_date in _firing_days(rule, first):
        shift = None if day == business_date else f"{business_date} is {why_closed(rule.calendar, business_date)}"
        for second, change in _instants(times, zone, day, after // 1000):
            after = second * 1000
            yield Tick(after, business_date, "; ".join(filter(None, [shift, change])) or None)


def _firing_days(rule: Rule, day: date) -> Iterator[tuple[date, date]]:
    """Each open day on which the rule fires, with its business date: its own if it can be, else the nearest."""
    give_up = day.year + HORIZON_YEARS
    while day.year <= give_up:
        if not why_closed(rule.calendar, day):
            for source in (day, *_shifted_to(rule, day)):
                if _names(rule, source):
                    yield day, source
                    give_up = day.year + HORIZON_YEARS
                    break
        day += timedelta(1)


def _shifted_to(rule: Rule, day: date) -> Iterator[date]:
    step = {"skip": 0, "before": 1, "after": -1}[rule.on_closed_day]
    neighbours = (day + timedelta(step * distance) for distance in range(1, _LONGEST_SHIFT_DAYS * abs(step) + 1))
    return takewhile(lambda other: why_closed(rule.calendar, other), neighbours)


def _names(rule: Rule, day: date) -> bool:
    if not rule.cron:
        return is_business_day(rule.calendar, day, rule.business_day)
    return cron.names_day(rule.cron, day)


def _times(rule: Rule) -> _Times:
    if rule.cron:
        return _Times(cron.seconds_of_day(rule.cron), cron.is_interval(rule.cron))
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
