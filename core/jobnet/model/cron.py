"""Cron lines: which times and days one names, and where it does not mean what it seems to.

cronsim reads them. It is only ever iterated, which is all that it documents. It is imported on first
use, since most commands meet no cron line.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import combinations, product, takewhile
from typing import NamedTuple

from jobnet.text import quoted

_LONGEST_LINE = 1000
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FULL_NAME = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b",
    re.IGNORECASE | re.ASCII,
)
_KINDS_OF_YEAR = (2001, 2002, 2003, 2004, 2005, 2006, 2008, 2009, 2010, 2012, 2016, 2020, 2024, 2028)
"""A common year and a leap year that begin on each day of the week. Every year has the days of one of them."""


class _Field(NamedTuple):
    unit: str
    cycle: str
    length: int
    """How many of its units the cycle has."""
    alone: str
    """A line that fires once in each unit that the field names."""
    lasts: timedelta
    """The cycle that begins at `_START`."""


_START = datetime(2001, 1, 1)
_SECOND = _Field("second", "minute", 60, "{} * * * * *", timedelta(minutes=1))
_MINUTE = _Field("minute", "hour", 60, "{} * * * *", timedelta(hours=1))
_HOUR = _Field("hour", "day", 24, "0 {} * * *", timedelta(1))
_DAY = _Field("day", "month", 31, "0 0 {} * *", timedelta(31))
_MONTH = _Field("month", "year", 12, "0 0 1 {} *", timedelta(365))
_WEEKDAY = _Field("weekday", "week", 7, "0 0 * * {}", timedelta(7))


def cron_line(text: str) -> str:
    """The line as it is stored. Raises ValueError for one that cannot do what it says."""
    from cronsim import CronSim, CronSimError

    line = _FULL_NAME.sub(lambda found: found[0][:3].lower(), " ".join(text.split()))
    if line.startswith("@"):
        if line.lower() not in _NICKNAMES:
            raise ValueError(f"{quoted(text)} names no time. Use one of {', '.join(_NICKNAMES)}, or five fields.")
        return _NICKNAMES[line.lower()]
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"is over the limit of {_LONGEST_LINE:,} characters. Use ranges and steps.")
    try:
        CronSim(line, datetime.min)
    except (CronSimError, AssertionError, TypeError) as error:  # The last two: steps on `L` and `#` terms.
        cause = str(error).lower() if isinstance(error, CronSimError) else "bad step"
        raise ValueError(
            f"{quoted(text)} is not a cron line ({cause}). "
            'Write minute, hour, day, month and weekday, like "30 2 * * mon-fri".'
        ) from None
    for field, term, step in _steps(line):
        is_once_a_cycle = step == field.length and field is not _DAY  # Such as */60 for every hour.
        if len(_offsets(field, term)) == 1 and step > 1 and not is_once_a_cycle:
            raise ValueError(
                f"has {quoted(term)}, which names one {field.unit} of each {field.cycle}, and not every {step} "
                f"{field.unit}s: a step stays within its range, and starts again each {field.cycle}. "
                f"List the {field.unit}s that you want, in several schedules if need be."
            )
    return line


def surprises(line: str) -> Iterator[str]:
    """What a valid line does that its writer may not expect."""
    for field, term, step in _steps(line):
        if term.startswith("*") and field.length % step:
            yield (
                f"{quoted(term)} is not every {step} {field.unit}s throughout: the count starts again each "
                f"{field.cycle}, so the last gap is shorter. If that is meant, list the {field.unit}s."
            )
    day, _, weekday = _six_fields(line)[3:]
    if not day.startswith("*") and not weekday.startswith("*"):
        yield (
            f"{quoted(line)} fires on each day {day} and also on each weekday {weekday}, not only when both fit. "
            "For a month's first Monday, write * as the day and mon#1 as the weekday."
        )


@lru_cache(maxsize=1024)
def seconds_of_day(line: str) -> tuple[int, ...]:
    """The times that the line names, as seconds after midnight on the wall clock, in order."""
    second, minute, hour = _six_fields(line)[:3]
    return tuple(map(sum, product(_offsets(_HOUR, hour), _offsets(_MINUTE, minute), _offsets(_SECOND, second))))


@lru_cache(maxsize=1024)
def names_one_time_a_day(lines: tuple[str, ...]) -> bool:
    """Whether each line names a single time of day, and those that name different times never share a day."""
    return all(len(seconds_of_day(line)) == 1 for line in lines) and all(
        _days(_day_fields(one), year).isdisjoint(_days(_day_fields(other), year))
        for year in _KINDS_OF_YEAR
        for one, other in combinations(lines, 2)
        if seconds_of_day(one) != seconds_of_day(other)
    )


def is_interval(line: str) -> bool:
    """Whether the line means "every so often" and not a time of day, which matters when the clocks change."""
    _, minute, hour = _six_fields(line)[:3]
    return minute.startswith("*") or hour.startswith("*") or len(_offsets(_HOUR, hour)) == 24


def names_day(line: str, day: date) -> bool:
    return day in _days(_day_fields(line), day.year)


def _day_fields(line: str) -> str:
    return " ".join(_six_fields(line)[3:])


@lru_cache(maxsize=1024)
def _days(fields: str, year: int) -> frozenset[date]:
    return frozenset(time.date() for time in _between(f"0 0 {fields}", datetime(year, 1, 1), datetime(year + 1, 1, 1)))


def _six_fields(line: str) -> list[str]:
    return ["0", *line.split()][-6:]


def _steps(line: str) -> Iterator[tuple[_Field, str, int]]:
    """Each term that has a step, with its field and that step."""
    for field, text in zip((_SECOND, _MINUTE, _HOUR, _DAY, _MONTH, _WEEKDAY), _six_fields(line), strict=True):
        yield from ((field, term, int(term.partition("/")[2])) for term in text.split(",") if "/" in term)


@lru_cache(maxsize=1024)
def _offsets(field: _Field, text: str) -> tuple[int, ...]:
    """For each unit that the text names in that field, the seconds from the start of the cycle."""
    times = _between(field.alone.format(text), _START, _START + field.lasts)
    return tuple(int((time - _START).total_seconds()) for time in times)


def _between(line: str, start: datetime, end: datetime) -> Iterator[datetime]:
    from cronsim import CronSim

    return takewhile(lambda time: time < end, CronSim(line, start - timedelta(seconds=1)))
