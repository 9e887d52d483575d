"""Which days a calendar has open."""

import re
from calendar import monthrange
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from jobnet.model.schedule import WEEKDAYS, WEEKEND, BusinessDays, Calendar
from jobnet.text import listed, quoted

if TYPE_CHECKING:
    from holidays import HolidayBase

_LAST_YEARS = {"IN": 2035}
"""Where the package's data ends before the `end_year` that it states."""


def day_name(text: str) -> str:
    """A day of the week, of every year or of one year, as a `Calendar` spells it."""
    if text.lower() == WEEKEND:
        return WEEKEND
    for weekday in WEEKDAYS:
        if text.capitalize() in (weekday, weekday[:3]):
            return weekday
    if found := re.fullmatch(r"(?:([0-9]{4})[-/])?([0-9]{1,2})[-/]([0-9]{1,2})", text):
        with suppress(ValueError):
            day = date(int(found[1] or 2000), int(found[2]), int(found[3])).isoformat()
            if found[1] or (len(text) == 5 and "/" not in text):  # 1/2 is February in half of the world.
                return day if found[1] else day[5:]
    raise ValueError(f"{quoted(text)} is not a day. Write it like sat, weekend, 2027-12-31, or 12-31 for every year.")


@cache
def public_holidays(code: str) -> "HolidayBase":
    """The holidays of a country (`JP`), of a part of one (`US-NY`), or of a market (`NYSE`)."""
    import holidays

    place, _, part = code.partition("-")
    place, part = place.upper(), part.upper() if len(part) <= 3 else part
    is_country = place in holidays.list_supported_countries()
    if not is_country and place not in holidays.list_supported_financial():
        raise ValueError(f"{quoted(code)} is not a known country or market. Use a code like JP, US, DE-BY or NYSE.")
    find = holidays.country_holidays if is_country else holidays.financial_holidays
    try:
        return find(place, subdiv=part or None, language="en_US")
    except NotImplementedError:
        parts = ", ".join(find(place).subdivisions) or "none"
        raise ValueError(f"{place} has no part {quoted(part)}. It has {parts}.") from None


def end_of_holidays(code: str, today: date, within_days: int = 60) -> str | None:
    """Words for an operator, if the package's data for these holidays has ended or ends that soon."""
    known = public_holidays(code)
    last = _LAST_YEARS.get(getattr(known, "country", ""), known.end_year)
    if (today + timedelta(within_days)).year <= last:
        return None
    return (
        f"The holidays of {code} are known only to the end of {last}, and later ones count as open days. "
        "Upgrade the `holidays` package on the manager's machine, or list the dates under `closed`."
    )


@lru_cache(maxsize=256)
def missing_region(code: str, year: int) -> str | None:
    """Words for an operator, if the code names a whole country that lacks a holiday which most of its parts keep."""
    country = public_holidays(code)
    if country.subdiv:
        return None
    days = [date(year, 1, 1) + timedelta(count) for count in range(365)]
    working = [day for day in days if day not in country and not country.is_weekend(day)]
    parts = [public_holidays(f"{code}-{part}") for part in country.subdivisions]
    kept = Counter(day for part in parts for day in working if day in part)
    for day, count in kept.most_common(1):
        if count > len(parts) / 2:
            name = next(part[day] for part in parts if day in part)
            return (
                f"{code} has only the holidays that all of its parts share, so {name} ({day}) counts as an open day. "
                f"Name a part: {listed([f'{code}-{part}' for part in country.subdivisions], 30)}."
            )
    return None


def why_closed(calendar: Calendar, day: date) -> str | None:
    """None if the day is open."""
    return _month(calendar, day.year, day.month)[day.day - 1]


def is_business_day(calendar: Calendar, day: date, which: BusinessDays) -> bool:
    """Whether the day is one of those open days of its month: 1 is the first, and -1 the last."""
    month = _month(calendar, day.year, day.month)
    if month[day.day - 1] is not None:
        return False
    numbers = {month[: day.day].count(None), -month[day.day - 1 :].count(None)}
    return which == "every" or not numbers.isdisjoint(which if isinstance(which, tuple) else [which])


@lru_cache(maxsize=4096)
def _month(calendar: Calendar, year: int, month: int) -> tuple[str | None, ...]:
    closed, opened = set(calendar.closed), set(calendar.open)
    holidays = public_holidays(calendar.holidays) if calendar.holidays else None

    def why(day: date) -> str | None:
        """The narrowest entry decides: a date, then a day of every year, then a holiday, then a day of the week."""
        for name in (day.isoformat(), day.isoformat()[5:]):
            if name in opened or name in closed:
                return None if name in opened else "closed in the calendar"
        weekday = WEEKDAYS[day.weekday()]
        if holidays is not None and day in holidays:
            return str(holidays[day])
        is_off = weekday in closed or (WEEKEND in closed and _is_weekend(holidays, day))
        return f"a {weekday}" if is_off else None

    return tuple(why(date(year, month, day + 1)) for day in range(monthrange(year, month)[1]))


def _is_weekend(holidays: "HolidayBase | None", day: date) -> bool:
    if holidays is None:
        return day.weekday() >= 5
    # The package learns of a make-up day as it loads the year of its holiday, which may be across the new year.
    for near in (day - timedelta(31), day + timedelta(31)):
        holidays.get(near)
    return holidays.is_weekend(day) and not holidays.is_working_day(day)
