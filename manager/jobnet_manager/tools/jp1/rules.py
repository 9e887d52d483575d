"""One of JP1's numbered schedule rules, as the days and the time that it comes to."""

import re
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from jobnet_manager.tools.importing.entries import shown
from jobnet_manager.tools.jp1.calendars import WEEKDAY_NUMBERS, WEEKDAYS, Calendar, parse_date

_START = re.compile(r"(?:(?:([0-9]{4})/)?(0?[1-9]|1[0-2])/)?(.+)")
_CYCLE = re.compile(r"\(\s*([0-9]{1,2})\s*,\s*([ymwd])\s*\)")
_WEEKDAY = re.compile(rf"\+?({'|'.join(WEEKDAY_NUMBERS)})(?::([1-5b]))?")
AT_DAY_START = "+00:00"
DAY_MINUTES = 24 * 60


class Inexact(Exception):
    """The rule has no exact counterpart in a `schedule`."""


class Days(NamedTuple):
    """Three fields of a cron line, or else an open day of each month."""

    day: str = "*"
    month: str = "*"
    weekday: str = "*"
    business_day: int = 0


EVERY_DAY = Days()


class Setting(NamedTuple):
    """What a rule's meaning depends on, besides its own keys."""

    timezone: str | None
    today: date
    calendars: tuple[Calendar, ...] = ()
    """Those of the job groups above the jobnet."""
    day_start: int = 0
    """The nearest group's `stt`, in minutes."""


class Rule(NamedTuple):
    days: Days
    start: int
    """In minutes from the midnight at which the business date begins."""
    shift: str
    """`sh`, or nothing."""
    grace_days: int

    def covers(self, other: "Rule", has_calendar: bool) -> bool:
        """Whether it surely holds on every day on which the other does, under one calendar."""
        if self._replace(start=other.start) == other:
            return True
        is_always_open = not has_calendar or other.days.business_day != 0 or other.shift in ("ca", "be", "af")
        return self.days == EVERY_DAY and (self.shift == "no" or is_always_open)

    def has_date_in_doubt(self, setting: Setting) -> bool:
        """Whether it starts past 24:00, which JP1's 24-hour schedule dates a day later than its 48-hour one."""
        return self.start >= DAY_MINUTES and not setting.day_start


def read_rules(numbered: Mapping[int, Mapping[str, str]], setting: Setting) -> dict[int, Rule]:
    """Leaves out the rules that start nothing by themselves."""
    return {number: rule for number, keys in numbered.items() if (rule := _read_rule(keys, setting))}


def clock_minute(key: str, text: str, day_start: int) -> int:
    """A time of JP1's day in minutes, as in `Rule.start`. With "+" it counts from the start of that day."""
    if not (found := re.fullmatch(r"(\+?)([0-3]?[0-9]|4[0-7]):([0-5][0-9])", text)):
        raise Inexact(f"{shown(f'{key}={text}')} is not a time.")
    minute = int(found[2]) * 60 + int(found[3])
    if found[1]:
        return within_two_days(day_start + minute)
    if day_start and minute >= DAY_MINUTES:
        raise Inexact(f"On which day {shown(f'{key}={text}')} falls under a group's `stt` is not known.")
    return minute + DAY_MINUTES if minute < day_start else minute


def within_two_days(minute: int) -> int:
    if minute >= 2 * DAY_MINUTES:
        raise Inexact("It comes to a time past 47:59.")
    return minute


def _read_rule(keys: Mapping[str, str], setting: Setting) -> Rule | None:
    if (start := keys.get("sd", "en")) == "ud":
        return None
    if (moved := keys.get("cftd", "no")) != "no":
        raise Inexact(f"There is no counterpart of {shown(f'cftd={moved}')}.")
    minute = clock_minute("st", keys.get("st", AT_DAY_START), setting.day_start)
    shift, grace = keys.get("sh", ""), keys.get("shd", "2")
    if shift not in ("", "be", "af", "ca", "no") or not re.fullmatch("[0-9]{1,2}", grace):
        raise Inexact("Its `sh` or `shd` cannot be read.")
    if "cy" not in keys:
        if start == "en" and minute == setting.day_start and shift in ("", "no"):
            return None  # Once, when it is registered: that is `jobnet submit`.
        raise Inexact("Without `cy` it runs once, and a `schedule` repeats.")
    return Rule(_days(start, keys["cy"], setting.today), minute, shift, int(grace))


def _days(start: str, cycle: str, today: date) -> Days:
    unlike = Inexact(f"No `schedule` gives exactly the days of {shown(f'sd={start}')} with {shown(f'cy={cycle}')}.")
    found, every = _START.fullmatch(start), _CYCLE.fullmatch(cycle)
    if not found or not every:
        raise unlike
    (year, month, day), count, unit = found.groups(), int(every[1]), every[2]
    first = parse_date(start.replace("+", ""))
    if not _has_begun(year, month, first, today):
        raise Inexact(f"{shown(f'sd={start}')} may not have begun, and a `schedule` has no first day.")
    weekday = _WEEKDAY.fullmatch(day)
    if (count, unit) == (1, "d") and (first or start == "en"):
        return EVERY_DAY
    if (count, unit) in ((1, "w"), (7, "d")) and first:
        return Days(weekday=WEEKDAYS[first.weekday()])
    if (count, unit) == (1, "w") and weekday and (year or not weekday[2]):
        return Days(weekday=WEEKDAYS[WEEKDAY_NUMBERS[weekday[1]]])
    step = count * {"m": 1, "y": 12}.get(unit, 0)
    if not step or 12 % step or (step > 1 and not month) or not (days := _day_of_month(day)):
        raise unlike
    if step == 1:
        return days
    if days.business_day:
        raise unlike
    return days._replace(month=",".join(map(str, range((int(month) - 1) % step + 1, 13, step))))


def _has_begun(year: str | None, month: str | None, first: date | None, today: date) -> bool:
    """A date with no year counts from the day of registration, which the definition does not hold."""
    if first:
        return first <= today
    return not month or (year is not None and (int(year), int(month)) < (today.year, today.month))


def _day_of_month(day: str) -> Days | None:
    """Only days that every month has, as what JP1 does in a month without one is not known."""
    if (weekday := _WEEKDAY.fullmatch(day)) and weekday[2] not in (None, "5"):
        number = (WEEKDAY_NUMBERS[weekday[1]] + 1) % 7
        return Days(weekday=f"{number}L" if weekday[2] == "b" else f"{number}#{weekday[2]}")
    if day in ("b", "+b"):
        return Days("L")
    if found := re.fullmatch(r"\*b(?:-([0-2]?[0-9]))?", day):
        return Days(business_day=-1 - int(found[1] or 0))
    if (found := re.fullmatch(r"([+*]?)([0-9]{1,2})", day)) and 1 <= int(found[2]) <= 28:
        return Days(business_day=int(found[2])) if found[1] == "*" else Days(str(int(found[2])))
    return None
